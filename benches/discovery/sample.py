"""Prints random triples for judging, with their sentence and without their scores.

relmine export RUN --format jsonl | sample.py [COUNT] [SEED]
"""

import json
import random
import sys


def main() -> None:
    count, seed = (int(argument) for argument in [*sys.argv[1:], *["100", "1"][len(sys.argv) - 1 :]])
    triples = sorted(map(json.loads, sys.stdin), key=lambda row: (row["head"], row["relation"], row["tail"]))
    chance = random.Random(seed)
    for number, row in enumerate(chance.sample(triples, min(count, len(triples))), 1):
        sentence = " ".join(chance.choice(row["evidence"])["sentence"].split())
        print(f"{number}. {row['head']} | {row['relation']} | {row['tail']}\n   {sentence}")


if __name__ == "__main__":
    main()
