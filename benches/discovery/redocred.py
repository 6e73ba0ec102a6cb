"""Runs Re-DocRED's documents through `relmine discover` as plain text, and compares the pairs with the gold ones.

    redocred.py RELMINE test_revised.json FOLDER [--documents N]

A mention stands for the gold entities that it overlaps. Pairs are unordered, and relation names are not compared.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

Span = tuple[int, int]


def spelled(sentences: list[list[str]]) -> tuple[str, list[list[Span]]]:
    """The text with punctuation closed up, and the characters of each token."""
    text = ""
    spans: list[list[Span]] = []
    for sentence in sentences:
        spans.append([])
        for token in sentence:
            if text and token not in {",", ".", ";", ":", ")", "'s", "-"} and not text.endswith(("(", "-")):
                text += " "
            spans[-1].append((len(text), len(text) + len(token)))
            text += token
    return text, spans


def entities_at(document: dict[str, Any], span: Span) -> set[int]:
    tokens = spelled(document["sents"])[1]
    return {
        entity
        for entity, mentions in enumerate(document["vertexSet"])
        for m in mentions
        if tokens[m["sent_id"]][m["pos"][0]][0] < span[1] and span[0] < tokens[m["sent_id"]][m["pos"][1] - 1][1]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("relmine")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int)
    args = parser.parse_args()

    documents = json.loads(args.corpus.read_text())[: args.documents]
    args.folder.mkdir(parents=True, exist_ok=True)
    plain, run = args.folder / "documents.jsonl", args.folder / "run"
    plain.write_text(
        "".join(json.dumps({"n": n, "text": spelled(d["sents"])[0]}) + "\n" for n, d in enumerate(documents))
    )
    subprocess.run([args.relmine, "discover", plain, "--out", run, "--drop-missing"], check=True)
    rows = subprocess.run([args.relmine, "export", run, "--format", "jsonl"], check=True, capture_output=True).stdout

    gold, near = set(), set()
    for n, document in enumerate(documents):
        for label in document["labels"]:
            pair = (n, frozenset([label["h"], label["t"]]))
            head, tail = ({m["sent_id"] for m in document["vertexSet"][label[end]]} for end in "ht")
            gold.add(pair)
            if head & tail:
                near.add(pair)

    exported: dict[tuple[int, frozenset[str]], set[tuple[int, frozenset[int]]]] = {}
    for triple in map(json.loads, rows.splitlines()):
        for evidence in triple["evidence"]:
            n = int(evidence["columns"]["n"])
            heads, tails = (entities_at(documents[n], evidence[end]) for end in ("head_span", "tail_span"))
            matches = {(n, frozenset([head, tail])) for head in heads for tail in tails} & gold
            exported.setdefault((n, frozenset([triple["head"], triple["tail"]])), set()).update(matches)
    right, found = sum(map(bool, exported.values())), set().union(*exported.values()) & near
    print(f"{len(documents)} documents")
    print(f"Exported pairs that have a gold relation: {right} of {len(exported)} ({right / len(exported):.1%})")
    print(f"Same-sentence gold pairs found: {len(found)} of {len(near)} ({len(found) / len(near):.1%})")


if __name__ == "__main__":
    main()
