"""Times the paper's models beside tuned PyTorch, on one corpus and the same cores. Exits 1 if a target is missed."""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import scale_corpus

HERE = Path(__file__).resolve().parent
# The convolutions are timed on the corpus's first rows: an epoch of all of them would take the peer ten minutes.
PCNN_ROWS = 100_000
ATTENTION = "model.pcnn={mask_entities: true, attention: {position_dimension: 30, units: 200}}"
SWEEP_JOB_COUNT = 30
# The rows whose labelled pairs are a sweep's dev split.
DEV_ROWS = 50_000
# The name, relmine's experiment, the peers' model, the steps to time, and the least ratios for one job and for a sweep.
GPU_CASES = [
    ("EType+", "etype-plus", "etype+", 60_000, 10, 2),
    ("March", "march-ls-ld", "march", 60_000, 10, 2),
    ("Simon", "simon", "simon", 12_000, 10, 2),
]


class Timing(NamedTuple):
    rows_per_second: float
    loading_seconds: float
    peak_megabytes: float


def measured(command: list[Any]) -> tuple[Any, float]:
    """What a program prints as JSON, and its peak memory in MB."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return json.loads(printed), usage.ru_maxrss / 1024


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch, self.missed = args, scratch, 0

    def ours(self, corpus: Path, experiment: str, *settings: str, epoch_count: int = 1) -> Timing:
        """Through the command line, with its checkpoints."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as run:
            command = [self.args.relmine, "train", experiment, "--train", corpus, "--out", run, "--json"]
            command += ["--device", self.args.device, *(f"--set={key}" for key in settings)]
            command.append(f"--set=training.epochs={epoch_count}")
            printed, peak = measured(command)
        outcome = printed["outcome"]
        row_count = epoch_count * outcome["training_pairs"]
        return Timing(row_count / outcome["training_seconds"], outcome["loading_seconds"], peak)

    def peer(self, corpus: Path, model: str, steps: int) -> Timing:
        """The best of each figure, over one thread and all of them."""
        timings = []
        for threads in {1, len(os.sched_getaffinity(0))} if self.args.device == "cpu" else {1}:
            command = [sys.executable, self.args.peer, corpus, "--model", model, "--steps", steps, "--threads", threads]
            printed, peak = measured(command + ["--device", self.args.device] * (self.args.device != "cpu"))
            timings.append((printed["rows_per_s"], printed["load_s"], peak))
        speeds, seconds, peaks = zip(*timings, strict=True)
        return Timing(max(speeds), min(seconds), min(peaks))

    def scoring_seconds(self, labels: int) -> float:
        rng, files = random.Random(labels), [self.scratch / "gold", self.scratch / "found"]
        for file in files:
            file.write_text("".join(f"r{rng.randrange(1000)}\n" for _ in range(labels)))
        began = time.perf_counter()
        measured([self.args.relmine, "score", *files, "--json"])
        return time.perf_counter() - began

    def report(self, what: str, ours: float, other: float, target: float, *, lower_is_better: bool = False) -> None:
        ratio = other / ours if lower_is_better else ours / other
        self.missed += ratio < target
        figures = "".join(f"{figure:12,.{0 if figure > 100 else 2}f}" for figure in (ours, other))
        print(f"{what:44}{figures}{ratio:8.2f}{target:8g}{'  MISSED' * (ratio < target)}", flush=True)

    def time_sweep(self, corpus: Path, experiment: str, epoch_count: int) -> float:
        """The seconds that `reproduce` takes for a sweep of learning rates, with three seeds of each."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as directory:
            corpus_file = Path(directory, "corpus.yaml")
            corpus_file.write_text(json.dumps({"train": str(corpus), "dev": str(self.copy_start(corpus, DEV_ROWS))}))
            rates = [0.0005 * (1 + index) for index in range(SWEEP_JOB_COUNT // 3)]
            suite = Path(directory, "sweep.yaml")
            suite.write_text(
                json.dumps({"rows": [{"experiment": experiment, "sweep": {"training.learning_rate": rates}}]})
            )
            command = [
                self.args.relmine,
                "reproduce",
                suite,
                "--data",
                corpus_file,
                "--out",
                Path(directory, "results"),
            ]
            command += ["--device", self.args.device, f"--set=training.epochs={epoch_count}"]
            started = time.perf_counter()
            process = subprocess.run([*command, "--set=training.patience=null"], capture_output=True, text=True)
            seconds = time.perf_counter() - started
        if process.returncode or "without a CUDA graph" in process.stderr:
            sys.exit(process.stderr)
        return seconds

    def copy_start(self, corpus: Path, row_count: int) -> Path:
        start = self.scratch / f"first-{row_count}.txt"
        with corpus.open("rb") as rows:
            start.write_bytes(b"".join(itertools.islice(rows, row_count)))
        return start

    def run_on_gpu(self, corpus: Path) -> None:
        """A sweep's time is that of its epochs: the whole command's, less that of the same command with no epoch."""
        with corpus.open("rb") as rows:
            row_count = sum(1 for _ in rows)
        for name, experiment, model, step_count, job_ratio, sweep_ratio in GPU_CASES:
            if model not in self.args.only:
                continue
            epoch_count = -(-100 * step_count // row_count)
            speed = self.ours(corpus, experiment, epoch_count=epoch_count).rows_per_second
            self.report(f"{name}, one job, rows/s", speed, self.peer(corpus, model, 1000).rows_per_second, job_ratio)

            seconds = self.time_sweep(corpus, experiment, epoch_count) - self.time_sweep(corpus, experiment, 0)
            command = [sys.executable, self.args.stacked_peer, corpus, "--model", model, "--replicas", SWEEP_JOB_COUNT]
            peer_speed = measured([*command, "--device", self.args.device])[0]["rows_per_s"]
            speed = SWEEP_JOB_COUNT * epoch_count * row_count / seconds
            self.report(f"{name}, {SWEEP_JOB_COUNT} jobs, rows/s", speed, peer_speed, sweep_ratio)

    def run_on_cpu(self, corpus: Path) -> None:
        only = self.args.only
        for name, experiment, model in ("EType+", "etype-plus", "etype+"), ("March", "march-ls-ld", "march"):
            if model in only:
                ours, peer = self.ours(corpus, experiment), self.peer(corpus, model, 1000)
                self.report(f"{name}, rows/s", ours.rows_per_second, peer.rows_per_second, 8)
        if "march" in only:
            self.report("March, loading in s", ours.loading_seconds, peer.loading_seconds, 3, lower_is_better=True)
            self.report("March, peak memory in MB", ours.peak_megabytes, peer.peak_megabytes, 1, lower_is_better=True)
        if "simon" in only:
            start = self.copy_start(corpus, PCNN_ROWS)
            simon = self.ours(start, "simon").rows_per_second
            self.report("Simon, rows/s", simon, self.peer(start, "simon", 150).rows_per_second, 3)
            attentive = self.ours(start, "etype-plus", ATTENTION).rows_per_second
            self.report("+PCNN beside our Simon, rows/s", attentive, simon, 0.5)
        if "score" in only:
            large, small = self.scoring_seconds(2_000_000), self.scoring_seconds(200_000)
            self.report("Scoring 2M labels beside 10 × 200,000, in s", large, 10 * small, 0.67, lower_is_better=True)


def main() -> None:
    parts = ["etype+", "march", "simon", "score"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("relmine", help="the program to time")
    parser.add_argument("--corpus", type=Path, help="a nine-column TSV; by default one is made up")
    parser.add_argument("--rows", type=int, default=scale_corpus.NYT_FB_ROWS, help="of the made-up corpus")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--peer", type=Path, default=HERE / "training_peer.py", help="or one called the same way")
    parser.add_argument("--stacked-peer", type=Path, default=HERE / "stacked_peer.py", help="the same, for a sweep")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, corpus = Bench(args, Path(scratch)), args.corpus or Path(scratch, "corpus.txt")
        # Fails at once where the device is missing.
        bench.ours(HERE.parent / "experiments/sample/news-dev.json", "etype-plus")
        if not args.corpus:
            # In a process of its own, since a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, scale_corpus.__file__, corpus, f"--rows={args.rows}"], check=True)
        print(f"{'':44}{'relmine':>12}{'peer':>12}{'ratio':>8}{'target':>8}")
        if args.device == "cpu":
            bench.run_on_cpu(corpus)
        else:
            bench.run_on_gpu(corpus.resolve())
    sys.exit(min(bench.missed, 1))


if __name__ == "__main__":
    main()
