"""Many jobs of EType+, March (Ls+Ld) or Simon at once, in the fastest PyTorch that we know without `torch.compile`.

The jobs are replicas along the first axis of every tensor. Shapes are static, so a GPU replays a CUDA graph.
Only the rows that a batch touches are updated. It prints its speed, summed over the replicas, as JSON.
"""

import argparse
import json
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from training_peer import ALPHA, BAGS, BATCH, BETA, CLUSTERS, ENTITY, FILTERS, NEGATIVES, WORD, Corpus

STEPS_PER_GRAPH = 20


class Parameter:
    """One parameter of every replica, [R × rows, planes, width]: its values, then the optimizer's running sums."""

    def __init__(self, values: Tensor, plane_count: int) -> None:
        replica_count, row_count, width = values.shape
        self.state = values.new_zeros(replica_count * row_count, plane_count, width)
        self.state[:, 0] = values.flatten(0, 1)
        self.gradient_sums = torch.zeros_like(self.state[:, 0])
        self.first_rows = row_count * torch.arange(replica_count, device=values.device).unsqueeze(1)

    def get_rows(self, ids: Tensor) -> Tensor:
        return (ids.flatten(1) + self.first_rows).flatten()

    def sum_gradients(self, rows: Tensor, gradient: Tensor) -> Tensor:
        """Gives each repeat of a row the same total, so that all of them write the same update."""
        totals = self.gradient_sums.index_add_(0, rows, gradient).index_select(0, rows)
        self.gradient_sums.index_fill_(0, rows, 0)
        return totals


class StackedAutoencoder:
    def __init__(self, corpus: Corpus, model: str, replica_count: int) -> None:
        self.corpus = corpus
        self.model = model
        self.replica_count = replica_count
        device = corpus.pairs.device

        def create_uniform(row_count: int, width: int, bound: float) -> Tensor:
            return (2 * torch.rand(replica_count, row_count, width, device=device) - 1) * bound

        plane_count = 2 if model == "march" else 3
        self.inputs = Parameter(
            create_uniform(corpus.inputs, WORD if model == "simon" else CLUSTERS, 1e-3), plane_count
        )
        self.entities = Parameter(create_uniform(corpus.entities, ENTITY + 1, 1e-2), plane_count)
        weights = [create_uniform(1, CLUSTERS, 0), create_uniform(CLUSTERS, (ENTITY + 1) ** 2, 0.3**0.5)]
        if model == "simon":
            weights.append(create_uniform(3 * 3 * WORD, FILTERS, (3 * WORD) ** -0.5))
            weights.append(create_uniform(3, FILTERS, (3 * WORD) ** -0.5))
            weights.append(create_uniform(FILTERS, CLUSTERS, FILTERS**-0.5))
        self.weight_shapes = [weight.shape[1:] for weight in weights]
        self.weights = Parameter(torch.cat([weight.flatten(1) for weight in weights], 1).unsqueeze(1), plane_count)

        positions = torch.arange(int(corpus.host_sizes.max()), device=device)
        is_real = positions < corpus.sizes.unsqueeze(2)
        self.bags = (corpus.members[(corpus.starts.unsqueeze(2) + positions) * is_real] * is_real).long()
        self.pairs = corpus.pairs.long()
        self.noise = (self.pairs.flatten().bincount().double() ** 0.75).cumsum(0)
        self.signs = torch.tensor([-1.0] + NEGATIVES * [1.0], device=device)
        self.step_count = torch.zeros((), device=device)
        self.loss = torch.zeros((), device=device)

    def compute_logits(self, bags: Tensor, vectors: Tensor, weights: list[Tensor]) -> Tensor:
        """`bags` is [R, bags, B, length], and the result [R, B, clusters]."""
        is_padding = (bags == 0).unsqueeze(4)
        vectors = vectors.view(*bags.shape, -1).masked_fill(is_padding, 0)
        if not weights:
            return vectors.sum((1, 3))
        kernels, biases, output = weights
        padded = functional.pad(vectors, (0, 0, 1, 1))
        windows = torch.cat([padded.narrow(3, start, bags.shape[3]) for start in range(3)], 4)
        states = (windows.flatten(2, 3) @ kernels.unflatten(1, (3, -1))).view(*bags.shape, -1)
        pooled = states.masked_fill(is_padding, -1e10).max(3).values + biases.unsqueeze(2)
        return torch.bmm(pooled.tanh().mean(1), output)

    def compute_loss(self, bags: Tensor, vectors: Tensor, entities: Tensor, flat_weights: Tensor) -> Tensor:
        parts = flat_weights.split([shape.numel() for shape in self.weight_shapes], 1)
        bias, forms, *weights = (
            part.unflatten(1, shape) for part, shape in zip(parts, self.weight_shapes, strict=True)
        )
        log_q = (bias + self.compute_logits(bags, vectors, weights)).log_softmax(2)
        q = log_q.exp()
        entities, entity_biases = entities.view(-1, 2, 1 + NEGATIVES, ENTITY + 1).split([ENTITY, 1], 3)
        entities = functional.pad(entities, (0, 1), value=1.0)
        form = (q @ forms).view(-1, ENTITY + 1, ENTITY + 1)
        head, tail = entities[:, :, 0].unbind(1)
        queries = torch.stack([(form * tail.unsqueeze(1)).sum(2), (form * head.unsqueeze(2)).sum(1)], 1)
        scores = (entities * queries.unsqueeze(2)).sum(3) + entity_biases.squeeze(3)
        link = functional.softplus(scores * self.signs).sum()
        usage = q.mean(1)
        per_pair = (link - 2 * ALPHA * (q * log_q).sum()) / (BATCH * (2 * NEGATIVES + 4))
        loss: Tensor = per_pair + BETA * (usage * usage.log()).sum()
        return loss

    def update(self, state: Tensor, gradient: Tensor) -> None:
        values, *sums = state.unbind(1)
        if self.model == "march":
            values.addcdiv_(gradient, sums[0].addcmul_(gradient, gradient).sqrt().add_(1e-10), value=-0.005)
            return
        mean = sums[0].lerp_(gradient, 0.1) / (1 - 0.9**self.step_count)
        mean_square = sums[1].lerp_(gradient * gradient, 0.001) / (1 - 0.999**self.step_count)
        values.addcdiv_(mean, mean_square.sqrt_().add_(1e-8), value=-0.005 if self.model == "simon" else -0.001)

    def run_step(self, bags: Tensor, candidates: Tensor) -> None:
        tables = [self.inputs, self.entities]
        rows = [self.inputs.get_rows(bags), self.entities.get_rows(candidates)]
        states = [table.state.index_select(0, index) for table, index in zip(tables, rows, strict=True)]
        leaves = [state[:, 0].detach().requires_grad_() for state in (*states, self.weights.state)]
        loss = self.compute_loss(bags, *leaves)
        *table_gradients, weight_gradient = torch.autograd.grad(loss, leaves)
        self.step_count += 1
        self.loss.copy_(loss.detach() / self.replica_count)
        self.update(self.weights.state, weight_gradient)
        for table, index, state, gradient in zip(tables, rows, states, table_gradients, strict=True):
            self.update(state, table.sum_gradients(index, gradient))
            table.state.index_copy_(0, index, state)

    def run_steps(self) -> None:
        shape = (STEPS_PER_GRAPH, self.replica_count, BATCH)
        pair_indices = torch.randint(len(self.pairs), shape, device=self.pairs.device)
        draws = self.noise[-1] * torch.rand(*shape, 2, NEGATIVES, dtype=torch.double, device=self.pairs.device)
        candidates = torch.cat([self.pairs[pair_indices].unsqueeze(4), torch.searchsorted(self.noise, draws)], 4)
        for batch in zip(self.bags[pair_indices].transpose(2, 3).contiguous(), candidates, strict=True):
            self.run_step(*batch)


def capture_graph(work: Callable[[], None]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", choices=BAGS, required=True)
    parser.add_argument("--replicas", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.manual_seed(1)
    network = StackedAutoencoder(Corpus(args.corpus, args.model, args.device), args.model, args.replicas)
    run_steps = network.run_steps if args.device == "cpu" else capture_graph(network.run_steps)
    run_steps()
    step_count = first_step_count = network.step_count.item()
    started = time.perf_counter()
    while time.perf_counter() - started < args.seconds:
        for _ in range(5):
            run_steps()
        step_count = network.step_count.item()
    speed = (step_count - first_step_count) * BATCH * args.replicas / (time.perf_counter() - started)
    print(json.dumps({"rows_per_s": speed, "loss": network.loss.item()}))


if __name__ == "__main__":
    main()
