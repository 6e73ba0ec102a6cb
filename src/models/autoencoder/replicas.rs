//! Lets jobs of one shape train as replicas of one stacked network.
//!
//! Each job keeps its own thread, training loop and `Network`, and so its own seed, early stopping, checkpoint and run
//! directory. It sends each chunk's batches to the stack's thread, which runs a chunk once every job has sent one. The
//! stack holds the current parameters, and copies them to a job's `Network` when the job needs to read them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use super::learning::TrainingSet;
use crate::nn::autoencoder::{Losses, ReplicaState, ReplicaSteps, StackedNetwork};
use crate::nn::{failure, threads};
use crate::stop;

const STOP_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct ChunkRequest {
    /// The epoch and the chunk.
    pub position: [usize; 2],
    pub steps: ReplicaSteps,
    pub is_checkpoint_due: bool,
}

#[derive(Default)]
pub(super) struct ChunkResult {
    pub losses: Losses,
    /// Whether a checkpoint is due for all the replicas that trained this chunk.
    pub is_checkpoint_due: bool,
}

enum Message {
    /// The job's network, which has changed since the stack last saw it.
    Attach(ReplicaState),
    Train(ChunkRequest),
    /// Asks the stack to update the job's network.
    Store,
    Leave,
}

/// What the jobs of one stack share.
struct ReplicaGroup {
    training_set: OnceLock<Result<Arc<TrainingSet>, String>>,
    /// The panic that ended the stack's thread.
    panic_message: Arc<OnceLock<String>>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for ReplicaGroup {
    fn drop(&mut self) {
        // The thread frees GPU memory as it ends, which must precede the next stack and the process's exit.
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

/// One job's membership of a stack. The other jobs wait for this one until it is dropped.
pub struct Replica {
    index: usize,
    sender: Sender<(usize, Message)>,
    results: Receiver<ChunkResult>,
    group: Arc<ReplicaGroup>,
}

impl Replica {
    /// The memberships of a new stack. Its jobs must have one corpus, one device and equal `get_stack_key`s.
    pub fn create_stack(replica_count: usize) -> Vec<Self> {
        let (sender, messages) = channel();
        let (result_senders, result_receivers): (Vec<_>, Vec<_>) = (0..replica_count).map(|_| channel()).unzip();
        let panic_message = Arc::new(OnceLock::new());
        let thread = std::thread::spawn({
            let panic_message = panic_message.clone();
            move || {
                threads::single_threaded();
                let mut stack = Stack { network: None, slots: result_senders.into_iter().map(Slot::new).collect() };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| stack.serve(&messages))) {
                    panic_message.get_or_init(|| failure::get_panic_message(&*panic).to_owned());
                }
            }
        });
        let group = Arc::new(ReplicaGroup { training_set: OnceLock::new(), panic_message, thread: Some(thread) });
        let create_replica = |(index, results)| Self { index, sender: sender.clone(), results, group: group.clone() };
        result_receivers.into_iter().enumerate().map(create_replica).collect()
    }

    /// The stack's features and entities, which the first caller computes.
    pub(super) fn get_training_set(
        &self,
        compute: impl FnOnce() -> anyhow::Result<TrainingSet>,
    ) -> anyhow::Result<Arc<TrainingSet>> {
        let training_set =
            self.group.training_set.get_or_init(|| compute().map(Arc::new).map_err(|e| format!("{e:#}")));
        training_set.clone().map_err(anyhow::Error::msg)
    }

    fn send(&self, message: Message) {
        // If the stack's thread has failed, `wait_for_result` says why.
        self.sender.send((self.index, message)).ok();
    }

    /// Makes the stack copy the job's network before the next chunk.
    pub(super) fn attach(&self, state: ReplicaState) {
        self.send(Message::Attach(state));
    }

    pub(super) fn submit(&self, request: ChunkRequest) {
        self.send(Message::Train(request));
    }

    /// If the stack's thread has panicked, as when the GPU runs out of memory, this panics with the same message.
    pub(super) fn wait_for_result(&self) -> ChunkResult {
        self.results.recv().unwrap_or_else(|_| panic!("{}", self.group.panic_message.get().map_or("", String::as_str)))
    }

    /// Brings the job's network up to date.
    pub(super) fn store(&self) {
        self.send(Message::Store);
        self.wait_for_result();
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.send(Message::Leave);
    }
}

/// Where a job's current parameters are.
#[derive(Clone, Copy, PartialEq)]
enum Location {
    Job,
    Stack,
    Both,
}

struct Slot {
    results: Sender<ChunkResult>,
    state: Option<ReplicaState>,
    location: Location,
    request: Option<ChunkRequest>,
    has_left: bool,
}

impl Slot {
    fn new(results: Sender<ChunkResult>) -> Self {
        Self { results, state: None, location: Location::Job, request: None, has_left: false }
    }
}

struct Stack {
    network: Option<StackedNetwork>,
    slots: Vec<Slot>,
}

impl Stack {
    fn serve(&mut self, messages: &Receiver<(usize, Message)>) {
        while self.slots.iter().any(|slot| !slot.has_left) {
            match messages.recv_timeout(STOP_POLL_INTERVAL) {
                Ok((index, message)) => self.handle_message(index, message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            // After a signal, a job that has saved its checkpoint sends nothing more.
            if stop::is_requested() || self.slots.iter().all(|slot| slot.has_left || slot.request.is_some()) {
                self.train_earliest_chunk();
            }
        }
    }

    fn handle_message(&mut self, index: usize, message: Message) {
        let slot = &mut self.slots[index];
        match message {
            Message::Attach(state) => {
                slot.state = Some(state);
                slot.location = Location::Job;
            }
            Message::Train(request) => slot.request = Some(request),
            Message::Store => {
                self.store_replica(index);
                self.slots[index].results.send(ChunkResult::default()).ok();
            }
            Message::Leave => {
                slot.has_left = true;
                slot.state = None;
                slot.request = None;
            }
        }
    }

    fn store_replica(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        if let (Some(network), Some(state), Location::Stack) = (&self.network, &slot.state, slot.location) {
            network.store_replica(index, state);
            slot.location = Location::Both;
        }
    }

    /// Jobs that resumed from later checkpoints wait until the others reach their position.
    fn train_earliest_chunk(&mut self) {
        let Some(position) = self.slots.iter().filter_map(|slot| Some(slot.request.as_ref()?.position)).min() else {
            return;
        };
        let replica_count = self.slots.len();
        let mut requests = Vec::with_capacity(replica_count);
        for index in 0..replica_count {
            let request = self.slots[index].request.take_if(|request| request.position == position);
            if request.is_none() {
                self.store_replica(index);
            }
            let slot = &mut self.slots[index];
            if let (Some(state), Some(_), Location::Job) = (&slot.state, &request, slot.location) {
                self.network
                    .get_or_insert_with(|| StackedNetwork::new(state, replica_count))
                    .load_replica(index, state);
            }
            slot.location = if request.is_some() { Location::Stack } else { Location::Job };
            requests.push(request);
        }

        // Shapes are static, so an idle replica repeats another's batches, and its result is discarded.
        let first_request = requests.iter().flatten().next().expect("a request has the earliest position");
        let steps = Vec::from_iter(requests.iter().map(|request| &request.as_ref().unwrap_or(first_request).steps));
        let losses = self.network.as_mut().expect("a job attaches its network before it trains").train(&steps);
        let is_checkpoint_due = requests.iter().flatten().all(|request| request.is_checkpoint_due);
        for ((slot, request), losses) in self.slots.iter().zip(&requests).zip(losses) {
            if request.is_some() {
                slot.results.send(ChunkResult { losses, is_checkpoint_due }).ok();
            }
        }
    }
}
