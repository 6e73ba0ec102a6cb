#!/usr/bin/env bash
# run.sh RELMINE: starts a Slurm of its own on loopback, runs a suite through it with a job that is requeued,
# cancelled and warned, and expects the table of a local run. Then it embeds a corpus as an array.
set -euo pipefail
PATH=$PATH:/usr/sbin

for program in slurmctld slurmd sbatch munged; do
  command -v "$program" >/dev/null || { echo "Missing: $program. On Debian: apt install slurmctld slurmd slurm-client munge" >&2; exit 1; }
done
relmine=$(realpath "$1")
project=$(realpath "$(dirname "$0")/../..")
cluster=$(mktemp -d)
chmod 755 "$cluster"
daemons=()
clean_up() {
  status=$?
  [ "$status" = 0 ] || tail -n 15 "$cluster"/*.log "$cluster"/it*/results/*/{,slurm/}*.log >&2 || true
  timeout 10 scancel --me 2>/dev/null || true
  for _ in $(seq 50); do [ -z "$(timeout 5 squeue --noheader 2>/dev/null)" ] && break; sleep 0.2; done
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$cluster"
}
fail() { echo "FAILED: $*" >&2; exit 1; }
# Waits up to three minutes for a command to succeed.
await() {
  for _ in $(seq 900); do "$@" && return; sleep 0.2; done
  fail "waited in vain for: $*"
}

read -r controller_port node_port < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(s.getsockname()[1] for s in sockets))')
export SLURM_CONF=$cluster/slurm.conf RELMINE_CACHE=$cluster/cache
trap clean_up EXIT
cat > "$SLURM_CONF" <<CONF
ClusterName=relmine
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# A requeued job waits until its old credential expires, which by default takes two minutes.
AuthInfo=socket=$cluster/munge.socket,cred_expire=5
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1 Gres=gpu:2
PartitionName=short Nodes=localhost Default=YES State=UP
CONF
# Slurm hands out these two devices as GPUs.
echo 'Name=gpu File=/dev/null
Name=gpu File=/dev/zero' > "$cluster/gres.conf"
mkdir "$cluster/state" "$cluster/spool"
(umask 077 && head -c 128 /dev/urandom > "$cluster/munge.key")
munged --foreground --force --key-file "$cluster/munge.key" --socket "$cluster/munge.socket" \
  --pid-file "$cluster/munge.pid" --seed-file "$cluster/munge.seed" > "$cluster/munge.log" 2>&1 &
daemons+=($!)
await test -S "$cluster/munge.socket"
slurmctld -D > "$cluster/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost > "$cluster/slurmd.log" 2>&1 &
daemons+=($!)
is_up() { [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; }
await is_up

# A folder whose name a careless script would split or run.
mkdir "$cluster/it's a \"test\" \$(touch hacked) 100%j"
cd "$cluster"/it*
# The first job is long enough to be interrupted.
cat > suite.yaml <<'YAML'
seeds: [1]
slurm: { partition: short, time: "30:00", cpus: 1 }
rows:
  - experiment: simon
    set: { training.epochs: 150, training.patience: null, training.anneal: 1 }
  - experiment: etype-plus
  - experiment: rel-lda1
YAML
slurm() { "$relmine" slurm suite.yaml --data sample --set model.clusters=8 "$@"; }
has() { [ "$(slurm --status | tail -n 2 | grep -E '^[0-9]+ [a-z]')" = "$1" ] || fail "expected $1 in: $(slurm --status)"; }
has_checkpoint() { compgen -G "results/sample/runs/simon-*/checkpoint*" >/dev/null; }
has_resumed() { [ "$(grep -sc '^Resuming' "results/sample/slurm/$1.log")" = "$2" ]; }
is_idle() { [ -z "$(squeue --noheader)" ]; }
passed=0
pass() { echo "ok: $*"; passed=$((passed + 1)); }

grep -qx '#SBATCH --array=0-2' <<<"$(slurm --dry-run)" || fail "the dry run lists other tasks"
[ ! -e results ] && is_idle || fail "the dry run wrote or submitted something"
pass "a dry run only prints"

slurm --prepare >/dev/null
parsed=$(stat --format='%i %y' results/sample/cache/corpus-*)
has "3 not submitted"
array=$(slurm -- --comment='passed through' --export=NONE | sed -n 's/^Submitted 3 jobs as array \([0-9]*\).*/\1/p')
grep -q 'Comment=passed through' <<<"$(scontrol show job "${array}_2")" || fail "an option did not reach sbatch"
await has_checkpoint
SQUEUE_STATES=completed has "1 running, 2 queued"
scontrol requeue "${array}_0"
grep -q 'already in the queue' <<<"$(slurm)" || fail "a job in the queue was submitted again"
await has_resumed "${array}_0" 1
scancel "${array}_0"
await is_idle
has "2 finished, 1 failed"
grep -q 'unfinished' results/sample/slurm/*-gather.log || fail "a table was gathered without a job"
pass "a requeued job resumes, and a cancelled one shows as failed"

again=$(slurm | sed -n 's/^Submitted 1 job as array \([0-9]*\).*/\1/p')
await has_resumed "${again}_0" 1
# What Slurm sends a minute before the time limit.
scancel --batch --signal=USR1 "${again}_0"
await is_idle
has "3 finished"
has_resumed "${again}_0" 2 || fail "the warning signal did not put the job back in the queue"
pass "resubmitting runs only what is missing, and the warning signal saves and requeues"

[ "$(stat --format='%i %y' results/sample/cache/corpus-*)" = "$parsed" ] || fail "a job parsed the corpus again"
pass "the corpus is parsed once"

"$relmine" reproduce suite.yaml --data sample --set model.clusters=8 --out local --device cpu >/dev/null 2>&1
cmp local/suite.csv results/sample/suite.csv || fail "the table differs from a local run's"
for run in local/runs/*; do
  cmp "$run/assignments-train.csv" "results/sample/${run#local/}/assignments-train.csv" || fail "$run differs"
done
pass "the table is that of a local run"

cp "$project/experiments/sample/news-dev.json" pairs.json
cp -r "$project/tests/fixtures/encoders/bert-masked" "the encoder"
embed() { "$relmine" embed pairs.json --set 'model.encoder=./the encoder' --device cpu "$@"; }
embed --slurm 3 -- --wait >/dev/null
shares=$(sed -n 's/^Embedded \([1-9][0-9]*\) new.*/\1/p' results/embed/*.log)
[ "$(wc -l <<<"$shares")" = 3 ] || fail "not every task embedded a share"
[[ $(embed) == "Embedded 0 new"* ]] || fail "the array left pairs out of the cache"
[[ $(RELMINE_CACHE=$cluster/empty embed) == "Embedded $((${shares//$'\n'/+})) new"* ]] || fail "the shares overlap"
pass "an array fills the embedding cache"

cat > gpus.yaml <<'YAML'
seeds: [1, 2]
set: { training.epochs: 1 }
slurm:
  gpus: 2
  cpus: 1
  memory: 8G
  setup:
    - 'echo "allocated GPUs: ${SLURM_GPUS_ON_NODE:-0}"'
    - export CUDA_VISIBLE_DEVICES= # so that the GPU tasks fail on any machine
rows: [{ experiment: rel-lda }, { experiment: etype-plus }, { experiment: march }, { experiment: simon }]
YAML
! "$relmine" slurm gpus.yaml --data sample --out gpus -- --wait --mem-per-cpu=1M > wait.log 2>&1 || fail "--wait hid a failure"
grep -q 'Slurm job [0-9]* failed .*gather.log says: error: 6 jobs are unfinished' wait.log || fail "$(cat wait.log)"
allocations=$(sed -n 's/^allocated GPUs: //p' gpus/slurm/*.log | sort | xargs)
[ "$allocations" = "0 0 0 1 2" ] || fail "two RelLDA jobs, the gather job and three stacks were given $allocations GPUs"
[ "$(grep -l 'CUDA is not available' gpus/slurm/*.log | wc -l)" = 2 ] || fail "a GPU task went on without its GPU"
pass "each task asks for the GPUs that it uses, set-up lines run, and --wait says what failed"

echo '{ shows: link_loss, seeds: [1], rows: [{ experiment: etype-plus, set: { training.epochs: 2 } }] }' > curves.yaml
"$relmine" slurm curves.yaml --data sample --out curves -- --wait >/dev/null
grep -q '^Trained 6 curves' curves/slurm/*_0.log && ! grep -q '^Trained' curves/slurm/*-gather.log && [ -s curves/curves.svg ] ||
  fail "the curves did not train in their own task"
pass "Figure 1 trains in an array"

[ -z "$(find "$cluster" -name hacked)" ] || fail "a path was run as a command"
pass "paths stay text"
echo "slurm: $passed passed, 0 failed"
