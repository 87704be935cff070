"""Real sentences with an invented name whose last character makes a word with the next one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from spacy_cn_lattice.lexicon.dictionaries import read_dictionary
from spacy_cn_lattice.types import Mention, Record

from .editing import Edit, apply_edits
from .filling import Grammar

_COMMON = 300  # a word's count in jieba's dictionary


def collide(contexts: Sequence[Record], grammar: Grammar, rng: Random) -> Iterator[Record]:
    given = {grammar.fill("{common_given}", rng).text for _ in range(5000)}
    jieba, lasts = read_dictionary("jieba"), defaultdict(list)
    for word, count in zip(jieba.words, jieba.counts, strict=True):
        if len(word) == 2 and count >= _COMMON and word[0] in given:
            lasts[word[1]].append(word[0])
    places: dict[str, list[tuple[Record, Mention]]] = defaultdict(list)
    for record in contexts:
        for mention in record.mentions:
            is_name = mention.label == "PER" and mention.end - mention.start > 1
            if is_name and (following := record.text[mention.end : mention.end + 1]) in lasts:
                places[following].append((record, mention))
    weights = [(len(own) * len(lasts[char])) ** 0.5 for char, own in places.items()]
    while places:
        (following,) = rng.choices(list(places), weights)
        record, (start, end, _) = rng.choice(places[following])
        name = grammar.fill("{surname}({common_given}|{common_given}|{common_given}|)", rng).text
        yield apply_edits(record, [Edit(start, end, name + rng.choice(lasts[following]))])
