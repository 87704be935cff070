"""Three kinds of head for nested mentions, on dev: layered CRFs, a CRF a label, and GlobalPointer.

    python benchmarks/nested_heads.py CORPUS HEAD [SETTING=VALUE ...]

HEAD is layered, by_label or pointer. Each trains as the config `nested` does, and is scored at
several cut-offs. Run it in a project. `pointer` needs torch.
"""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import spacy
import typer
from accuracy import MODEL, prepare_corpus
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy_cn_lattice.recipes.layout import Run
from thinc.api import Model

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.crf.chain import Potentials
from spacy_cn_lattice.crf.scheme import transition_penalties
from spacy_cn_lattice.crf.search import search_paths
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.layers.heads.flat import TagDecoder
from spacy_cn_lattice.layers.heads.nesting import add_up, assign_layers, uncross
from spacy_cn_lattice.layers.linear import apply_linear
from spacy_cn_lattice.layers.ops import add_gradient, draw_weights, get_weights, set_weights
from spacy_cn_lattice.layers.tagger import get_model_traits
from spacy_cn_lattice.layers.traits import Traits
from spacy_cn_lattice.layers.types import Decoder, Frame, Target
from spacy_cn_lattice.recipes.train import load_config
from spacy_cn_lattice.types import MAY_END, MAY_START, NO_MENTIONS, MentionArrays

DEPTH, POINTER_WIDTH = 2, 32


class Rival(Decoder):
    """Its output is a linear layer's, and the transitions of its CRFs if it has any."""

    nests, min_probability, n_columns = True, 0.4, 0

    def add_labels(self, head: Model, n_new: int) -> None:
        width, n_out = len(get_weights(head, "W")), n_new * self.n_columns
        set_weights(head, "W", draw_weights(width, n_out, scale=0.5 * width**-0.5))
        set_weights(head, "b", np.zeros(n_out))
        set_weights(head, "transitions", np.zeros((n_new * DEPTH, 6, 6)))

    def choose(self, found: MentionArrays) -> tuple[MentionArrays, MentionArrays]:
        is_chosen = found.scores >= self.min_probability
        return uncross(MentionArrays(*(part[is_chosen] for part in found))), NO_MENTIONS


class ByLabel(Rival):
    """Each label has a CRF for its outermost mentions, and one for those inside them."""

    n_columns = 5 * DEPTH

    def split(self, output: Potentials) -> list[Potentials]:
        scores = output.scores + np.tile(np.float32([4, 0, 0, 0, 0]), len(output.transitions))
        moves = output.transitions + transition_penalties(5)
        return list(map(Potentials, np.hsplit(scores, len(moves)), moves))

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        results = []
        for i, crf in enumerate(self.split(output)):
            own = target.mentions[target.mentions[:, 2] == i // DEPTH] * [1, 1, 0]
            gold = own[assign_layers(own, from_outside=True) == i % DEPTH]
            results.append(TagDecoder().loss(crf, frame, Target(gold, target.unknown, 1)))
        scores, moves = zip(*(gradient for _, gradient in results), strict=True)
        return sum(loss for loss, _ in results), Potentials(np.hstack(scores), np.stack(moves))

    def search(self, output: Potentials, frame: Frame, *_: Any) -> Any:
        parts = [
            search_paths(crf, frame.roles, frame.offsets, 1.0, 0.01, wants_best=False)[1]
            for crf in self.split(output)
        ]
        for i, part in enumerate(parts):
            part.rows[:, 2] = i // DEPTH
        return self.choose(add_up(parts, len(parts)))


class Pointer(Rival):
    """GlobalPointer (Su et al., 2022): a rotary dot product of each start with each end."""

    n_columns = 2 * POINTER_WIDTH

    def score_spans(self, rows: Any) -> Any:
        """Return (label, start, last) logits for one sequence."""
        import torch

        n, half = len(rows), POINTER_WIDTH // 2
        angles = torch.arange(n)[:, None] * 10000 ** (-torch.arange(half) / half)
        pairs = torch.view_as_complex(rows.reshape(n, -1, 2, half, 2))
        turned = pairs * torch.polar(torch.ones_like(angles), angles)[:, None, None]
        starts, ends = torch.view_as_real(turned).flatten(-2).permute(2, 1, 0, 3)
        logits = starts @ ends.mT / POINTER_WIDTH**0.5
        return logits.masked_fill(torch.ones(n, n, dtype=torch.bool).tril(-1), -50)

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        import torch

        rows, total = torch.tensor(output.scores, requires_grad=True), torch.zeros(())
        parts = rows.split(np.diff(frame.offsets).tolist())
        for first, part in zip(frame.offsets, parts, strict=False):
            starts, ends, labels = target.select(first, first + len(part)).mentions.T
            logits = self.score_spans(part)
            is_gold = torch.zeros_like(logits, dtype=torch.bool)
            is_gold[labels, starts, ends - 1] = True
            for side in (logits.masked_fill(is_gold, -50), (-logits).masked_fill(~is_gold, -50)):
                total += torch.nn.functional.softplus(side.flatten(1).logsumexp(1)).sum()
        total.backward()
        return total.item(), Potentials(rows.grad.numpy(), 0 * output.transitions)

    def search(self, output: Potentials, frame: Frame, *_: Any) -> Any:
        import torch

        parts = []
        for first, end in zip(frame.offsets, frame.offsets[1:], strict=False):
            found = self.score_spans(torch.tensor(output.scores[first:end])).sigmoid().numpy()
            roles = frame.roles[first:end]
            found *= np.outer(roles & MAY_START > 0, roles & MAY_END > 0)
            labels, starts, lasts = where = np.nonzero(found >= self.min_probability)
            rows = np.column_stack([first + starts, first + lasts + 1, labels])
            parts.append(MentionArrays(rows, found[where]))
        return self.choose(add_up(parts, len(found)))


@spacy.registry.architectures("benchmark.Rival.v1")
def build_rival(kind: str) -> Model:
    def init(model: Model, X: np.ndarray, Y: None = None) -> None:
        set_weights(model, "W", np.zeros((X.shape[1], 0)))

    def forward(model: Model, X: np.ndarray, is_train: bool) -> tuple[Potentials, Callable]:
        scores, backprop_linear = apply_linear(model, X)

        def backprop(gradient: Potentials) -> np.ndarray:
            add_gradient(model, "transitions", gradient.transitions)
            return backprop_linear(gradient.scores)

        return Potentials(scores, get_weights(model, "transitions")), backprop

    traits = Traits(decoder={"by_label": ByLabel, "pointer": Pointer}[kind]())
    params = dict.fromkeys(["W", "b", "transitions"])
    return Model(kind, forward, init=init, params=params, attrs={"traits": traits})


def main(
    corpus: str, head: str, settings: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    run = Run(prepare_corpus(corpus, 0), head)
    overrides = " ".join(["training.eval_frequency=100000", *(settings or ())])
    config = load_config(run, "nested", 0, None, overrides.replace("head.", f"{MODEL}.head."))
    if head != "layered":
        model = config["components"]["cn_lattice_ner"]["model"]
        model["head"] = {"@architectures": "benchmark.Rival.v1", "kind": head}
    started = time.process_time()
    nlp, _ = train(init_nlp(config), stdout=io.StringIO())
    seconds = time.process_time() - started
    ner: Any = nlp.get_pipe("cn_lattice_ner")
    dev, scores = list(read_corpus(Path(run.get_split("dev")))), []
    for cut in (0.2, 0.3, 0.35, 0.4, 0.45, 0.5):
        get_model_traits(ner.model).decoder.min_probability = cut
        found = ner.find_mentions(record.text for record in dev)
        scores.append(f"{cut}: {100 * score(dev, found).micro.f:.2f}")
    print(f"{corpus} {head} {settings or ''} ({seconds:.0f} s): {', '.join(scores)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
