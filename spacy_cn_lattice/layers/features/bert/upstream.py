"""The model of the `transformer` component.

spacy-transformers loads and saves the weights. Its own forward pass cuts by tokens and
drops what is past the model's limit, so this one takes its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc
from spacy_transformers import FullTransformerBatch, TransformerData, TransformerModel
from spacy_transformers.data_classes import WordpieceBatch
from spacy_transformers.span_getters import get_doc_spans
from thinc.api import Model, Optimizer, Ragged, torch2xp, xp2torch
from transformers.utils.generic import ModelOutput

from ....errors import InputError
from .packing import read_windows
from .wordpieces import Windows, cut_windows, find_ids


class SlowLearner(Model):
    """Thinc has one learning rate for a whole pipeline, and BERT needs a far smaller one.

    The step is torch's fused AdamW with the settings of Thinc's optimizer, whose own step would
    take a quarter of the training time on a CPU.
    """

    learn_rate_scale: float
    _optimizers: tuple[Optimizer, Any, torch.optim.AdamW] | None = None

    def finish_update(self, optimizer: Optimizer) -> None:
        loader: Any = self.layers[0]
        if (module := loader.transformer) is None:
            return
        if self._optimizers is None or self._optimizers[:2] != (optimizer, module):
            self._optimizers = optimizer, module, torch.optim.AdamW(module.parameters(), fused=True)
        adam = self._optimizers[2]
        adam.param_groups[0].update(
            lr=self.learn_rate_scale * optimizer.learn_rate,
            betas=(optimizer.b1, optimizer.b2),
            eps=optimizer.eps,
            weight_decay=optimizer.L2,
        )
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(module.parameters(), optimizer.grad_clip)
        adam.step()
        adam.zero_grad()


def set_mode(module: Any, is_train: bool, frozen_share: float) -> None:
    """Frozen layers, and the embeddings under them, get no gradient and no dropout."""
    module.train(is_train)
    depth = module.config.num_hidden_layers
    if n_frozen := int(frozen_share * depth):
        lists = (part for part in module.modules() if isinstance(part, torch.nn.ModuleList))
        layers = next((part for part in lists if len(part) == depth), None)
        if layers is None or not hasattr(module, "embeddings"):
            raise InputError(
                f"{module.config.model_type} has no layers to freeze. Set frozen to 0."
            )
        for part in (module.embeddings, *layers[:n_frozen]):
            part.requires_grad_(False).eval()


@dataclass
class _Batch(FullTransformerBatch):
    """Each Doc's data is made apart, so there is nothing to split or to join again."""

    def unsplit_by_doc(self, arrays: list[list[Any]]) -> Any:
        return [tensors[0] for tensors in arrays]


def build_transformer(
    name: str, learn_rate_scale: float, frozen: float, window: int, bfloat16: bool
) -> Model:
    model = SlowLearner(
        "char_transformer",
        partial(_forward, frozen=frozen, window=window, bfloat16=bfloat16),
        init=_init,
        dims={"nO": None},
        layers=[TransformerModel(name, get_doc_spans, {}, {}, False, {})],
    )
    model.learn_rate_scale = learn_rate_scale
    return model


def _init(model: Model, X: Any = None, Y: None = None) -> None:
    loader: Any = model.layers[0]
    try:
        loader.initialize()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the transformer {loader.attrs['name']!r}. Give a model's name on the "
            f"Hugging Face hub, or a folder that holds one.\n{error}"
        ) from None
    # transformers loads a checkpoint in the precision that it was saved in.
    loader.transformer.float()
    model.set_dim("nO", loader.get_dim("nO"))


def _forward(
    model: Model, docs: Sequence[Doc], is_train: bool, *, frozen: float, window: int, bfloat16: bool
) -> tuple[FullTransformerBatch, Callable]:
    loader: Any = model.layers[0]
    tokenizer, module = loader.tokenizer, loader.transformer
    if module is None:
        raise InputError("The transformer is not initialized. Call nlp.initialize first.")
    limit = min(tokenizer.model_max_length, module.config.max_position_embeddings)
    texts = {i: text for i, doc in enumerate(docs) if (text := doc.text)}
    ids = find_ids(tokenizer, set().union(*texts.values()))
    frame = (min(window, limit - 2), tokenizer.cls_token_id, tokenizer.sep_token_id)
    cut = [cut_windows(np.array([ids[c] for c in text]), *frame) for text in texts.values()]

    set_mode(module, is_train, frozen)
    with (
        torch.set_grad_enabled(is_train),
        torch.autocast(module.device.type, torch.bfloat16, enabled=bfloat16 and is_train),
    ):
        rows = iter(
            read_windows(module, [row for part in cut for row in part.ids], tokenizer.pad_token_id)
        )
        states = [torch.stack([next(rows) for _ in part.ids]) for part in cut]
    data = [TransformerData.empty() for _ in docs]
    for i, windows, state in zip(texts, cut, states, strict=True):
        data[i] = _describe(docs[i], windows, torch2xp(state.detach(), ops=model.ops), tokenizer)

    def backprop(d_states: Sequence[Any]) -> Sequence[Doc]:
        """Listeners send no gradient for an empty Doc."""
        torch.autograd.backward(states, [xp2torch(d, device=module.device) for d in d_states])
        return docs

    empty = FullTransformerBatch.empty(len(docs))
    return _Batch(empty.spans, empty.wordpieces, empty.model_output, empty.align, data), backprop


def _describe(doc: Doc, windows: Windows, states: Any, tokenizer: Any) -> TransformerData:
    """Stock listeners find a token's wordpieces by `align`, and ours a character's by its row."""
    ids: Any = windows.ids
    strings = [tokenizer.convert_ids_to_tokens(row) for row in ids.tolist()]
    mask: Any = np.ones(ids.shape, np.float32)
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int32).T
    in_tokens = np.arange(lengths.sum()) + (starts + lengths - lengths.cumsum()).repeat(lengths)
    return TransformerData(
        WordpieceBatch(strings, ids, mask, [ids.shape[1]] * len(ids), None),
        ModelOutput(last_hidden_state=states, char_rows=windows.char_rows),
        Ragged(windows.char_rows[in_tokens].astype(np.int32), lengths.copy()),
    )
