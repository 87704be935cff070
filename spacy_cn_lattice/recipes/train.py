"""Training a calibrated pipeline."""

import time
import warnings
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.training.initialize import init_nlp
from thinc.api import require_gpu
from tqdm import tqdm

from ..corpus import AnyCorpus, read_corpus, write_corpus
from ..corpus.reading import read_records
from ..corpus.splits import split_off
from ..errors import InputError, NoLabelsError
from ..evaluation.kept import excuse_kept
from ..layers.architectures import choose_encoder
from ..layers.pretrained.encoder import SHIPPED, find_encoder
from ..lexicon.vectors import check_vectors_source
from ..pipeline.gold import flatten
from ..pipeline.ner import LatticeRecognizer
from ..pipeline.ready import find_ready
from ..textio.texts import Texts
from ..training.calibrate import MIN_MENTIONS
from ..types import Record
from .base import load_base
from .config import explain_config_errors, find_config, load_config
from .loop import BEST, LAST, make_bar, run_steps
from .rehearsal import Rehearsal
from .threshold import can_fit, fit_threshold

# The key in a pipeline's meta for the marks of the texts that it learnt from when there were too
# few to split. Going on from it with a larger corpus must not hold those out.
_LEARNT = "unsplit_texts"


def train(
    corpus: AnyCorpus,
    *,
    dev: AnyCorpus | None = None,
    config: str | Path = "default",
    base: str | Path | Language | None = None,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
    drop: str | Iterable[str] = (),
    rehearse: Texts | None = None,
    gpu_id: int = -1,
) -> Language:
    """Return the checkpoint that is best on `dev`, with its scores and threshold fitted there.

    dev: with none, a part of the corpus is held out, if that is large enough.
    config: the name of an included config, or a file.
    base: a trained pipeline to go on from. It keeps its labels, except those in `drop`, by
        rehearsing them on the texts in `rehearse`, or on made-up ones.
    overrides: changes to the config, such as {"training.max_steps": 500}.
    output: a folder for model-best and model-last. With none, nothing is kept on disk.
    """
    recipe = Recipe(config, base, seed, overrides, drop, rehearse, gpu_id)
    records = read_records(corpus)
    learnt = set(recipe.base.nlp.meta.get(_LEARNT, "").split() if recipe.base else ())
    records, held_out = hold_out(records, learnt) if dev is None else (records, read_records(dev))
    learnt.update(() if held_out else map(_mark, records))
    meta = {_LEARNT: " ".join(sorted(learnt))} if learnt else {}
    with TemporaryDirectory() as scratch:
        paths = write_splits(Path(scratch), records, held_out)
        nlp = recipe.train(*paths, Path(output or scratch), meta=meta)
    nlp._path = Path(output, BEST) if output else None  # type: ignore[assignment]
    return nlp


def hold_out(
    records: list[Record], learnt: Container[str] = ()
) -> tuple[list[Record], list[Record]]:
    """Split off a dev set, unless it would have too few entities to choose or calibrate by."""
    if len({record.text.strip() for record in records}) > 1:
        splits = split_off(
            records, ["dev"], {r.text: "train" for r in records if _mark(r) in learnt}
        )
        if sum(len(record.spans) for record in splits["dev"]) >= MIN_MENTIONS:
            return splits["train"], splits["dev"]
    return records, []


def _mark(record: Record) -> str:
    """It is too short to give a text away. Another text that shares it merely stays in train."""
    return f"{zlib.crc32(record.text.strip().encode()) % 2**16:04x}"


def write_splits(folder: Path, train: list[Record], dev: list[Record]) -> tuple[Path, Path | None]:
    """A config's readers take files."""
    write_corpus(train, folder / "train.spacy")
    if dev:
        write_corpus(dev, folder / "dev.spacy")
    return folder / "train.spacy", folder / "dev.spacy" if dev else None


class Recipe:
    """A way of training. Making one checks its arguments, which are those of `train`."""

    def __init__(
        self,
        config: str | Path = "default",
        base: str | Path | Language | None = None,
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
        drop: str | Iterable[str] = (),
        rehearse: Texts | None = None,
        gpu_id: int = -1,
    ) -> None:
        self.path, self.seed, self.gpu_id = find_config(config), seed, gpu_id
        if gpu_id >= 0:
            try:
                require_gpu(gpu_id)
            except (ValueError, RuntimeError) as error:
                raise InputError(f"`gpu_id` is {gpu_id}: {error}. Use -1 for the CPU.") from None
        if base is None and (drop or rehearse is not None):
            name = "drop" if drop else "rehearse"
            raise InputError(f"`{name}` is for a base's labels. Give `base` too.")
        self.base = None if base is None else load_base(base, drop)
        self.rehearsal = Rehearsal(rehearse)
        self.config = load_config(self.path, {"system.seed": seed, **(overrides or {})}, self.base)
        settings = spacy.util.dict_to_dot(dict(overrides or {}))
        self.sets_threshold = any(key.endswith(".threshold") for key in settings)
        self.names_encoder = bool(settings.get("paths.pretrained"))
        self.n_steps: int = self.config.interpolate()["training"].get("max_steps", 0)

    def check(self) -> None:
        """Find now what would stop the model from being built."""
        paths = {} if self.base else self.config.get("paths", {})
        if paths.get("pretrained"):
            find_encoder(paths["pretrained"])
        for source in filter(None, map(paths.get, ("vectors", "char_vectors"))):
            check_vectors_source(source)
        with explain_config_errors(self.path):
            if self.base:
                self.base.copy(self.config)
                return
            nlp = spacy.util.load_model_from_config(self.config, auto_fill=True)
        for _, pipe in nlp.pipeline if self.names_encoder else ():
            if isinstance(pipe, LatticeRecognizer):
                choose_encoder(pipe.model, paths["pretrained"], must_fit=True)

    def list_resources(self) -> Iterator[Path]:
        """Yield the files and folders that training reads, besides the config and the corpus."""
        if self.base:
            yield self.base.nlp.path or find_ready(self.base.name)
            if isinstance(self.rehearsal.source, str | Path):
                yield Path(self.rehearsal.source)
            return
        config = self.config.interpolate()
        sections = {name: config.get(name, {}) for name in ("paths", "initialize")}
        for key, value in spacy.util.dict_to_dot(sections).items():
            for name in value if isinstance(value, list) else [value]:
                if not (name and isinstance(name, str)) or name in SHIPPED:
                    continue
                if key.endswith("vectors") and spacy.util.is_package(name):
                    yield spacy.util.get_package_path(name)
                elif Path(name).exists():
                    yield Path(name)

    def train(
        self,
        train: Path,
        dev: Path | None,
        output: Path,
        *,
        unseen: Iterable[Record] = (),
        is_weak: bool = False,
        meta: Mapping[str, Any] | None = None,
        log: IO[str] | None = None,
    ) -> Language:
        """Train on DocBins. The models in `output` are replaced only when all has finished.

        is_weak: the dev set's labels came from a list of names, so no F1 on it means anything.
        """
        started = time.perf_counter()
        output.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=output, prefix=".", suffix=".partial") as partial:
            scratch, records = Path(partial), list(read_corpus(dev)) if dev else []
            with make_bar("Training", self.n_steps) as bar:
                self.fit(train, dev, scratch, bar, unseen=unseen, log=log)
            self.calibrate(nlp := spacy.load(scratch / BEST), records, is_weak=is_weak)
            extra = {"train_seconds": round(time.perf_counter() - started, 1), **(meta or {})}
            if is_weak or not records:
                extra["performance"] = {}
            nlp.meta.update(extra)
            nlp.to_disk(scratch / BEST)
            last: Any = srsly.read_json(scratch / LAST / "meta.json")
            srsly.write_json(scratch / LAST / "meta.json", last | extra)
            moves = [(output / name, scratch / f"earlier-{name}") for name in (LAST, BEST)]
            # A base that is about to be replaced is kept, so that the run can be repeated.
            if self.base and (own := next((p for p, _ in moves if self.base.is_at(p)), None)):
                kept = output / "model-base"
                moves[:0] = [(kept, scratch / "earlier-base"), (own, kept)]
            for source, target in moves + [(scratch / n, output / n) for n in (LAST, BEST)]:
                if source.exists():
                    source.rename(target)
        return nlp

    def fit(
        self,
        train: Path,
        dev: Path | None,
        folder: Path,
        bar: tqdm,
        *,
        labels: set[str] | None = None,
        unseen: Iterable[Record] = (),
        log: IO[str] | None = None,
    ) -> None:
        """Save uncalibrated models. `labels` are the corpus's, if `train` is only a part of it.

        The model is to be tested on `unseen`, so it rehearses on none of those texts.
        """
        if self.names_encoder:
            self.check()
        config, labels = self.config.copy(), labels or set()
        if dev is None:
            DocBin().to_disk(folder / "empty.spacy")
            # Every checkpoint then has the same score, and the last must win.
            config["training"]["patience"] = 0
        config["paths"] |= {"train": str(train), "dev": str(dev or folder / "empty.spacy")}
        try:
            with explain_config_errors(self.path):
                if self.base is None:
                    nlp = init_nlp(config, use_gpu=self.gpu_id)
                else:
                    records = list(read_corpus(train))
                    labels = labels or self.base.find_taught(records)
                    nlp = self.base.start(config, labels)
        except NoLabelsError:
            raise InputError(
                "The training set has no entities, so there is nothing to learn. Check that it "
                "is the labelled export, and see what `cn-lattice convert` says of it."
            ) from None
        if self.base:
            own = set(nlp.pipe_labels[self.base.component])
            # A label that was dropped may have leftover marks.
            dropped = set(self.base.ner.labels) - own
            records = [record.without(dropped) for record in records]
            records = records if self.base.ner.nests else flatten(records, has_base=True)
            if kept := own - labels:
                unseen = chain(unseen, read_corpus(dev) if dev else ())
                records = self.rehearsal.teach(self.base, records, unseen, labels, kept)
            write_corpus(records, path := folder / "lessons.spacy")
            nlp.config["paths"]["train"] = str(path)
        run_steps(nlp, folder, bar, log)

    def calibrate(self, nlp: Language, dev: Sequence[Record], *, is_weak: bool = False) -> None:
        """Fit a trained pipeline's scores to the dev set, and its threshold if that is free."""
        if not dev:
            warnings.warn(
                "There are too few entities to split off a dev set, so the model learnt from every "
                "text. It has no score, and nothing is calibrated. Label more, or give a dev set.",
                stacklevel=4,
            )
            return
        _fit_scores(nlp, examples := excuse_kept(nlp, dev))
        if not (self.sets_threshold or is_weak) and can_fit(nlp):
            fit_threshold(nlp, examples)


def _fit_scores(nlp: Language, examples: Sequence[Example]) -> None:
    for name, component in nlp.pipeline:
        if hasattr(component, "calibrate"):
            if component.calibrate(examples) == component.cfg["ceiling"] == 1:  # type: ignore[attr-defined]
                warnings.warn(
                    f"{name} finds fewer than {MIN_MENTIONS} entities in the dev set, so its "
                    "scores are not calibrated. Label more.",
                    stacklevel=5,
                )
        elif nlp.get_pipe_meta(name).factory == "transformer":
            for _ in component.pipe(example.predicted for example in examples):  # type: ignore[attr-defined]
                pass
