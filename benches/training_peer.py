"""EType+, March (Ls+Ld) and Simon in tuned PyTorch, with relmine's loss and a batch of 100.

The corpus is numbered once and kept on the device, negatives are drawn ahead, only touched rows are updated, and no
step waits for a GPU. It reads the nine-column TSV and prints its timings as JSON.
"""

import argparse
import itertools
import json
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import Conv1d, Linear, Parameter, functional

BATCH, CLUSTERS, NEGATIVES, ENTITY, WORD, FILTERS = 100, 10, 5, 10, 50, 230
ALPHA, BETA = 0.01, 0.02
WARM_UP_STEPS = 10


def around_mentions(row: list[str]) -> tuple[list[str], list[str], list[str]]:
    first, second = sorted(row[1:3], key=row[6].find)
    before, _, rest = row[6].partition(first)
    between, _, after = rest.partition(second)
    return before.split(), between.split(), after.split()


def march_features(row: list[str]) -> tuple[list[str]]:
    before, between, _ = around_mentions(row)
    skip = len(before) + row[1].count(" ") + 1
    tags = " ".join(row[7].split(" ", skip + len(between))[skip:-1])
    kinds = row[3].split("-")
    whole = [row[0], row[3], row[4], "0" + kinds[0], "1" + kinds[-1], "2" + row[1].lower(), "3" + row[2].lower()]
    return ([*whole, "4" + tags, *map(str.lower, between)],)


BAGS: dict[str, Callable[[list[str]], tuple[list[str], ...]]] = {
    "etype+": lambda row: ([row[3]],),
    "march": march_features,
    "simon": around_mentions,
}


class Corpus:
    """Each row's two entities, and its bags of inputs numbered from 1."""

    def __init__(self, path: str, model: str, device: str) -> None:
        inputs: defaultdict[str, int] = defaultdict(itertools.count(1).__next__)
        entities: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        members, sizes, pairs = array("i"), array("i"), array("i")
        with open(path, encoding="utf-8") as file:
            for row in (line.split("\t") for line in file):
                pairs.extend((entities[row[1]], entities[row[2]]))
                for bag in BAGS[model](row):
                    members.extend(map(inputs.__getitem__, bag))
                    sizes.append(len(bag))
        self.inputs, self.entities = len(inputs) + 1, len(entities)
        self.members = torch.frombuffer(members, dtype=torch.int32).to(device)
        self.pairs = torch.frombuffer(pairs, dtype=torch.int32).view(-1, 2).to(device)
        self.host_sizes = torch.frombuffer(sizes, dtype=torch.int32).view(len(self.pairs), -1)
        self.sizes = self.host_sizes.to(device)
        self.starts = self.sizes.flatten().cumsum(0).view_as(self.sizes) - self.sizes

    def batches(self) -> Iterator[tuple[list[Tensor], Tensor]]:
        """Endless: each bag padded with 0, [B, longest], and the true and noise entities, [B, 2, 1 + negatives]."""
        device, ahead = self.pairs.device, 100
        noise = (self.pairs.flatten().bincount().double() ** 0.75).cumsum(0)
        while True:
            order = torch.randperm(len(self.pairs))[: len(self.pairs) // BATCH * BATCH]
            for block in order.view(-1, BATCH).split(ahead):
                longest, rows = self.host_sizes[block].amax(1).clamp(min=1).tolist(), block.to(device)
                draws = torch.rand(*rows.shape, 2, NEGATIVES, dtype=torch.double, device=device) * noise[-1]
                candidates = torch.cat([self.pairs[rows].unsqueeze(3), torch.searchsorted(noise, draws)], 3)
                places = torch.arange(max(map(max, longest)), device=device)
                is_real = places < self.sizes[rows].unsqueeze(3)
                bags = (self.members[(self.starts[rows].unsqueeze(3) + places) * is_real] * is_real).long()
                for step, widths in enumerate(longest):
                    yield [bags[step, :, bag, :width] for bag, width in enumerate(widths)], candidates[step]


class Autoencoder(torch.nn.Module):
    def __init__(self, corpus: Corpus, is_pcnn: bool) -> None:
        super().__init__()
        self.inputs = Parameter(torch.empty(corpus.inputs, WORD if is_pcnn else CLUSTERS).uniform_(-1e-3, 1e-3))
        self.entities = Parameter(torch.empty(corpus.entities, ENTITY + 1).uniform_(-1e-2, 1e-2))
        self.inputs.data[0] = self.entities.data[:, ENTITY] = 0
        self.bias = Parameter(torch.zeros(CLUSTERS))
        # With a 1 after each entity's vector, a relation's three terms are one bilinear form.
        self.forms = Parameter(torch.randn(CLUSTERS, (ENTITY + 1) ** 2) * 0.1**0.5)
        self.convolutions = torch.nn.ModuleList(Conv1d(WORD, FILTERS, 3, padding=1) for _ in range(3 * is_pcnn))
        self.output = Linear(FILTERS, CLUSTERS, bias=False) if is_pcnn else None
        self.signs = torch.nn.Buffer(torch.tensor([-1.0] + NEGATIVES * [1.0]))

    def logits(self, bags: list[Tensor]) -> Tensor:
        vectors = [functional.embedding(bag, self.inputs, padding_idx=0, sparse=True) for bag in bags]
        if self.output is None:
            return self.bias + vectors[0].sum(1)
        pieces = zip(self.convolutions, vectors, bags, strict=True)
        pooled = [(convolve(words.mT) - 1e10 * (bag == 0).unsqueeze(1)).max(2)[0] for convolve, words, bag in pieces]
        return self.bias + functional.linear(torch.stack(pooled).tanh().mean(0), self.output.weight)

    def forward(self, bags: list[Tensor], candidates: Tensor) -> Tensor:
        log_q = self.logits(bags).log_softmax(1)
        q = log_q.exp()
        rows = functional.embedding(candidates, self.entities, sparse=True)
        vectors = functional.pad(rows[..., :ENTITY], (0, 1), value=1.0)  # [B, 2, 1 + negatives, ENTITY + 1]
        form = (q @ self.forms).view(-1, ENTITY + 1, ENTITY + 1)
        head, tail = vectors[:, :, :1].unbind(1)
        scores = (vectors * torch.stack([tail @ form.mT, head @ form], 1)).sum(3) + rows[..., ENTITY]
        link, usage = functional.softplus(scores * self.signs).sum(), q.mean(0)
        per_pair = (link - 2 * ALPHA * (q * log_q).sum()) / (BATCH * (2 * NEGATIVES + 4))
        return per_pair + BETA * usage @ usage.log()


def optimisers(net: Autoencoder, model: str) -> list[torch.optim.Optimizer]:
    inputs, entities, *others = net.parameters()
    if model == "march":
        return [torch.optim.Adagrad([inputs, entities, *others], lr=0.005)]
    rate = 0.005 if model == "simon" else 0.001
    return [torch.optim.SparseAdam([inputs, entities], lr=rate), torch.optim.Adam(others, lr=rate, fused=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", choices=BAGS, required=True)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.manual_seed(1)
    torch.set_num_threads(args.threads)
    torch.sparse.check_sparse_tensor_invariants.disable()

    began = time.perf_counter()
    corpus = Corpus(args.corpus, args.model, args.device)
    loading = time.perf_counter() - began
    net = Autoencoder(corpus, args.model == "simon").to(args.device)
    batches, steppers = corpus.batches(), optimisers(net, args.model)

    def train(steps: int) -> float:
        for batch in itertools.islice(batches, steps):
            loss = net(*batch)
            loss.backward()
            for stepper in steppers:
                stepper.step()
                stepper.zero_grad()
        return float(loss.detach())

    train(WARM_UP_STEPS)
    began = time.perf_counter()
    loss = train(args.steps)
    speed = BATCH * args.steps / (time.perf_counter() - began)
    print(json.dumps({"load_s": loading, "rows_per_s": speed, "loss": loss}))


if __name__ == "__main__":
    main()
