"""Adapting a config's encoder to raw text, for `--vars.pretrained`."""

from collections.abc import Callable
from pathlib import Path

from ..bulk.reading import read_texts
from ..errors import InputError
from ..layers.features.bert import require_transformers
from ..layers.pretrained.encoder import read_encoder, write_encoder
from .layout import LESSONS, Run
from .train import load_config


def pretrain(
    run: Run,
    config: str,
    raw: str,
    pretrained: str,
    bert: str,
    seed: int,
    echo: Callable[[str], None],
) -> None:
    if not raw or not Path(raw).exists():
        raise InputError(f"--vars.raw is {raw!r}. Give a file or folder with a text on each line.")
    source = load_config(run, config, seed, None, "", pretrained)["paths"].get("pretrained")
    if not source:
        raise InputError(f"The config {config} has no encoder to adapt. Use default or accurate.")
    if Path(source).resolve() == run.encoder.resolve():
        raise InputError(f"The new encoder would replace {source}. Name it with --vars.run.")
    require_transformers()
    from ..training.pretraining.adapt import adapt, cut_texts
    from ..training.pretraining.bert import BertReader

    encoder, pieces = read_encoder(source), cut_texts(read_texts(raw))
    write_encoder(
        adapt(encoder, pieces, BertReader(bert), LESSONS, seed=seed, echo=echo), run.encoder
    )
    echo(
        f"Wrote {run.encoder}. To train from it, run: spacy project run all . --vars.corpus NAME "
        f"--vars.config {config} --vars.pretrained {run.encoder.as_posix()}"
    )
