"""Times `relmine discover` beside Hugging Face making the same calls to the same models, on the same cores.

    speed.py RELMINE INPUT [--limit N] [--threads N] [--dtype bfloat16|float32]

relmine starts with an empty cache, and its time is that of the whole command. Hugging Face's is only that of loading
the models and making the calls, in batches sorted by length: it splits, pairs, clusters and reports nothing.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

PROMPT = "{sentence} {head} {mask} {tail}. {tail} is the {mask} of {head}."
MODELS: dict[str, tuple[Any, str]] = {
    "entities": (AutoModelForTokenClassification, "dslim/bert-base-NER"),
    "embed": (AutoModelForMaskedLM, "FacebookAI/roberta-base"),
    "screen": (AutoModelForSequenceClassification, "cross-encoder/nli-MiniLM2-L6-H768"),
    "verify": (AutoModelForSequenceClassification, "FacebookAI/roberta-large-mnli"),
}


def replay(task: str, calls: list[dict[str, Any]], dtype: torch.dtype) -> None:
    kind, name = MODELS[task]
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = kind.from_pretrained(name, dtype=dtype).eval()
    if task == "embed":
        columns = [[PROMPT.format(mask=tokenizer.mask_token, **call) for call in calls]]
    else:
        columns = [[call[key] for call in calls] for key in ("sentence", "claim") if key in calls[0]]
    rows = sorted(tokenizer(*columns, truncation=True)["input_ids"], key=len)
    for start in range(0, len(rows), 16):
        batch = tokenizer.pad({"input_ids": rows[start : start + 16]}, return_tensors="pt")
        if task == "embed":
            states = model.base_model(**batch).last_hidden_state
            model.lm_head(states[batch["input_ids"] == tokenizer.mask_token_id][1::2]).topk(10)
        else:
            model(**batch).logits.softmax(-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("relmine")
    parser.add_argument("input")
    parser.add_argument("--limit", default="100")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    has_bfloat16 = "_bf16" in Path("/proc/cpuinfo").read_text()
    parser.add_argument("--dtype", default="bfloat16" if has_bfloat16 else "float32", help="default: the faster here")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "calls.jsonl")
        command = [args.relmine, "discover", args.input, "--limit", args.limit, "--threads", str(args.threads)]
        command += ["--device", "cpu", "--out", f"{folder}/run", "--log-calls", str(log)]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"RELMINE_CACHE": folder})
        ours = time.perf_counter() - began
        calls = [json.loads(line) for line in dict.fromkeys(log.read_bytes().splitlines())]

    theirs, idle = 0.0, time.process_time()
    for task in MODELS:
        own = [call for call in calls if call["task"] == task]
        began = time.perf_counter()
        with torch.inference_mode():
            replay(task, own, getattr(torch, args.dtype))
        seconds = time.perf_counter() - began
        theirs += seconds
        print(f"Hugging Face, {task}: {len(own)} calls in {seconds:.1f} s")
    print(f"discover: relmine {ours:.1f} s, Hugging Face in {args.dtype} {theirs:.1f} s, {theirs / ours:.2f} times")
    # Far below the time multiplied by the threads, these show that the machine was busy.
    our_cpu, their_cpu = os.times().children_user + os.times().children_system, time.process_time() - idle
    print(f"CPU time: relmine {our_cpu:.1f} s, Hugging Face {their_cpu:.1f} s")


if __name__ == "__main__":
    main()
