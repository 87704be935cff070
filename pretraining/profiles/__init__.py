"""Generated training text for `personal`: invented details, and numbers that only look like them.

The frames and word lists are in grammar/, in the notation of `forms.filling`.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

from forms.noise import add_noise

from spacy_cn_lattice.types import Record

from .layouts import make_form
from .pieces import join, splice
from .rules import read_rules

LABELS = ("PER", "ADDRESS", "PHONE", "EMAIL", "URL", "ID", "BANK_CARD", "PLATE")

# Real sentences have only their names labelled, so one that may hold another detail is not used.
_DETAIL = re.compile(
    r"\d{7}|\d{3}[- ]\d{3}|[a-z\d]@|://|www\.|\.(?:com|cn|net|org|gov)|[A-Z]·?[A-Z\d]{2}\d{3}"
    r"|地址|小区|大厦|胡同|[路街道巷弄里村段].{0,5}[号號]|\d(?:号楼|栋|幢|单元|室)"
    r"|[镇鎮乡鄉].{1,5}村|[区區县縣市].{1,7}[路街]"
)
_SHARES = {"frame": 48, "near_miss": 14, "form": 14, "splice": 11, "context": 13}
_SHARE_NOISY = 0.12


def make_records(
    contexts: Sequence[Record], divisions: Sequence[str], rng: Random
) -> Iterator[Record]:
    """Yield texts without end.

    `contexts` are real sentences with only PER marked. Each of `divisions` is a chain from a
    province to a town, such as 湖南省长沙市雨花区井湾子街道.
    """
    grammar = read_rules(divisions)
    contexts = [context for context in contexts if not _DETAIL.search(context.text)]
    if not contexts:
        raise ValueError("`contexts` needs a sentence that has no address, link or long number")

    def make_piece() -> Record:
        (kind,) = rng.choices(list(_SHARES), list(_SHARES.values()))
        if kind == "form":
            return make_form(grammar, rng)
        if kind == "splice":
            return splice(rng.choice(contexts), grammar.fill("{clause}", rng), rng)
        if kind == "context":
            return rng.choice(contexts)
        return grammar.fill(f"{{opening}}{{{kind}}}{{closing}}", rng)

    while True:
        parts = [make_piece()]
        while rng.random() < 0.3:
            parts += [grammar.fill("{gap}", rng), make_piece()]
        record = _keep_details(join(parts))
        yield add_noise(record, rng) if rng.random() < _SHARE_NOISY else record


def _keep_details(record: Record) -> Record:
    """Drop the other labels of shared rules, and make each DOUBT an unknown range."""
    doubts = [(start, end) for start, end, label in record.mentions if label == "DOUBT"]
    mentions = [mention for mention in record.mentions if mention.label in LABELS]
    return Record(record.text, mentions, sorted(record.unknown + doubts))
