#!/usr/bin/env bash
# install.sh PREFIX: checks that the relmine installed there uses its own libtorch, and trains and discovers from an
# empty folder with an empty home and no environment variable. Tiny encoders stand in for the pretrained ones.
set -euo pipefail
prefix=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/fixtures/encoders" "$work/encoders"
mkdir "$work/empty" "$work/home"
cd "$work/empty"
relmine() { env -i HOME="$work/home" "$prefix/bin/relmine" --device cpu "$@"; }

grep -qF "in $prefix/lib/relmine/torch/lib" <<<"$(relmine doctor)" || { echo "FAILED: it uses another libtorch" >&2; exit 1; }
relmine train etype-plus --set training.epochs=1 >/dev/null
relmine init >/dev/null
relmine discover experiments/sample/news-dev.json --limit 30 --out found --set model.encoder=../encoders/bert-masked \
  --set screen=../encoders/bert-entailment --set verifier=../encoders/roberta-entailment >/dev/null
test -s found/report.html
echo "install: 3 passed, 0 failed"
