"""Writes encoders with the shapes of the default models and random weights, to time on a machine with no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/encoders"
BASE_SIZE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
LARGE_SIZE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
# The test fixture that gives each model its architecture and its labels, its head, and its size.
MODELS: dict[str, tuple[str, Any, dict[str, int]]] = {
    "FacebookAI/roberta-base": ("roberta-masked", transformers.AutoModelForMaskedLM, BASE_SIZE),
    "dslim/bert-base-NER": ("bert-entities", transformers.AutoModelForTokenClassification, BASE_SIZE),
    "cross-encoder/nli-MiniLM2-L6-H768": (
        "roberta-entailment",
        transformers.AutoModelForSequenceClassification,
        BASE_SIZE | {"num_hidden_layers": 6},
    ),
    "FacebookAI/roberta-large-mnli": (
        "roberta-entailment",
        transformers.AutoModelForSequenceClassification,
        LARGE_SIZE,
    ),
}


def write_random_encoder(name: str, texts: Sequence[str], output_directory: Path, device: str) -> None:
    """The tokenizer is trained on `texts`, so that a word is about one token, as it is for the real model."""
    fixture, model_class, size = MODELS[name]
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(FIXTURES / fixture)
    tokenizer = tokenizer.train_new_from_iterator(texts, 30_000, show_progress=False)
    tokenizer.save_pretrained(output_directory)
    config = transformers.AutoConfig.from_pretrained(FIXTURES / fixture)
    config.update(size | {"vocab_size": len(tokenizer), "max_position_embeddings": 514, "initializer_range": 0.02})
    torch.manual_seed(1)
    with torch.device(device):
        model = model_class.from_config(config)
    model.half().save_pretrained(output_directory)
