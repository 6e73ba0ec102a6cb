#!/usr/bin/env bash
# examples.sh RELMINE RUST_EXAMPLE PYTHON: checks that each example gives the command line's answers.
set -euo pipefail
cd "$(dirname "$0")/.."
relmine=$1 rust_example=$2 python=$3 pairs=experiments/sample/reference.json
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export RELMINE_CACHE=$work/cache

"$rust_example" "$work/library" "$pairs" > "$work/assigned.tsv"
"$relmine" train etype-plus --set training.epochs=5 --device cpu --out "$work/command" >/dev/null 2>&1
"$relmine" predict "$work/command" "$pairs" --device cpu > "$work/predicted.jsonl"
"$python" examples/open_run.py "$work/command" > "$work/opened.txt"

"$python" - "$work" <<'PYTHON'
import json, pathlib, sys

read = lambda name: pathlib.Path(sys.argv[1], name).read_text()
predicted = ["{cluster}\t{head}\t{tail}".format(**json.loads(line)) for line in read("predicted.jsonl").splitlines()]
assert predicted and read("assigned.tsv").splitlines() == predicted, "the Rust example differs from `predict`"
b3 = json.loads(read("command/scores.json"))["train"]["b3_f1"]
assert f"assignments: {b3:.6f}" in read("opened.txt") and "type_pair=" in read("opened.txt"), read("opened.txt")
PYTHON
echo "examples: 2 passed, 0 failed"
