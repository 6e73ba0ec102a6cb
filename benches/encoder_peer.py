"""relmine's three uses of an encoder, through Hugging Face as a careful user would write them.

Rows are sorted by length and batched, so that little is padding. Texts are tokenised once.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

# A sentence, and the bytes of its head and its tail.
Pair = tuple[str, Sequence[int], Sequence[int]]
# The bytes of an entity, and its type.
Entity = tuple[int, int, str]


def cut(sentence: str, span: Sequence[int]) -> str:
    return sentence.encode()[span[0] : span[1]].decode()


class Peer:
    def __init__(self, name: str, auto: Any, dtype: torch.dtype, device: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = auto.from_pretrained(name, dtype=dtype).to(device).eval()
        self.batch_size = 32 if device == "cpu" else 512

    def run(self, encoded: Any, **options: bool) -> Iterator[tuple[list[int], torch.Tensor, Any]]:
        """Each batch's row numbers, token ids and output."""
        ids = encoded["input_ids"]
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        for start in range(0, len(order), self.batch_size):
            rows = order[start : start + self.batch_size]
            columns = {key: [encoded[key][row] for row in rows] for key in encoded}
            batch = self.tokenizer.pad(columns, return_tensors="pt").to(self.model.device)
            with torch.inference_mode():
                output = self.model(**batch, **options)
            yield rows, batch["input_ids"], output

    def masked(self, prompt: str, pairs: Sequence[Pair]) -> torch.Tensor:
        """[pairs, masks, the last two layers, width]"""
        mask = self.tokenizer.mask_token
        texts = [prompt.format(sentence=s, head=cut(s, head), tail=cut(s, tail), mask=mask) for s, head, tail in pairs]
        vectors = torch.empty(len(pairs), prompt.count("{mask}"), 2, self.model.config.hidden_size)
        for rows, ids, output in self.run(self.tokenizer(texts), output_hidden_states=True):
            at_masks = [states[ids == self.tokenizer.mask_token_id] for states in output.hidden_states[-2:]]
            vectors[rows] = torch.stack(at_masks, 1).unflatten(0, (len(rows), -1)).float().cpu()
        return vectors

    def entities(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Decodes as the pipeline's `aggregation_strategy="first"` does, without its overhead."""
        encoded = self.tokenizer(list(texts), truncation=True)
        found: list[list[Entity]] = [[] for _ in texts]
        for rows, _, output in self.run(encoded):
            for row, labels in zip(rows, output.logits.argmax(2).tolist(), strict=True):
                words, last_kind = encoded.word_ids(row), ""
                for at, word in enumerate(words):
                    if word is None or word == words[at - 1]:
                        continue
                    place, _dash, kind = self.model.config.id2label[labels[at]].partition("-")
                    start, end = (len(texts[row][:edge].encode()) for edge in encoded.word_to_chars(row, word))
                    if place == "I" and kind == last_kind:
                        start = found[row].pop()[0]
                    if kind:
                        found[row].append((start, end, kind))
                    last_kind = kind
        return found

    def entailment(self, claims: Sequence[tuple[str, str]]) -> torch.Tensor:
        label = next(at for at, name in self.model.config.id2label.items() if name.lower() == "entailment")
        encoded = self.tokenizer([claim[0] for claim in claims], [claim[1] for claim in claims], truncation=True)
        chances = torch.empty(len(claims))
        for rows, _, output in self.run(encoded):
            chances[rows] = output.logits.float().softmax(1)[:, label].cpu()
        return chances
