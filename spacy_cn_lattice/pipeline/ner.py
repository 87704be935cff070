"""The `cn_lattice_ner` component."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import srsly
from numpy.typing import ArrayLike
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..about import __version__
from ..errors import InputError
from ..layers import tagger
from ..layers.traits import Trait, get_traits
from ..layers.types import TaggerModel
from ..lexicon.dictionaries import DEFAULT_SOURCES
from ..lexicon.edits import Edits
from ..lexicon.lattice import build_lattice
from ..lexicon.segmenter import read_segmenter
from ..lexicon.table import Lexicon
from ..types import ScoredMention
from . import storage
from . import words as editing
from .augment import Augmenter
from .calibrate import fit_temperature
from .decode import decode
from .docs import read_docs, register_score, split_by_text, write_ents, write_group
from .gold import read_golds
from .learn import drop_unlearnable, learn, start_model
from .scorer import score_mentions
from .split import check_splittable, split_tokens
from .text import join_texts

# Only writers take it. It is not on the component, which has to pickle.
_EDITING = threading.Lock()
_REQUIREMENTS = {Trait.TORCH: "torch>=2.3", Trait.LISTENS: "spacy-transformers>=1.3.9"}


class Prediction(NamedTuple):
    mentions: list[ScoredMention]
    candidates: list[ScoredMention]


class LatticeRecognizer(TrainablePipe):
    """Finds named entities in the characters of a Doc, whatever its tokens."""

    def __init__(
        self,
        vocab: Vocab,
        model: TaggerModel,
        name: str = "cn_lattice_ner",
        *,
        augmenter: Augmenter,
        boundaries: str = "tokens",
        overwrite: bool = False,
        spans_key: str | None = None,
        candidates_key: str | None = None,
        threshold: float = 0.0,
    ) -> None:
        if boundaries not in ("tokens", "split"):
            raise InputError(f'boundaries must be "tokens" or "split", not {boundaries!r}.')
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold is a probability, from 0 to 1, not {threshold}.")
        if spans_key is not None and spans_key == candidates_key:
            raise InputError(f"spans_key and candidates_key are both {spans_key!r}. Rename one.")
        self.vocab, self.model, self.name = vocab, model, name
        # Loading replaces `cfg`, so it holds only what is learnt. Settings are attributes.
        self.cfg: dict[str, Any] = {"labels": [], "temperature": 1.0}
        self.augmenter = augmenter
        self.boundaries = boundaries
        self.overwrite = overwrite
        self.spans_key = spans_key
        self.candidates_key = candidates_key
        self.threshold = threshold
        self._edits = Edits()
        register_score()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def is_resizable(self) -> bool:
        return True

    @property
    def has_lexicon(self) -> bool:
        """Whether the model reads words, so that some can be added, removed and matched."""
        return Trait.LEXICON in get_traits(self.model)

    def add_label(self, label: str) -> int:
        """Add a label, before training or after it. Return 0 if it was there, and otherwise 1."""
        if _check_label(label) in self.labels:
            return 0
        if tagger.is_initialized(self.model):
            if Trait.FITTED in get_traits(self.model):
                raise InputError(
                    f"{self.name}'s model is fitted in one go, so it cannot learn {label!r} now. "
                    "Call nlp.initialize again, with the old and the new examples."
                )
            tagger.add_labels(self.model, 1)
        self._keep_string(label)
        self.cfg["labels"].append(label)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        lexicon: Sequence[str | Path] = DEFAULT_SOURCES,
        vectors: str | Path | None = None,
        char_vectors: str | Path | None = None,
        segmenter: str | Path = "jieba",
    ) -> None:
        """Start a new model, with no added words. What it needs of its resources is saved in it.

        lexicon: "jieba", "pkuseg" and paths of word lists.
        vectors, char_vectors: a pipeline's name or path, or a word2vec text file.
        segmenter: for a model that needs one; "jieba", "whitespace", "chars" or a pkuseg folder.
        """
        from ..lexicon.build import build_lexicon

        if isinstance(lexicon, str | Path):
            lexicon = [lexicon]
        golds = drop_unlearnable(list(read_golds(get_examples())))
        found = sorted({mention.label for gold in golds for mention in gold.mentions})
        if not (found or labels or self.labels):
            raise InputError(
                f"{self.name} has no labels. Call nlp.initialize(lambda: examples) with examples "
                "whose doc.ents are set (see spacy_cn_lattice.make_example), or call add_label "
                "first."
            )
        names = list(dict.fromkeys(map(_check_label, [*self.labels, *(labels or ()), *found])))
        table = build_lexicon(lexicon, vectors, char_vectors)
        if Trait.SEGMENTER in get_traits(self.model):
            table = replace(table, segmenter=read_segmenter(segmenter))
        start_model(self.model, golds, {label: i for i, label in enumerate(names)}, table)
        self.cfg, self._edits = {"labels": names, "temperature": 1.0}, Edits()
        for label in names:
            self._keep_string(label)
        self.augmenter.reset()
        if nlp is not None:
            _list_requirements(nlp, get_traits(self.model))

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        self._check_initialized()
        losses = {} if losses is None else losses
        examples = list(examples)
        golds = list(read_golds(examples))
        for label in sorted({mention.label for gold in golds for mention in gold.mentions}):
            self._get_label_id(label)
        label_ids = {label: i for i, label in enumerate(self.labels)}
        set_dropout_rate(self.model, drop)
        docs = [example.predicted for example in examples]
        context, send_gradient = tagger.listen(self.model, docs, is_train=True)
        loss = learn(self.model, golds, label_ids, self.augmenter, context)
        send_gradient()
        losses[self.name] = losses.get(self.name, 0.0) + loss
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def calibrate(self, examples: Iterable[Example]) -> float:
        """Fit the scores' temperature to held-out examples, and return it. No entity changes.

        If the model listens to a transformer, run that on each `example.predicted` first.
        """
        self._check_initialized()
        examples = list(examples)
        golds = list(read_golds(examples))
        context, _ = tagger.listen(self.model, [eg.predicted for eg in examples], is_train=False)
        self.cfg["temperature"] = fit_temperature(
            self.model, golds, self.labels, self._edits, context
        )
        return self.cfg["temperature"]

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        self._check_initialized()
        docs = list(docs)
        if self.boundaries == "split":
            for doc in docs:
                check_splittable(doc)
        keep_ents = self.spans_key is None and not self.overwrite
        text = read_docs(docs, fit_tokens=self.boundaries == "tokens", keep_ents=keep_ents)
        text = text._replace(context=tagger.listen(self.model, docs, is_train=False)[0])
        wanted = self.candidates_key is not None
        found = decode(
            self.model, text, self._edits, self.cfg["temperature"], with_candidates=wanted
        )
        best, candidates = (split_by_text(part, text, self.cfg["labels"]) for part in found)
        return [
            Prediction([mention for mention in mentions if mention.score >= self.threshold], others)
            for mentions, others in zip(best, candidates, strict=True)
        ]

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Prediction]) -> None:
        # An unpickled component never ran `__init__` in this process.
        register_score()
        for doc, (mentions, candidates) in zip(docs, scores, strict=True):
            if self.boundaries == "split":
                split_tokens(doc, [offset for m in mentions + candidates for offset in m[:2]])
            if self.spans_key is None:
                write_ents(doc, mentions, overwrite=self.overwrite)
            else:
                write_group(doc, self.spans_key, mentions)
            if self.candidates_key is not None:
                write_group(doc, self.candidates_key, candidates)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return score_mentions(examples, spans_key=self.spans_key)

    def add_words(
        self, words: Iterable[str], label: str | None = None, vectors: ArrayLike | None = None
    ) -> None:
        """Put words in the lattice. With a label, they also suggest it; the model still decides.

        vectors: a row for each word, in the space of the vectors that the model was trained with.
        """
        lexicon = self._get_lexicon()
        label_id = None if label is None else self._get_label_id(label)
        keys = editing.prepare_words(words, lexicon)
        rows = None if vectors is None else editing.prepare_vectors(vectors, len(keys), lexicon)
        with _EDITING:
            self._edits = editing.add(self._edits, keys, label_id, rows)

    def remove_words(self, words: Iterable[str]) -> None:
        """Undo `add_words` for each word. One that was not added leaves the lattice."""
        lexicon = self._get_lexicon()
        keys = editing.prepare_words(words, lexicon)
        with _EDITING:
            self._edits = editing.remove(self._edits, keys, lexicon)

    def match_words(self, text: str) -> list[tuple[int, int, str]]:
        """Return the lattice: (start, end, word) for every dictionary word in the text."""
        joined = join_texts([text])
        lattice = build_lattice(self._get_lexicon(), joined.codes, joined.offsets, self._edits)
        bounds = np.column_stack(lattice.matches[:2]).tolist()
        return [(start, end, text[start:end]) for start, end in bounds]

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._pack(exclude))

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._unpack(*storage.open_bytes(bytes_data, self.name), exclude)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        storage.write_folder(Path(path), self._pack(exclude))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._unpack(*storage.open_folder(Path(path)), exclude)

    def _pack(self, exclude: Iterable[str]) -> dict[str, bytes]:
        parts = {"model": self.model.to_bytes(), "words": storage.edits_to_bytes(self._edits)}
        return storage.pack(self.cfg, {name: parts[name] for name in parts if name not in exclude})

    def _unpack(
        self, read: Callable[[str], bytes], place: Callable[[str], str], exclude: Iterable[str]
    ) -> Self:
        cfg, parts = storage.unpack(read, place)
        if "model" in parts and "model" not in exclude:
            storage.load_model(self.model, parts["model"], place("model"))
        if "words" in parts and "words" not in exclude:
            self._edits = storage.edits_from_bytes(parts["words"])
        self.cfg = cfg
        self.augmenter.reset()
        for label in self.labels:
            self._keep_string(label)
        return self

    def _keep_string(self, label: str) -> None:
        """A string that is first seen inside a memory zone would be freed with it."""
        self.vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]

    def _get_label_id(self, label: str) -> int:
        if label not in self.labels:
            raise InputError(
                f"{self.name} has no label {label!r}. Its labels are {', '.join(self.labels)}. "
                "To teach it a new one, call add_label and then train."
            )
        return self.labels.index(label)

    def _get_lexicon(self) -> Lexicon:
        if not self.has_lexicon:
            raise InputError(
                f"{self.name}'s model reads no lexicon, so words have no effect on it. Train a "
                "config that has one, such as default, softlexicon_lstm or lattice_lstm."
            )
        self._check_initialized()
        return tagger.get_lexicon(self.model)

    def _check_initialized(self) -> None:
        if not tagger.is_initialized(self.model):
            raise InputError(
                f"{self.name} is not initialized. Call nlp.initialize(lambda: examples) and train "
                "it, or load a trained pipeline."
            )


def _check_label(label: str) -> str:
    if not isinstance(label, str) or not label:
        raise InputError(f"A label is a non-empty string, not {label!r}.")
    return label


def _list_requirements(nlp: Language, traits: Trait) -> None:
    """Left to itself, `spacy package` would pin the plugin below its next minor version."""
    listed = nlp.meta.get("requirements", [])
    others = [item for item in listed if not item.replace("_", "-").startswith("spacy-cn-lattice")]
    others += [item for key, item in _REQUIREMENTS.items() if key in traits and item not in others]
    nlp.meta["requirements"] = [*others, f"spacy-cn-lattice>={__version__}"]
