"""BERT's states after its first eight layers, one for each character."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from ...errors import InputError
from ...layers.features.bert.wordpieces import find_ids
from ...lexicon.normalize import build_normalizer

BERT, DEPTH = "google-bert/bert-base-chinese", 8
_GROUP_SIZE = 768  # characters


class BertReader:
    def __init__(self, name: str = BERT) -> None:
        """`name` is on the Hugging Face hub, or a folder."""
        # It would list the layers that are left out as a problem.
        transformers.logging.set_verbosity_error()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.module = transformers.AutoModel.from_pretrained(name).float().eval()
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load {name}. Pretraining downloads it once from the Hugging Face hub; "
                f"with no network, give a folder that holds a copy as `bert`.\n{error}"
            ) from None
        del self.module.encoder.layer[DEPTH:]
        self.ids: dict[str, int] = {}

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return the states of all the characters. A text must fit in BERT's window."""
        rows, states = self._encode(texts), {}
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        while order:
            length = len(rows[order[0]])
            size = max(1, _GROUP_SIZE // length)
            group, order = order[:size], order[size:]
            ids = torch.tensor([rows[i] + [0] * (length - len(rows[i])) for i in group])
            with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
                output = self.module(ids, attention_mask=ids > 0).last_hidden_state.float()
            for i, state in zip(group, output.numpy(), strict=True):
                states[i] = state[1 : len(rows[i]) - 1]
        return np.concatenate([states[i] for i in range(len(rows))])

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        texts = build_normalizer().normalize_words(list(texts))
        self.ids |= find_ids(self.tokenizer, set().union(*texts) - self.ids.keys())
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        return [[first, *(self.ids[char] for char in text), last] for text in texts]
