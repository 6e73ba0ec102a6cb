"""Writes a made-up corpus with NYT-FB's size and layout. It is for timing only: its scores mean nothing."""

import argparse
import itertools
import string
from pathlib import Path

import numpy
from numpy.typing import NDArray

NYT_FB_ROWS = 1_950_557
LABELLED_SHARE = 41_685 / NYT_FB_ROWS
RELATIONS = 262
TYPES = ("PERSON", "ORGANIZATION", "LOCATION", "MISC")
TAGS = ("NN", "IN", "NNP", "DT", "NNS", "JJ", "VBD", "CC", "VBZ", "RB")
# The mean and the most words before, between and after the mentions.
PIECES = ((11, 20), (6, 11), (17, 30))


def made_up_words(count: int) -> list[str]:
    spellings = (itertools.product(string.ascii_lowercase, repeat=length) for length in itertools.count(3))
    return ["".join(letters) for letters in itertools.islice(itertools.chain.from_iterable(spellings), count)]


def write(path: Path, rows: int, seed: int = 1) -> None:
    rng = numpy.random.default_rng(seed)

    def skewed(choices: int, power: float, count: int) -> NDArray[numpy.int64]:
        odds = numpy.arange(1.0, choices + 1) ** -power
        return rng.choice(choices, count, p=odds / odds.sum())

    words = numpy.array(made_up_words(max(rows // 8, 5000)), dtype=object)
    tags = numpy.resize(numpy.array(TAGS, dtype=object), len(words))
    types_of_relation = [(TYPES[head], TYPES[tail]) for head, tail in skewed(4, 0.8, 2 * RELATIONS).reshape(-1, 2)]
    with path.open("w") as out:
        for first in range(0, rows, 100_000):
            count = min(100_000, rows - first)
            lengths = numpy.stack([rng.geometric(1 / mean, count).clip(max=most) for mean, most in PIECES], 1)
            bounds = [0, *lengths.cumsum().tolist()]
            tokens = skewed(len(words), 1.1, bounds[-1])
            relations = skewed(RELATIONS, 1.3, count)
            # The first word between the mentions is one of the relation's own.
            tokens[bounds[1::3]] = 200 + 12 * relations + skewed(12, 1.0, count)
            text, pos = words[tokens].tolist(), tags[tokens].tolist()
            names = words[skewed(max(rows // 14, 500), 0.9, 2 * count)].tolist()
            for row, (relation, draw) in enumerate(zip(relations.tolist(), rng.random(count).tolist(), strict=True)):
                types, (a, b, c, d) = types_of_relation[relation], bounds[3 * row : 3 * row + 4]
                head, tail = (f"{names[2 * row + side].title()} {types[side][:3]}" for side in (0, 1))
                cells = (
                    f"<-nsubj<-{text[b]}->prep->{words[tokens[c - 1] % 20]}->pobj->",
                    head,
                    tail,
                    "-".join(types),
                    f"TRIGGER:{text[b]}",
                    f"article{first + row}",
                    " ".join([*text[a:b], head, *text[b:c], tail, *text[c:d], "."]),
                    " ".join([*pos[a:b], "NNP NNP", *pos[b:c], "NNP NNP", *pos[c:d], "."]),
                    f"relation{relation}" if draw < LABELLED_SHARE else "",
                )
                out.write("\t".join(cells) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int, default=NYT_FB_ROWS)
    arguments = parser.parse_args()
    write(arguments.out, arguments.rows)
