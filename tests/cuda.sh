#!/usr/bin/env bash
# Runs the tests that need a GPU, on the CUDA libtorch that relmine finds. Fails where there is no GPU.
# With `--bench` it runs the GPU benchmarks too, with the PyTorch and Transformers of `python3` and no network.
# Where there is no Rust, it runs the programs that an earlier call on another machine left in target/cuda-tests.
set -euo pipefail
cd "$(dirname "$0")/.."

programs=target/cuda-tests
if command -v cargo >/dev/null; then
  options=(--locked --package relmine --message-format json-render-diagnostics)
  # The tests' build has a debug `bin` too, so the release one comes last.
  built=$(cargo test --no-run --lib --test relmine "${options[@]}" &&
    cargo build --release --bin relmine --bench encoder_driver "${options[@]}")
  for kind in bin bench lib test; do
    install -Ds "$(sed -n "s/.*\"kind\":\[\"$kind\"\].*\"executable\":\"\([^\"]*\)\".*/\1/p" <<<"$built" | tail -n 1)" "$programs/$kind"
  done
fi
export RELMINE_PROGRAM=$PWD/$programs/bin RELMINE_CUDA_GRAPHS=1

report=$("$RELMINE_PROGRAM" doctor)
if ! grep -qE '^CUDA +[0-9]+ GPU' <<<"$report"; then
  grep '^CUDA' <<<"$report" >&2
  exit 1
fi
LD_LIBRARY_PATH=$(sed -n 's/^libtorch .*, for CUDA, in //p' <<<"$report")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH
status=0
for tests in lib test; do
  "$programs/$tests" cuda --ignored || status=1
done
if [ "${1:-}" = --bench ]; then
  python3 benches/training.py "$RELMINE_PROGRAM" --device cuda --rows 400000 || status=1
  python3 benches/encoder.py --driver "$programs/bench" --device cuda --random-weights || status=1
fi
exit "$status"
