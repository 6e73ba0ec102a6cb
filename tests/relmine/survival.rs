//! Kills, signals, full disks and damaged files: a run loses nothing, and mixes with no other.
//!
//! A test waits for what it sees in the run's folder, never for a length of time. It freezes the process to look, so
//! that a loaded machine changes no outcome.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use relmine::nn::tensors::Tensors;

use crate::common::{Folder, project};

const NEWEST: &str = "run/checkpoint.safetensors";
const EARLIER: &str = "run/checkpoint-earlier.safetensors";
const ATTEMPTS: usize = 20;
const SMALL_PCNN: &str = "simon --set model.pcnn.filters=8 --set model.pcnn.word_dimension=4";

/// A folder with a small corpus, and a command that trains on it for a number of epochs of two parts.
fn set_up(model: &str, epochs: usize) -> (Folder, String) {
    let folder = Folder::new();
    std::fs::copy(project("experiments/sample/news-dev.json"), folder.path("pairs.json")).unwrap();
    let batch_size = if model.starts_with("rel-lda") { "" } else { "--set training.batch_size=2" };
    let length = format!("--set training.epochs={epochs} --set training.patience=null {batch_size}");
    (folder, format!("train {model} --train pairs.json --dev pairs.json {length} --device cpu --threads 2"))
}

/// A process that writes `run`, and is killed when dropped.
struct Training<'a>(Child, &'a Folder);

impl<'a> Training<'a> {
    fn start(folder: &'a Folder, train: &str, checkpoint_seconds: u32) -> Self {
        let mut command = folder.command(&format!("{train} --out run --checkpoint-every {checkpoint_seconds}"));
        Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap(), folder)
    }

    /// A new run, frozen at a moment when `holds`. One that ends before it is seen so is begun again.
    fn frozen(folder: &'a Folder, train: &str, holds: fn(&Folder) -> bool) -> Self {
        let attempt = |_| {
            std::fs::remove_dir_all(folder.path("run")).ok();
            let mut training = Self::start(folder, train, 0);
            training.freeze_when(holds).then_some(training)
        };
        (0..ATTEMPTS).find_map(attempt).expect("the run never came to that moment")
    }

    fn signal(&self, signal: i32) {
        // SAFETY: it takes no pointer, and the child has not been reaped.
        assert_eq!(unsafe { libc::kill(self.0.id() as i32, signal) }, 0);
    }

    /// Freezes the process at a moment when `holds`. False if it ended first.
    fn freeze_when(&mut self, holds: impl Fn(&Folder) -> bool) -> bool {
        let began = Instant::now();
        while self.0.try_wait().unwrap().is_none() {
            assert!(began.elapsed() < Duration::from_secs(300), "the process hangs");
            if holds(self.1) {
                self.signal(libc::SIGSTOP);
                // SAFETY: `waitid` fills the zeroed struct, and leaves the child to be reaped.
                unsafe {
                    libc::waitid(
                        libc::P_PID,
                        self.0.id(),
                        &mut std::mem::zeroed(),
                        libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT,
                    )
                };
                if holds(self.1) {
                    return true;
                }
                self.signal(libc::SIGCONT);
            }
            std::thread::sleep(Duration::from_micros(300));
        }
        false
    }

    /// Reads standard error up to `word`.
    fn read_until(&mut self, word: &str) {
        let (stderr, mut seen, mut byte) = (self.0.stderr.as_mut().unwrap(), Vec::new(), [0]);
        while !seen.ends_with(word.as_bytes()) {
            assert!(stderr.read(&mut byte).unwrap() == 1, "no {word:?} in {}", String::from_utf8_lossy(&seen));
            seen.extend(byte);
        }
    }
}

impl Drop for Training<'_> {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn is_mid_write(folder: &Folder) -> bool {
    let mut entries = std::fs::read_dir(folder.path("run")).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with(".unfinished-"))
}

fn has_two_checkpoints(folder: &Folder) -> bool {
    folder.path(NEWEST).exists() && folder.path(EARLIER).exists()
}

/// Kills a run that has two checkpoints.
fn interrupt(folder: &Folder, train: &str) {
    Training::frozen(folder, train, has_two_checkpoints);
}

/// A hash of each of a run's files, but for the record, which holds timings.
fn files(folder: &Folder, run: &str) -> BTreeMap<String, String> {
    let entries = [run.to_owned(), format!("{run}/model")].map(|name| std::fs::read_dir(folder.path(&name)));
    let paths = entries.into_iter().flatten().flatten().map(|entry| entry.unwrap().path());
    let hashed = |path: std::path::PathBuf| {
        // A safetensors header lists its notes in no fixed order.
        let mut bytes = std::fs::read(&path).unwrap();
        if path.extension().is_some_and(|ending| ending == "safetensors") {
            bytes.drain(..8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize);
        }
        (path.file_name().unwrap().display().to_string(), relmine::store::hash_bytes(bytes))
    };
    paths.filter(|path| path.is_file() && !path.ends_with("run.json")).map(hashed).collect()
}

#[track_caller]
fn assert_ends_as_if_undisturbed(folder: &Folder, train: &str) {
    folder.run(&format!("{train} --out run"));
    folder.run(&format!("{train} --out undisturbed"));
    assert_eq!(files(folder, "run"), files(folder, "undisturbed"), "{train}");
}

fn survives_kills(model: &str, epochs: usize) {
    let (folder, train) = set_up(model, epochs);
    let mut random = rand_pcg::Pcg32::seed_from_u64(2020);
    let written = |folder: &Folder| folder.path(NEWEST).metadata().and_then(|file| file.modified()).ok();
    // The first kill falls anywhere in the start, and each of the others after a new checkpoint.
    let starting = Training::start(&folder, &train, 0);
    std::thread::sleep(Duration::from_micros(random.random_range(0..300_000)));
    drop(starting);
    let is_killed = |kill: usize, delay| {
        let (before, mut training) = (written(&folder), Training::start(&folder, &train, 0));
        let has_saved = |folder: &Folder| written(folder).is_some_and(|now| Some(now) != before);
        if !training.freeze_when(has_saved) {
            return false;
        }
        training.signal(libc::SIGCONT);
        std::thread::sleep(delay);
        kill.is_multiple_of(2) || training.freeze_when(is_mid_write)
    };
    let attempt = |attempt: usize| {
        if attempt > 0 {
            std::fs::remove_dir_all(folder.path("run")).unwrap();
        }
        (0..4).all(|kill| is_killed(kill, Duration::from_micros(random.random_range(0..10_000))))
    };
    assert!((0..ATTEMPTS).any(attempt), "{model} ends before it can be killed four times");
    assert_ends_as_if_undisturbed(&folder, &train);
}

#[test]
fn etype_plus_survives_kills() {
    survives_kills("etype-plus", 10);
}

#[test]
fn march_survives_kills() {
    survives_kills("march-ls-ld --set training.updates=dense", 6);
}

#[test]
fn simon_survives_kills() {
    survives_kills(SMALL_PCNN, 4);
}

#[test]
fn rel_lda_survives_kills() {
    survives_kills("rel-lda1", 200);
}

#[test]
fn a_signal_saves_and_exits() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGUSR1] {
        let (folder, train) = set_up("etype-plus", 10);
        let stops_in_time = |_| {
            std::fs::remove_dir_all(folder.path("run")).ok();
            let mut training = Training::start(&folder, &train, 100_000);
            training.read_until("epoch 1 of");
            training.signal(signal);
            let status = training.0.wait().unwrap();
            let rest = std::io::read_to_string(training.0.stderr.take().unwrap()).unwrap();
            (!rest.contains("epoch 10 of")).then_some((status.code(), rest.contains("Run the same command again")))
        };
        assert_eq!((0..ATTEMPTS).find_map(stops_in_time), Some((Some(128 + signal), true)));
        Training::start(&folder, &train, 100_000).read_until("Resuming");
        assert_ends_as_if_undisturbed(&folder, &train);
    }
}

#[test]
fn a_second_writer_is_refused_and_harms_nothing() {
    let (folder, train) = set_up("etype-plus", 10);
    let mut first = Training::frozen(&folder, &train, |folder| is_mid_write(folder) && folder.path(EARLIER).exists());
    folder.refuses(&format!("{train} --out run"), &["another process is writing run"]);
    first.signal(libc::SIGCONT);
    assert!(first.0.wait().unwrap().success());
    assert_ends_as_if_undisturbed(&folder, &train);
}

#[test]
fn a_changed_experiment_seed_or_corpus_is_not_mixed_in() {
    let (folder, train) = set_up("etype-plus", 10);
    interrupt(&folder, &train);
    let (kept, corpus) = (files(&folder, "run"), folder.read("pairs.json"));
    folder.refuses(&format!("{train} --out run --set training.learning_rate=0.5"), &["a different run"]);
    folder.refuses(&format!("{train} --out run --seed 2"), &["a different run"]);
    folder.write("pairs.json", corpus.replacen("\"the\"", "\"a\"", 1));
    folder.refuses(&format!("{train} --out run"), &["a different run"]);
    assert_eq!(files(&folder, "run"), kept);

    folder.write("pairs.json", corpus);
    std::fs::rename(folder.path(NEWEST), folder.path("first-seed")).unwrap();
    interrupt(&folder, &format!("{train} --seed 2"));
    std::fs::rename(folder.path("first-seed"), folder.path(NEWEST)).unwrap();
    folder.refuses(&format!("{train} --out run --seed 2"), &[NEWEST, "belongs to a different run"]);
}

#[test]
fn a_run_that_saved_nothing_leaves_no_file_to_the_next() {
    let (folder, train) = set_up("etype-plus", 1);
    folder.run(&format!("{train} --test pairs.json --out run"));
    // As if killed just before the last write.
    let mut record: serde_json::Value = serde_json::from_str(&folder.read("run/run.json")).unwrap();
    record["outcome"].take();
    folder.write("run/run.json", record.to_string());
    folder.refuses("predict run pairs.json", &["unfinished"]);
    assert_ends_as_if_undisturbed(&folder, &set_up("rel-lda", 1).1);
}

#[test]
fn a_full_disk_is_named_and_the_last_checkpoint_is_kept() {
    let (folder, train) = set_up("etype-plus", 10);
    interrupt(&folder, &train);
    let half = folder.path(NEWEST).metadata().unwrap().len() / 2;
    for _ in 0..2 {
        let mut command = folder.command(&format!("{train} --out run --checkpoint-every 0"));
        let limit = libc::rlimit { rlim_cur: half, rlim_max: half };
        // SAFETY: `setrlimit` may be called between fork and exec.
        unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(["Resuming", NEWEST, "free some disk space"].iter().all(|word| message.contains(word)), "{message}");
        assert!(!is_mid_write(&folder));
    }
    assert_ends_as_if_undisturbed(&folder, &train);
}

#[test]
fn a_damaged_checkpoint_is_named_and_the_one_before_serves() {
    let (folder, train) = set_up("etype-plus", 10);
    interrupt(&folder, &train);
    let whole = std::fs::read(folder.path(NEWEST)).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped(7), flipped(whole.len() - 9)] {
        folder.write(NEWEST, damaged);
        folder.refuses(&format!("{train} --out run"), &[NEWEST, "is damaged", "the checkpoint before it"]);
    }
    std::fs::remove_file(folder.path(NEWEST)).unwrap();
    Training::start(&folder, &train, 100_000).read_until("Resuming");
    assert_ends_as_if_undisturbed(&folder, &train);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (folder, train) = set_up("etype-plus", 10);
    interrupt(&folder, &train);
    let mut checkpoint = Tensors::load(&folder.path(NEWEST)).unwrap();
    checkpoint.note = r#"{"format": 99}"#.to_owned();
    checkpoint.save(&folder.path(NEWEST)).unwrap();
    folder.refuses(&format!("{train} --out run"), &[NEWEST, "format version 99", "upgrade"]);

    folder.write("run/run.json", r#"{"format": 99}"#);
    let kept = files(&folder, "run");
    for command in [&format!("{train} --out run"), "predict run pairs.json", "evaluate run pairs.json"] {
        folder.refuses(command, &["format version 99", "upgrade"]);
    }
    assert_eq!((files(&folder, "run"), folder.read("run/run.json")), (kept, r#"{"format": 99}"#.to_owned()));
}

#[test]
fn a_loss_that_turns_nan_stops_the_run_before_it_is_saved() {
    let (folder, train) = set_up("march --set training.optimiser=sgd --set training.anneal=1e15", 10);
    folder.refuses(&format!("{train} --out run --checkpoint-every 0"), &["NaN", "training.learning_rate"]);
    let checkpoint = Tensors::load(&folder.path(NEWEST)).unwrap();
    assert!(checkpoint.is_finite() && checkpoint.note.contains("\"epoch\":1"), "{}", checkpoint.note);
    folder.refuses("predict run pairs.json", &["unfinished"]);
}
