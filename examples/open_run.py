"""Opens a run that `relmine train` made, with no part of relmine: python examples/open_run.py RUN"""

import json
import sys
from pathlib import Path

import pandas as pd
from safetensors.numpy import load_file

run = Path(sys.argv[1])
print(pd.read_json(run / "scores.json").round(1), end="\n\n")
print(pd.read_csv(run / "history.csv").tail(3), end="\n\n")

# Only an empty label is missing: a relation may be called "NA".
pairs = pd.read_csv(run / "assignments-train.csv", keep_default_na=False, na_values=[""], dtype={"label": str})
labelled = pairs.dropna(subset="label")
cell, cluster, label = (
    labelled.groupby(keys)["pair"].transform("size") for keys in (["cluster", "label"], "cluster", "label")
)
precision, recall = (cell / cluster).mean(), (cell / label).mean()
print(f"B³ F1 from the assignments: {200 * precision * recall / (precision + recall):.6f}", end="\n\n")

weights = load_file(run / "model/weights.safetensors")
if "encoder.features" in weights:
    names = json.loads((run / "model/vocabulary.json").read_text())["features"]["names"]
    strongest = pd.DataFrame(weights["encoder.features"], index=names).idxmax()
    print("Each cluster's strongest feature:", strongest.to_string(), sep="\n")
