"""The `cn_lattice_ner` component."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..documents.reader import DocumentReader
from ..engine.model import EngineCache
from ..errors import InputError, NoLabelsError, check_share
from ..inference.batch import join_texts, stream_batches
from ..inference.recognizer import Prediction, Recognizer
from ..kernels.compiled import hold_at_fork
from ..layers import tagger
from ..layers.architectures import choose_encoder
from ..layers.loading import adopt_weights
from ..layers.pretrained.encoder import SHIPPED, read_names
from ..layers.types import TaggerModel
from ..lexicon.dictionaries import DEFAULT_SOURCES
from ..lexicon.edits import Edits, prepare_kb_ids, prepare_vectors, prepare_words
from ..lexicon.lattice import build_lattice
from ..lexicon.segmenter import read_segmenter
from ..lexicon.table import Lexicon
from ..training.augment import Augmenter
from ..training.calibrate import fit_scores
from ..training.step import drop_unlearnable, learn, start_from_encoder, start_model
from ..training.update import apply_gradient
from ..types import SPANS_KEY, ScoredMention
from .checks import State, check_count, check_label, read_state
from .docs import read_docs, register_score, write_ents, write_group, write_outermost
from .gold import flatten, read_golds
from .requirements import state_requirements
from .scorer import score_mentions
from .split import check_splittable, split_tokens
from .storage import Saved, Stored

# Only writers take it. It is not on the component, which has to pickle.
_EDITING = hold_at_fork(threading.Lock())
_OTHER_KEY = {"spans_key": "candidates_key", "candidates_key": "spans_key"}


class LatticeRecognizer(Stored, TrainablePipe):
    """Finds named entities in the characters of a Doc, whatever its tokens."""

    SETTINGS = (
        *Stored.SETTINGS,
        *("boundaries", "overwrite", "spans_key", "candidates_key", "threshold"),
        *("int8", "consistent", "unwrap"),
        *(f"augmenter.{field.name}" for field in fields(Augmenter) if field.type is float),
    )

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
        int8: bool | None = None,
        consistent: bool | None = None,
        unwrap: bool | None = None,
        scorer: Callable | None = score_mentions,
    ) -> None:
        self.vocab, self.model, self.name = vocab, model, name
        # Loading replaces `cfg`, so it holds only what is learnt. Settings are attributes.
        self.cfg: dict[str, Any] = {"labels": [], "temperature": 1.0}
        self.augmenter = augmenter
        self.boundaries = boundaries
        self.overwrite = overwrite
        self.spans_key = spans_key
        self.candidates_key = candidates_key
        self.threshold = threshold
        self.int8 = int8
        self.consistent = consistent
        self.unwrap = unwrap
        self.scorer = scorer
        self._note_settings()
        self._engine = EngineCache()
        self._edits = Edits()
        self._n_chars_in_step = self._n_entities_in_step = 0
        register_score()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "boundaries" and value not in ("tokens", "split"):
            raise InputError(f'boundaries must be "tokens" or "split", not {value!r}.')
        if name == "threshold":
            check_share("threshold is a probability, and", value)
        if name in _OTHER_KEY and value is not None and value == vars(self).get(_OTHER_KEY[name]):
            raise InputError(f"spans_key and candidates_key are both {value!r}. Rename one.")
        super().__setattr__(name, value)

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
        return tagger.get_model_traits(self.model).reads_lexicon

    @property
    def nests(self) -> bool:
        """Whether the model learns and finds mentions inside others."""
        return tagger.get_model_traits(self.model).decoder.nests

    def add_label(self, label: str) -> int:
        """Add a label, before training or after it. Return 0 if it was there, and otherwise 1."""
        if check_label(label) in self.labels:
            return 0
        check_count([*self.labels, label])
        if tagger.is_initialized(self.model):
            tagger.add_labels(self.model, 1)
        self._keep_string(label)
        self.cfg["labels"].append(label)
        return 1

    def remove_label(self, label: str) -> None:
        """Forget a label. Words that were added with it stay, and their ids fit any label."""
        number = self._get_label_id(label)
        if len(self.labels) == 1:
            raise InputError(f"{label!r} is the only label of {self.name}. Add another first.")
        if tagger.is_initialized(self.model):
            tagger.remove_label(self.model, number)
        self.cfg["labels"].remove(label)
        with _EDITING:
            self._edits = self._edits.without_label(number)
        self.augmenter.reset()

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
        pretrained: str | Path | None = "auto",
    ) -> None:
        """Start a new model, with no added words. What it needs of its resources is saved in it.

        lexicon: "jieba", "pkuseg" and paths of word lists.
        vectors, char_vectors: a pipeline's name or path, or a word2vec text file.
        segmenter: for a model that needs one; "jieba", "whitespace", "chars" or a pkuseg folder.
        pretrained: the encoder to start from; "small", "large", a path, or None. "auto" is "small"
            for a model that can take one, and None for any other.
        """
        from ..lexicon.build import build_lexicon

        if isinstance(lexicon, str | Path):
            lexicon = [lexicon]
        golds = list(read_golds(get_examples(), nested=True))
        golds, _ = DocumentReader(False, self.unwrap is not False).unwrap_golds(golds, None)
        golds = drop_unlearnable(golds if self.nests else flatten(golds))
        found = sorted({mention.label for gold in golds for mention in gold.spans})
        if not (found or labels or self.labels):
            raise NoLabelsError(
                f"{self.name} has no labels. Call nlp.initialize(lambda: examples) with examples "
                "whose doc.ents are set (see spacy_cn_lattice.make_example), or call add_label "
                "first."
            )
        names = list(dict.fromkeys(map(check_label, [*self.labels, *(labels or ()), *found])))
        check_count(names)
        # Our configs name a shipped encoder whatever their sizes are changed to.
        usual = nlp.config["paths"].get("pretrained") if nlp else None
        is_usual = pretrained == "auto" or (pretrained in SHIPPED and pretrained == usual)
        encoder = choose_encoder(self.model, pretrained, must_fit=not is_usual)
        table = build_lexicon(lexicon, vectors, char_vectors)
        traits = tagger.get_model_traits(self.model)
        if traits.reads_segmenter:
            table = replace(table, segmenter=read_segmenter(segmenter))
        if traits.reads_names:
            table = replace(table, **read_names())
        start_model(self.model, golds, names, table)
        if encoder:
            start_from_encoder(self.model, encoder, golds, names)
        self.cfg, self._edits = {"labels": names, "temperature": 1.0}, Edits()
        for label in names:
            self._keep_string(label)
        self.augmenter.reset()
        if nlp is not None:
            state_requirements(nlp.meta, traits.hints.requirements)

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
        golds = list(read_golds(examples, nested=self.nests))
        for label in sorted({mention.label for gold in golds for mention in gold.spans}):
            self._get_label_id(label)
        set_dropout_rate(self.model, drop)
        docs = [example.predicted for example in examples]
        context, send_gradient = tagger.listen(self.model, docs, is_train=True)
        golds, context = self._get_reader().unwrap_golds(
            golds, tagger.get_lexicon(self.model), context
        )
        loss = learn(self.model, golds, self.labels, self.augmenter, context)
        send_gradient()
        self._n_chars_in_step += sum(len(gold.text) for gold in golds)
        self._n_entities_in_step += sum(len(gold.spans) for gold in golds)
        losses[self.name] = losses.get(self.name, 0.0) + loss
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        apply_gradient(self.model, sgd, self._n_chars_in_step, self._n_entities_in_step)
        self._n_chars_in_step = self._n_entities_in_step = 0

    def rehearse(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, float]:
        """spaCy's own would learn nothing, and not say so."""
        raise InputError(
            f"{self.name} learns nothing from nlp.rehearse. To keep what it knows while it learns "
            "more, call spacy_cn_lattice.train(corpus, base=nlp, rehearse=texts). To rehearse the "
            f'other components, pass exclude=["{self.name}"].'
        )

    def calibrate(self, examples: Iterable[Example]) -> float:
        """Fit the scores to held-out examples, and return their temperature.

        No entity changes, except where `consistent` weighs a text's names by their scores.
        If the model listens to a transformer, run that on each `example.predicted` first.
        """
        self._check_initialized()
        examples = list(examples)
        golds = list(read_golds(examples, nested=self.nests))
        context, _ = tagger.listen(self.model, [eg.predicted for eg in examples], is_train=False)
        temperature, ceiling = fit_scores(
            self._get_recognizer(), golds, context, self._get_reader().predict
        )
        self.cfg.update(temperature=temperature, ceiling=ceiling)
        return temperature

    def find_mentions(
        self, texts: Iterable[str], *, candidates: bool = False
    ) -> Iterator[list[ScoredMention]]:
        """Lazily give each text's mentions, as a character pipeline would, and make no Doc."""
        self._check_initialized()
        if isinstance(texts, str):
            raise InputError(f"Pass a list of texts, such as [{texts[:20]!r}], not one string.")
        if tagger.get_model_traits(self.model).listens:
            raise InputError(
                f"{self.name} reads the vectors that a transformer leaves on Docs, so it cannot "
                "tag plain strings. Use nlp.pipe."
            )
        return (
            prediction.candidates if candidates else prediction.mentions
            for batch in stream_batches(texts)
            for prediction in self._get_reader().predict(
                self._get_recognizer(), batch, threshold=self.threshold, with_candidates=candidates
            )
        )

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        recognizer, docs = self._get_recognizer(), list(docs)
        if self.boundaries == "split":
            for doc in docs:
                check_splittable(doc)
        if self.nests and self.spans_key is None and self.candidates_key == SPANS_KEY:
            raise InputError(f"Nested mentions go to {SPANS_KEY!r}. Choose another candidates_key.")
        keep_ents = self.spans_key is None and not (self.overwrite or self.nests)
        batch = read_docs(docs, fit_tokens=self.boundaries == "tokens", keep_ents=keep_ents)
        context, _ = tagger.listen(self.model, docs, is_train=False)
        wanted = self.candidates_key is not None
        return self._get_reader().predict(
            recognizer, batch, context, threshold=self.threshold, with_candidates=wanted
        )

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Prediction]) -> None:
        # An unpickled component never ran `__init__` in this process.
        register_score()
        for doc, (mentions, candidates) in zip(docs, scores, strict=True):
            if self.boundaries == "split" and (mentions or candidates):
                split_tokens(doc, [offset for m in mentions + candidates for offset in m[:2]])
            if self.spans_key is not None:
                write_group(doc, self.spans_key, mentions)
            elif self.nests:
                write_group(doc, SPANS_KEY, mentions)
                write_outermost(doc, mentions, overwrite=self.overwrite)
            else:
                write_ents(doc, mentions, overwrite=self.overwrite)
            if self.candidates_key is not None:
                write_group(doc, self.candidates_key, candidates)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        key = SPANS_KEY if self.nests and self.spans_key is None else self.spans_key
        return super().score(examples, **{"spans_key": key, "nested": self.nests, **kwargs})

    def add_words(
        self,
        words: Iterable[str],
        label: str | None = None,
        vectors: ArrayLike | None = None,
        kb_ids: Iterable[str | None] | None = None,
    ) -> None:
        """Put words in the lattice. With a label, they also suggest it; the model still decides.

        vectors: a row for each word, in the space of the vectors that the model was trained with.
        kb_ids: an id for each word, which a mention gets if it is just that word, with that label.
        """
        lexicon = self._get_lexicon()
        label_id = None if label is None else self._get_label_id(label)
        added = prepare_words(words, lexicon)
        rows = None if vectors is None else prepare_vectors(vectors, len(added), lexicon)
        ids = None if kb_ids is None else prepare_kb_ids(kb_ids, added)
        with _EDITING:
            self._edits = self._edits.with_words(added, label_id, rows, ids)

    def remove_words(self, words: Iterable[str]) -> None:
        """Undo `add_words` for each word. One that was not added leaves the lattice."""
        lexicon = self._get_lexicon()
        removed = prepare_words(words, lexicon)
        with _EDITING:
            self._edits = self._edits.without_words(removed, lexicon)

    def match_words(self, text: str) -> list[tuple[int, int, str]]:
        """Return the lattice: (start, end, word) for every dictionary word in the text."""
        joined = join_texts([text])
        lattice = build_lattice(self._get_lexicon(), joined.codes, joined.offsets, self._edits)
        bounds = sorted({*lattice.matches.list_bounds(), *lattice.names.list_bounds()})
        return [(start, end, text[start:end]) for start, end in bounds]

    def _save(self) -> Saved:
        return Saved(self.cfg, {"model": self.model.to_bytes(), "words": self._edits.to_bytes()})

    def _load(self, saved: Saved, place: Callable[[str], str]) -> None:
        cfg, model, edits = read_state(saved, State(self.cfg, self.model, self._edits), place)
        for label in cfg["labels"]:
            self._keep_string(label)
        with _EDITING:
            if model is not self.model:
                adopt_weights(self.model, model)
            self.cfg, self._edits = cfg, edits
        self.augmenter.reset()

    def _get_recognizer(self) -> Recognizer:
        self._check_initialized()
        temperature, ceiling = self.cfg["temperature"], self.cfg.get("ceiling", 1.0)
        uses_int8 = self.cfg.get("int8", True) if self.int8 is None else self.int8
        run = self._engine(self.model) if uses_int8 else None
        return Recognizer(self.model, self.labels, temperature, self._edits, ceiling, run)

    def _get_reader(self) -> DocumentReader:
        usual = self.cfg.get("documents", True)
        consistent, unwrap = (usual if on is None else on for on in (self.consistent, self.unwrap))
        return DocumentReader(consistent and self.has_lexicon, unwrap)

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
