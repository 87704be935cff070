"""The labelled sets, each with fewer labels than the thirty kinds, and their completion."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from schemes import BODIES, NAMES, NUMERIC, PLACES, PRODUCTS, THIRTY, WORKS, Scheme, same
from spacy.language import Language
from texts import FINE, read_labelled, read_open_gold, read_public

from spacy_cn_lattice.crf.scheme import make_tags
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.types import Mention, Record

NER = "cn_lattice_ner"
# What the guideline marks whole, where a set with fewer labels marks a name inside it.
_OUTER = {"EVENT", "NORP", "LANGUAGE", *PRODUCTS, *WORKS}


class Gold(NamedTuple):
    records: list[Record]
    scheme: Scheme  # the kinds that each of its labels may be; other labels are ignored
    is_full: bool  # whether it marks every mention of those kinds
    weight: float  # how often each sentence is read, beside the other sets'


def read_gold(data: Path) -> dict[str, Gold]:
    names = read_open_gold(data)
    twelve = {**NAMES, **same(*NUMERIC, "TITLE", "EVENT", "DISEASE")}
    twelve |= {"PRODUCT": PRODUCTS, "WORK": WORKS}
    with_apps = NAMES | {"ORG": (*BODIES, "PRODUCT")}
    firms = {"ORG": BODIES, "PARTY": ("PER", *BODIES)}
    things = {
        **dict.fromkeys(["MOVIE", "TV_SERIES", "MUSICAL_WORK", "FILM", "MUSIC"], ("SHOW",)),
        **dict.fromkeys(["BOOK", "BOOK_SERIES", "ARTWORK"], WORKS),
        **dict.fromkeys(["PLACE_OF_WORSHIP", "LANDMARK", "SIGHT"], (*PLACES, "ORG")),
        **{"PERSON": ("PER",), "PER": ("PER", "ORG"), "FOOD": ("FOOD",)},
    }
    return {
        "fine": Gold(
            list(read_labelled(data, "fine")), same(*FINE) | {"WORK": ("WORK", "LAW")}, True, 1
        ),
        "twelve": Gold(list(read_labelled(data, "train")), twelve, True, 1),
        "uner": Gold(names["uner_train"], NAMES, True, 1.5),
        "aishell": Gold(names["aishell_dev"] + names["aishell_test"], NAMES, True, 0.3),
        "cmner": Gold(read_public(data, "cmner"), with_apps, False, 0.6),
        "fewfc": Gold(read_public(data, "fewfc"), firms, False, 0.1),
        "finre": Gold(read_public(data, "finre"), firms, False, 0.3),
        "xctranslate": Gold(read_public(data, "xctranslate"), things, False, 0.15),
        "kdconv": Gold(read_public(data, "kdconv"), things, False, 0.1),
    }


def complete(gold: Gold, teacher: Language) -> Iterator[Record]:
    """Have the teacher choose the kind of each mention, and add those that the set leaves out."""
    ner, marked = teacher.get_pipe(NER), {kind for kinds in gold.scheme.values() for kind in kinds}
    guesses = ner.find_mentions(record.text for record in gold.records)
    for record, guessed in zip(gold.records, guesses, strict=True):
        found = [mention.mention for mention in guessed]
        given = [m for m in record.mentions if m.label in gold.scheme]
        outer = [m for m in found if m.label in _OUTER - marked and _holds_more(m, given)]
        mentions, unknown = list(outer), list(record.unknown)
        for mention in given:
            if not _overlaps(mention, [*mentions, *unknown]):
                mentions += _refine(teacher, record.text, mention, gold.scheme, found)
        for mention in found:
            is_wanted = not gold.is_full or mention.label not in marked
            if is_wanted and not _overlaps(mention, [*mentions, *unknown]):
                mentions.append(mention)
        yield Record(record.text, sorted(mentions), unknown)


def _overlaps(mention: Mention, others: Sequence[tuple]) -> bool:
    return any(mention.start < other[1] and other[0] < mention.end for other in others)


def _holds_more(outer: Mention, given: Sequence[Mention]) -> bool:
    inner = [m for m in given if _overlaps(m, [outer])]
    return all(outer.start <= m.start and m.end <= outer.end and m[:2] != outer[:2] for m in inner)


def _refine(
    teacher: Language, text: str, mention: Mention, scheme: Scheme, found: Sequence[Mention]
) -> list[Mention]:
    """Some sets join places in a row, so the teacher may part a place."""
    start, end, kinds = mention.start, mention.end, scheme[mention.label]
    parts = [m for m in found if start <= m.start and m.end <= end and m.label in kinds]
    if sum(m.end - m.start for m in parts) == end - start and (len(parts) == 1 or kinds == PLACES):
        return parts
    if len(kinds) == 1:
        return [Mention(start, end, kinds[0])]
    model, low = teacher.get_pipe(NER).model, max(0, start - 15)
    batch = join_texts([text[low : end + 15]])
    lattice = build_lattice(get_lexicon(model), batch.codes, batch.offsets)
    scores = model.predict(ModelInput(lattice)).scores[start - low : end - low]

    def score(kind: str) -> float:
        rows = np.array([[0, len(scores), THIRTY.index(kind)]])
        return scores[np.arange(len(scores)), make_tags(len(scores), rows, rows[:0, :2])].sum()

    return [Mention(start, end, max(kinds, key=score))]
