"""The steps that learn from raw text through a teacher: those of `pretrain` and `distill`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ...corpus import write_corpus
from ...corpus.splits import SPLITS
from ...errors import InputError
from ...pipeline.runner import load_pipeline
from ...recipes.labelling import label_for_student
from ...textio.sentences import SENTENCE
from ...textio.texts import read_texts
from ..app import echo
from .corpora import read_held_out
from .layout import LESSONS, Run
from .variables import Variables, step


@step("pretrain", "config run seed pretrained raw bert")
def pretrain(v: Variables) -> None:
    """Adapt the config's encoder to raw text."""
    from ...layers.features.bert import require_transformers
    from ...layers.pretrained.encoder import read_encoder, write_encoder

    _check_raw(v.raw)
    source, target = v.make_recipe().config["paths"].get("pretrained"), v.paths.encoder
    if not source:
        raise InputError(f"The config {v.config} has no encoder to adapt. Use default or accurate.")
    if Path(source).resolve() == target.resolve():
        raise InputError(f"The new encoder would replace {source}. Name it with --vars.run.")
    require_transformers()
    from ...training.pretraining.adapt import adapt, cut_texts
    from ...training.pretraining.bert import BertReader

    encoder, pieces = read_encoder(source), cut_texts(read_unseen(v.raw))
    write_encoder(adapt(encoder, pieces, BertReader(v.bert), LESSONS, seed=int(v.seed)), target)
    echo(
        f"Wrote {target}. To train from it, run: spacy project run all . --vars.corpus NAME "
        f"--vars.config {v.config} --vars.pretrained {target.as_posix()}"
    )


def read_unseen(raw: str) -> Iterator[str]:
    """Yield raw text, less each sentence that a model of the project may be scored on."""
    held_out = {s.strip() for record in read_held_out() for s in SENTENCE.findall(record.text)}
    n_cut, is_empty = 0, True
    for text in read_texts(raw):
        rest = SENTENCE.sub(lambda found: "" if found[0].strip() in held_out else found[0], text)
        n_cut += rest != text
        is_empty &= not rest.strip()
        yield rest
    if is_empty:
        raise InputError(f"All of {raw} is in the project's dev and test sets. Give other text.")
    if n_cut:
        echo(f"Left out the project's dev and test sentences, from {n_cut:,} texts of {raw}.")


@step("check-teacher", "corpus run teacher raw")
def check_teacher(v: Variables) -> None:
    """Check that there is a teacher, and raw text for it."""
    model = Run(v.corpus, v.teacher).model
    if v.teacher == v.run:
        raise InputError(f"The student would replace {model}. Name it with --vars.run.")
    if not model.is_dir():
        raise InputError(
            f"There is no teacher at {model}. Train one, as with `spacy project run all . "
            f"--vars.corpus {v.corpus} --vars.config bert_softlexicon`, and give its run's "
            "name as --vars.teacher."
        )
    _check_raw(v.raw)


@step("label", "corpus teacher raw")
def label(v: Variables) -> None:
    """Join the gold with raw text that a teacher labels."""
    run, texts = Run(v.corpus, v.teacher), list(read_texts(v.raw))
    gold, *held_out = (list(run.read_split(split)) for split in SPLITS)
    labelled = label_for_student(load_pipeline(run.model), texts, gold, chain(*held_out))
    if not labelled:
        raise InputError(f"Every line of {v.raw} is in the corpus already. Give other text.")
    write_corpus(gold + labelled, run.distilled)
    echo(
        f"Wrote {run.distilled}: {len(gold):,} gold texts, and {len(labelled):,} that {v.teacher} "
        f"labelled. {len(texts) - len(labelled):,} were repeats or in the corpus."
    )


def _check_raw(raw: str) -> None:
    if not raw or not Path(raw).exists():
        raise InputError(f"--vars.raw is {raw!r}. Give a file or folder with a text on each line.")
