"""Scores the prompt model beside EType and PromptORE, as Markdown. Each cell is B³ F1 / V / ARI.

PromptORE (Genest et al., CIKM 2022) is k-means, with ten restarts, on BERT's last state at one mask. relmine's encoder
makes those states, since it gives Hugging Face's answers sooner. Needs numpy and scikit-learn.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy
from sklearn.cluster import KMeans

# Each with the number of clusters to ask for. The defaults were chosen on the first five.
CORPORA = {
    "wiki80/dev.txt": 80,
    "fewrel/val_nyt.json": 25,
    "nyt24-typed/test.json": 10,
    "re-docred/dev_revised.json": 30,
    "conll04/train_triples.json": 5,
    "nyt24-typed/valid.json": 10,
    "re-docred/test_revised.json": 30,
    "semeval2010/TEST_FILE_FULL.TXT": 9,
}
PEER = ["--set=model.encoder=google-bert/bert-base-uncased", "--set=model.prompt={sentence} {head} {mask} {tail}"]
Row = dict[str, Any]


def spaced(tokens: list[str]) -> bytes:
    return " ".join(" ".join(tokens).split()).encode()


def cache_key(row: Row) -> bytes:
    """As in src/pretrained/cache.rs."""
    offsets = []
    for start, stop in row["h"]["pos"], row["t"]["pos"]:
        end = len(spaced(row["token"][:stop]))
        offsets += [end - len(spaced(row["token"][start:stop])), end]
    return hashlib.sha256(numpy.array(offsets, "<u8").tobytes() + spaced(row["token"])).digest()[:16]


def last_states(cache: Path, rows: list[Row]) -> Any:
    found: dict[bytes, Any] = {}
    for path in cache.glob("embeddings/*/*.f16"):
        count = int(path.suffixes[0][1:])
        keys = numpy.memmap(path, "u1", "r", shape=(count, 16))
        states = numpy.memmap(path, "<f2", "r", offset=16 * count).reshape(count, 2, -1)
        found.update(zip(map(bytes, keys), states[:, -1], strict=True))
    return numpy.array([found[cache_key(row)] for row in rows], "f4")


def cell(scores: dict[str, float]) -> str:
    return " / ".join(f"{scores[key]:.1f}" for key in ("b3_f1", "v_measure", "ari"))


class Trial:
    """One corpus, or a sample of it, in a scratch folder."""

    def __init__(self, args: argparse.Namespace, name: str, folder: Path) -> None:
        self.args, self.folder, self.clusters = args, folder, CORPORA[name]
        self.corpus, self.converted = args.corpora / name, folder / "pairs.jsonl"
        lines = self.relmine("data", "convert", self.corpus, "--to", "opennre").rstrip("\n").split("\n")
        if args.pairs:
            lines, self.corpus = random.Random(args.seed).sample(lines, min(args.pairs, len(lines))), self.converted
        self.converted.write_text("\n".join(lines), encoding="utf-8")
        self.rows: list[Row] = [json.loads(line) for line in lines]

    def relmine(self, *arguments: object, **environment: str) -> str:
        command = [self.args.relmine, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout

    def train(self, model: str, run: str, *settings: str) -> None:
        overrides = [f"--set={setting}" for setting in settings]
        self.relmine(
            "train", model, "--train", self.corpus, "--seed", self.args.seed, "--out", self.folder / run, *overrides
        )

    def scores(self, run: str) -> str:
        return cell(json.loads(self.relmine("evaluate", self.folder / run, self.corpus, "--json")))

    def etype(self) -> str:
        if not any("type" in row["h"] for row in self.rows):
            return "no types"
        self.train("etype", "etype")
        return self.scores("etype")

    def prompt_ore(self) -> str:
        if self.args.no_peer:
            return "not run"
        self.relmine("embed", self.converted, *PEER, RELMINE_CACHE=str(self.args.peer_cache))
        k_means = KMeans(self.clusters, n_init=10, random_state=self.args.seed)
        found = k_means.fit_predict(last_states(self.args.peer_cache, self.rows))
        for name, labels in ("gold", [row["relation"] for row in self.rows]), ("found", found):
            (self.folder / name).write_text("".join(f"{label}\n" for label in labels), encoding="utf-8")
        return cell(json.loads(self.relmine("score", self.folder / "gold", self.folder / "found", "--json")))

    def prompt(self) -> list[str]:
        """Choosing the number of clusters, and then told it."""
        self.train("prompt", "free", *self.args.set)
        self.train("prompt", "told", f"model.clusters={self.clusters}", *self.args.set)
        chosen = json.loads((self.folder / "free/model/prompt.json").read_text())["clusters"]
        return [self.scores("told"), f"{self.scores('free')} ({chosen})"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("relmine")
    parser.add_argument("corpora", type=Path, help="the folder that holds them")
    parser.add_argument("--only", choices=CORPORA, action="append")
    parser.add_argument("--pairs", type=int, help="take a random sample of this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], help="for the prompt model, as KEY=VALUE")
    parser.add_argument("--no-peer", action="store_true", help="leave PromptORE out")
    parser.add_argument("--peer-cache", type=Path, default=Path("target/prompt-ore"), help="keeps its vectors")
    args = parser.parse_args()
    names = [name for name in args.only or CORPORA if (args.corpora / name).exists()]
    if not names:
        parser.error(f"{args.corpora} has none of the corpora; `relmine data fetch` gets those that are public")

    print("| Corpus | Pairs | k | EType | PromptORE | Prompt | Prompt choosing k |\n" + "|---" * 7 + "|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(args, name, Path(folder))
            cells = [f"{len(trial.rows):,}", str(trial.clusters), trial.etype(), trial.prompt_ore(), *trial.prompt()]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    for name in sorted(set(args.only or CORPORA) - set(names)):
        print(f"\n{name} is not in {args.corpora}.")


if __name__ == "__main__":
    main()
