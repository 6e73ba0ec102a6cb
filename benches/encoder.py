"""Times relmine's encoders beside Hugging Face's, on the same rows and cores, and shows how far their answers differ.

Needs torch and transformers. The first run downloads the models, 2.7 GB, unless --random-weights is given.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy
import torch
import transformers
from encoder_peer import Entity, Pair, Peer, cut
from random_encoders import write_random_encoder

ROOT = Path(__file__).resolve().parent.parent
PROMPT = "{sentence} {head} {mask} {tail}. {tail} is the {mask} of {head}."
MASKED = "FacebookAI/roberta-base"
ENTITIES = "dslim/bert-base-NER"
SMALL_VERIFIER = "cross-encoder/nli-MiniLM2-L6-H768"
LARGE_VERIFIER = "FacebookAI/roberta-large-mnli"


def built_driver() -> str:
    command = ["cargo", "bench", "--bench", "encoder_driver", "--no-run", "--message-format", "json-render-diagnostics"]
    built = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    artifacts = [json.loads(line) for line in built.splitlines()]
    return str(next(a["executable"] for a in artifacts if a.get("target", {}).get("name") == "encoder_driver"))


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args = args
        self.scratch = scratch
        command = [args.driver or built_driver(), "--serve"]
        self.driver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.ask("start", threads=args.threads, device=args.device, precision=args.precision)
        self.corpus = self.ask("pairs", corpus=str(args.corpus))

    def locate_model(self, name: str) -> str:
        """The name on Hugging Face, or a directory of random weights."""
        if not self.args.random_weights:
            return name
        directory = self.scratch / name
        if not directory.exists():
            texts = [PROMPT, "is connected with", *(pair[0] for pair in self.corpus)]
            write_random_encoder(name, texts, directory, self.args.device)
        return str(directory)

    def ask(self, request: str, **fields: Any) -> Any:
        assert self.driver.stdin and self.driver.stdout
        print(json.dumps({request: fields}), file=self.driver.stdin, flush=True)
        return json.loads(self.driver.stdout.readline() or exit("relmine's side of the benchmark failed"))

    def peer(self, name: str, auto: Any, work: Callable[[Peer, Any], Any], rows: Sequence[Any]) -> tuple[float, Any]:
        peer = Peer(self.locate_model(name), auto, getattr(torch, self.args.peer_precision), self.args.device)
        work(peer, rows[:1] if self.args.device == "cpu" else rows)
        began = time.perf_counter()
        result = work(peer, rows)
        return time.perf_counter() - began, result

    def masked(self, pairs: Sequence[Pair]) -> None:
        with tempfile.NamedTemporaryFile(suffix=".npy") as out:
            model = self.locate_model(MASKED)
            seconds, precision = self.ask("masked", model=model, prompt=PROMPT, rows=pairs, out=out.name)
            ours = torch.from_numpy(numpy.load(out.name))
        peer_seconds, theirs = self.peer(MASKED, transformers.AutoModel, lambda p, rows: p.masked(PROMPT, rows), pairs)
        cosine = torch.cosine_similarity(ours - theirs.mean(0), theirs - theirs.mean(0), 3).mean()
        report(MASKED, len(pairs), seconds, peer_seconds, f"centred cosine {cosine:.4f}, in {precision}")

    def entities(self, texts: Sequence[str], gold: Sequence[Sequence[Entity]] | None = None) -> None:
        seconds, ours = self.ask("entities", model=self.locate_model(ENTITIES), rows=texts)
        peer_seconds, theirs = self.peer(ENTITIES, transformers.AutoModelForTokenClassification, Peer.entities, texts)
        agreement = f"F1 between the two {f1(ours, theirs):.1f}"
        if gold:
            agreement += f"; against gold, relmine {f1(ours, gold):.2f} and the peer {f1(theirs, gold):.2f}"
        report(ENTITIES, len(texts), seconds, peer_seconds, agreement)

    def entailment(self, name: str, pairs: Sequence[Pair]) -> None:
        claims = [(s, f"{cut(s, head)} is connected with {cut(s, tail)}.") for s, head, tail in pairs]
        seconds, ours = self.ask("entailment", model=self.locate_model(name), rows=claims)
        peer_seconds, theirs = self.peer(name, transformers.AutoModelForSequenceClassification, Peer.entailment, claims)
        gap = (torch.tensor(ours) - theirs).abs().mean()
        report(name, len(claims), seconds, peer_seconds, f"mean gap in probability {gap:.4f}")


def report(model: str, rows: int, seconds: float, peer_seconds: float, agreement: str) -> None:
    speeds = f"{rows / seconds:9.1f} {rows / peer_seconds:9.1f} {peer_seconds / seconds:6.2f}"
    print(f"{model:34} {rows:5} {speeds}  {agreement}", flush=True)


def f1(found: Sequence[Sequence[Entity]], expected: Sequence[Sequence[Entity]]) -> float:
    """Over exact spans, and only the types that `expected` has."""
    one, other = ({(row, *entity) for row, each in enumerate(side) for entity in each} for side in (found, expected))
    kinds = {entity[3] for entity in other}
    one = {entity for entity in one if entity[3] in kinds}
    return 200 * len(one & other) / max(len(one) + len(other), 1)


def read_iob2(path: Path) -> tuple[list[str], list[list[Entity]]]:
    """Universal NER's layout: a sentence's `# text = `, then a number, a word and a tag on each line."""
    texts: list[str] = []
    gold: list[list[Entity]] = []
    end = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("# text = "):
            texts.append(line.removeprefix("# text = "))
            gold.append([])
            end = 0
        elif line[:1].isdigit():
            word, tag = line.split("\t")[1:3]
            start = texts[-1].encode().index(word.encode(), end)
            end = start + len(word.encode())
            if tag != "O":
                gold[-1].append((gold[-1].pop()[0] if tag.startswith("I") else start, end, tag[2:]))
    return texts, gold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT / "experiments/sample/news-unlabelled.json")
    parser.add_argument("--rows", type=int, default=256, help="for each CPU thread; the large verifier gets half")
    parser.add_argument("--gpu-rows", type=int, default=16_384, help="the same on a GPU; the corpus is repeated")
    parser.add_argument("--random-weights", action="store_true", help="time the models' shapes, with no download")
    parser.add_argument("--only", choices=["masked", "entities", "small", "large"], action="append")
    parser.add_argument("--iob2", type=Path, help="score entities on all of this Universal NER file instead")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--peer-precision", help="by default float16 on a GPU and bfloat16 on a CPU")
    parser.add_argument("--driver", help="a built encoder_driver; by default cargo builds it")
    args = parser.parse_args()
    args.peer_precision = args.peer_precision or ("bfloat16" if args.device == "cpu" else "float16")
    # cuDNN's attention builds a plan for each new shape, which would slow the peer.
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.set_num_threads(args.threads)
    os.environ["RAYON_NUM_THREADS"] = str(args.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        run_benchmarks(Bench(args, Path(scratch)), args)


def run_benchmarks(bench: Bench, args: argparse.Namespace) -> None:
    if args.device == "cpu":
        pairs = random.Random(1).sample(bench.corpus, min(len(bench.corpus), args.rows * args.threads))
    else:
        pairs = random.Random(1).choices(bench.corpus, k=args.gpu_rows)
    jobs: dict[str, Callable[[], None]] = {
        "masked": lambda: bench.masked(pairs),
        "entities": lambda: (
            bench.entities(*read_iob2(args.iob2)) if args.iob2 else bench.entities([p[0] for p in pairs])
        ),
        "small": lambda: bench.entailment(SMALL_VERIFIER, pairs),
        "large": lambda: bench.entailment(LARGE_VERIFIER, pairs[::2]),
    }
    print(
        f"Rows a second on {args.device}; threads: {args.threads}; the peer is Hugging Face in {args.peer_precision}."
    )
    print(f"{'model':34} {'rows':>5} {'relmine':>9} {'peer':>9} {'ratio':>6}  agreement")
    for name in args.only or jobs:
        jobs[name]()
    bench.driver.communicate()


if __name__ == "__main__":
    main()
