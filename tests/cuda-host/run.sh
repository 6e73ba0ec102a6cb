#!/usr/bin/env bash
# run.sh RELMINE PYTHON: with no GPU, runs every model through the CUDA half of that Python's PyTorch, on a runtime whose
# kernels do nothing. It finds a tensor on the wrong device, a call that CUDA lacks, a wait in each step, and a call
# that a CUDA graph cannot capture. It cannot find a wrong number: that is for tests/cuda.sh.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
relmine=$(realpath "$1")
encoders=$here/../fixtures/encoders
pairs=$here/../../experiments/sample/news-dev.json
packages=$("$2" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
PATH=$(cd "$(dirname "$2")" && pwd):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export RELMINE_CACHE=$work/cache RELMINE_CUDA_GRAPHS=1

# Each call that runtime.c leaves out succeeds and does nothing.
nm -D --undefined-only "$packages"/torch/lib/{libtorch_cuda,libc10_cuda,libcaffe2_nvrtc}.so |
  sed -nE 's/^ *U ((__cuda|cuda|cublas|cu[A-Z])\w*).*/__attribute__((weak)) int \1() { return 0; }/p' | sort -u > rest.c
cc -w -shared -fPIC -I"$packages/nvidia/cu13/include" -I"$packages/triton/backends/nvidia/include" \
  -Wl,-soname,libcuda.so.1 "$here/runtime.c" rest.c -o libcuda.so.1

fail() { echo "FAILED: $*" >&2; cat log >&2; exit 1; }
passed=0
pass() { echo "ok: $*"; passed=$((passed + 1)); }
# relmine starts on its own libtorch, and has to find this one.
try() { LD_PRELOAD=$work/libcuda.so.1 "$relmine" "$@" > log 2>&1; }
counted() { awk -v name="$1" '$1 == name { count = $2 } END { print count }' log; }
on_gpu() { try "$@" --device "${DEVICE:-cuda}" && [ "$(counted launches)" -gt 0 ] && ! grep -q Warning log || fail "$*"; }
assert_graphs_replay() {
  [ "$(counted replays)" -gt 0 ] && [ "$(counted capture_errors)" = 0 ] && ! grep -q 'without a CUDA graph' log ||
    fail "$*: the steps were not captured"
}

try doctor && grep -qE '^CUDA +1 GPU' log || fail "doctor"
! try train etype --device cuda:1 && grep -q 'there is no cuda:1' log || fail "cuda:1"
pass "the CUDA libtorch is found and loaded"

train() { rm -rf runs && on_gpu train "$@" --train "$pairs" --set training.epochs=1; }
steps_do_not_wait() {
  RELMINE_CUDA_GRAPHS=0 train "$@" --set training.batch_size=100
  local waits_in_two_steps; waits_in_two_steps=$(counted waits)
  RELMINE_CUDA_GRAPHS=0 train "$@" --set training.batch_size=5
  [ "$(counted waits)" -le $((waits_in_two_steps + 2)) ] || fail "$*: 32 steps wait more often than two"
  [ "$(counted replays)" = 0 ] || fail "$*: RELMINE_CUDA_GRAPHS=0 replays a graph"
  train "$@" --set training.batch_size=5
  assert_graphs_replay "$@"
  pass "$* trains, no step waits, and the steps can be captured"
}
steps_do_not_wait etype-plus
steps_do_not_wait march --set training.updates=dense
steps_do_not_wait simon
steps_do_not_wait simon --set 'model.pcnn={mask_entities: true, attention: {position_dimension: 4, units: 8}}'

train simon --dev "$pairs" --checkpoint-every 0 --out gpu
"$relmine" predict gpu "$pairs" --device cpu > log || fail "a GPU's run on the CPU"
"$relmine" train simon --train "$pairs" --set training.epochs=1 --device cpu --out cpu > log 2>&1
on_gpu predict cpu "$pairs"
pass "a run saved on one device opens on the other"

on_gpu reproduce figure1 --data sample --set training.epochs=1
for precision in float16 bfloat16 float32; do
  on_gpu train prompt --train "$pairs" --set "model.encoder=$encoders/roberta-masked" --set model.precision=$precision
done
on_gpu discover "$pairs" --limit 20 --set "model.encoder=$encoders/bert-masked" \
  --set "screen=$encoders/bert-entailment" --set "verifier=$encoders/roberta-entailment"
pass "the link predictor alone, the prompt model and discover run"

try train etype-plus --train "$pairs" --set training.epochs=1 && grep -q '^Using the CPU' log || fail "auto on a small job"
cat > sweep.yaml <<'YAML'
seeds: [1, 2]
rows:
  - experiment: simon
    set: { model.pcnn.filters: 2000, training.batch_size: 300 }
    sweep: { training.learning_rate: [0.001, 0.002] }
  - experiment: rel-lda
YAML
sweep=(reproduce sweep.yaml --data sample --set training.epochs=2)
GPU_COUNT=2 DEVICE=cuda:all on_gpu "${sweep[@]}" --out two
assert_graphs_replay "a sweep"
devices=$(sed -n 's/.*"device": "\(.*\)".*/\1/p' two/runs/*/run.json | sort | uniq -c | xargs)
[ "$devices" = "2 cpu 2 cuda:0 2 cuda:1" ] && [ "$(counted second_gpu_launches)" -gt 0 ] || fail "the jobs ran on $devices"
pass "a suite spreads its stacks over the GPUs, and keeps RelLDA on the CPU"

GPU_BYTES=130000000 on_gpu "${sweep[@]}" --out small
grep -q 'ran out of memory; resuming 4 jobs' log || fail "the stack of four fits"
pass "a stack that runs out of memory resumes as smaller stacks"

! GPU_BYTES=30000000 try train simon --device cuda --set model.pcnn.filters=5000 --set training.batch_size=600 &&
  grep -q 'GPU ran out of memory. Lower `training.batch_size`' log || fail "running out of memory"
pass "running out of memory names the setting to lower"
echo "cuda-host: $passed passed, 0 failed"
