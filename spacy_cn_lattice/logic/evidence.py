"""The evidence predicates, each giving its true atoms in a text, and what they know beyond it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from ..lexicon.wordlists import Entry
from ..types import Mention

Span = tuple[int, int]
Atom = tuple[Span, str]
Relation = Mapping[tuple, float]

_ALIAS_CUE = re.compile(
    "[”」]?[，,（(]?(?:以下简称|简称|又名|又称|又叫|也叫|别名|俗称)[为：:]?[“「]?"
)
SEPARATORS = ("、", "和", "与", "及", "以及", "或", "或者", "/")
_SEPARATOR = re.compile("|".join(sorted(SEPARATORS, key=len, reverse=True)))
_LEAST, _MAX_CLASS_LENGTH = 0.005, 4


@dataclass(frozen=True)
class Knowledge:
    """What is known of names from word lists, and from a pass over a corpus."""

    # Each listed name's `label`, `class`, `aliases` and attributes.
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    # How often each string took each label; "" counts the times that it was passed over.
    counts: dict[str, dict[str, int]] = field(default_factory=dict)

    def with_names(self, entries: Iterable[Entry]) -> "Knowledge":
        names = dict(self.names)
        for entry in entries:
            given = dict(entry.details, label=entry.label, aliases="|".join(entry.aliases))
            names[entry.word] = names.get(entry.word, {}) | {k: v for k, v in given.items() if v}
        return Knowledge(names, self.counts)

    @cached_property
    def owners(self) -> dict[str, str]:
        """The name that each alias stands for."""
        pairs = ((name, fields.get("aliases", "")) for name, fields in self.names.items())
        return {alias: name for name, aliases in pairs for alias in aliases.split("|") if alias}

    def look_up(self, text: str) -> dict[str, str]:
        return self.names.get(text) or self.names.get(self.owners.get(text, ""), {})

    def list_attributes(self, text: str) -> list[str]:
        others = ("label", "class", "aliases", "subtitle", "id")
        return [key for key in self.look_up(text) if key not in others]

    @cached_property
    def class_labels(self) -> dict[tuple[str, str], float]:
        return self._get_shares((f["class"], n) for n, f in self.names.items() if "class" in f)

    @cached_property
    def classes(self) -> set[str]:
        return {name for name, _ in self.class_labels}

    @cached_property
    def attribute_labels(self) -> dict[tuple[str, str], float]:
        return self._get_shares((key, n) for n in self.names for key in self.list_attributes(n))

    def _get_shares(self, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], float]:
        """From (key, name) pairs, return each label's share of a key's labelled names."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for key, name in pairs:
            if label := self.names[name].get("label"):
                counts[key][label] += 1
        return {(key, l): n / c.total() for key, c in counts.items() for l, n in c.items()}  # noqa: E741


class Evidence:
    def __init__(
        self,
        text: str,
        scores: Mapping[Mention, float],
        chosen: Collection[Mention],
        knowledge: Knowledge,
        *,
        has_near_misses: bool,
    ) -> None:
        """`chosen` are the candidates that the tagger made entities."""
        self.text, self.knowledge, self.has_near_misses = text, knowledge, has_near_misses
        self.scores = {((start, end), label): p for (start, end, label), p in scores.items()}
        self.chosen = {((start, end), label) for start, end, label in chosen}
        self.texts = {span: text[span[0] : span[1]] for span, _ in sorted(self.scores)}
        self._has_repeats = len(set(self.texts.values())) < len(self.texts)
        # The atoms that may be true. Grounding adds those that a rule argues for.
        self.atoms: dict[Atom, float] = dict.fromkeys(self.scores, 1.0)
        self._relations: dict[str, Relation] = {}

    def get(self, predicate: str) -> Relation:
        if predicate not in self._relations:
            self._relations[predicate] = PREDICATES[predicate][1](self)
        return self._relations[predicate]

    def add_atoms(self, atoms: Iterable[Atom]) -> None:
        """With no near misses to go by, a new label gets a share of the doubt about the old."""
        known = {} if self.has_near_misses else {span: p for (span, _), p in self.scores.items()}
        for atom in atoms:
            score = known.get(atom[0], 0.0)
            self.scores[atom], self.atoms[atom] = max(_LEAST, score * (1 - score)), 1.0
        self._relations.pop("log_odds", None)

    def _get_log_odds(self) -> Relation:
        """A chosen mention has at least even odds, so that only a rule can remove it."""
        odds = {}
        for atom, score in self.scores.items():
            least = 0.51 if atom in self.chosen else _LEAST
            score = min(max(score, least), 0.9999)
            odds[atom] = math.log(score / (1 - score))
        return odds

    def _find_overlaps(self) -> Relation:
        pairs: dict[tuple, float] = {}
        reaching: list[Span] = []
        for span in self.texts:
            if reaching := [other for other in reaching if other[1] > span[0]]:
                pairs |= {key: 1.0 for other in reaching for key in ((other, span), (span, other))}
            reaching.append(span)
        return pairs

    def _find_inside(self) -> Relation:
        likely = self.chosen or [atom for atom, score in self.scores.items() if score > 0.5]
        taken = {span for span, _ in likely}
        return {
            (a,): 1.0
            for a, b in self.get("overlap")
            if b in taken and b[0] <= a[0] and a[1] <= b[1]
        }

    def _find_surer_uses(self) -> Relation:
        if not self._has_repeats:
            return {}
        best: dict[tuple[str, str], float] = defaultdict(float)
        for span, label in self.chosen:
            key = self.texts[span], label
            best[key] = max(best[key], self.scores[span, label])
        return {
            (span, label): surest
            for (span, label), score in self.scores.items()
            if (surest := best.get((self.texts[span], label), 0.0)) > score
        }

    def _link_repeats(self, get_key: Callable[[str], str]) -> list[tuple[Span, Span]]:
        """Link each span to the next of its kind only, which keeps the network linear."""
        groups, inside = defaultdict(list), self.get("inside")
        for span, text in self.texts.items():
            if (span,) not in inside:
                groups[get_key(text)].append(span)
        return [pair for spans in groups.values() if len(spans) > 1 for pair in pairwise(spans)]

    def _link_across(self, gap: re.Pattern) -> list[tuple[Span, Span]]:
        jumps = {a: match.end() for a in self.texts if (match := gap.match(self.text, a[1]))}
        starting = defaultdict(list)
        for span in self.texts if jumps else ():
            starting[span[0]].append(span)
        return [(span, other) for span, start in jumps.items() for other in starting[start]]

    def _find_aliases(self) -> Relation:
        pairs = self._link_across(_ALIAS_CUE)
        if owners := self.knowledge.owners:
            linked = self._link_repeats(lambda text: owners.get(text, text))
            pairs += [(a, b) for a, b in linked if self.texts[a] != self.texts[b]]
        return _both_ways(pairs)

    def _describe(self, get_values: Callable[[str], Iterable[str | None]]) -> Relation:
        """Relate each span to what the word lists say of its text."""
        if not self.knowledge.names:
            return {}
        return {(span, v): 1.0 for span, text in self.texts.items() for v in get_values(text) if v}

    def _get_classes(self, text: str) -> list[str]:
        if listed := self.knowledge.look_up(text).get("class"):
            return [listed]
        endings = (text[-n:] for n in range(_MAX_CLASS_LENGTH, 0, -1) if n < len(text))
        return [ending for ending in endings if ending in self.knowledge.classes][:1]

    def _compare_counts(self, *, majority: bool) -> Relation:
        atoms = {}
        for span, text in self.texts.items() if self.knowledge.counts else ():
            if counts := self.knowledge.counts.get(text):
                total = sum(counts.values())
                label = max(counts, key=counts.__getitem__)
                if 2 * counts[label] > total and bool(label) == majority:
                    atoms[(span, label) if majority else (span,)] = counts[label] / (total + 1)
        return atoms

    def _relate(self, get_text: Callable[[int, int], str]) -> Relation:
        return {(span, get_text(*span)): 1.0 for span in self.texts}


def _both_ways(pairs: Iterable[tuple[Span, Span]]) -> Relation:
    return {key: 1.0 for a, b in pairs for key in ((a, b), (b, a))}


# Each predicate's arguments, `s` for a span and `t` for text, and how to find its atoms.
PREDICATES: dict[str, tuple[str, Callable[[Evidence], Relation]]] = {
    "label": ("st", lambda e: e.atoms),
    "candidate": ("st", lambda e: e.atoms),
    "log_odds": ("st", Evidence._get_log_odds),
    "chosen": ("st", lambda e: dict.fromkeys(sorted(e.chosen), 1.0)),
    "chosen_elsewhere": ("st", Evidence._find_surer_uses),
    "overlap": ("ss", Evidence._find_overlaps),
    "inside": ("s", Evidence._find_inside),
    "same_text": ("ss", lambda e: _both_ways(e._link_repeats(str) if e._has_repeats else ())),
    "alias": ("ss", Evidence._find_aliases),
    "in_list": ("ss", lambda e: _both_ways(e._link_across(_SEPARATOR))),
    "listed": ("st", lambda e: e._describe(lambda text: [e.knowledge.look_up(text).get("label")])),
    "class": ("st", lambda e: e._describe(e._get_classes)),
    "attribute": ("st", lambda e: e._describe(e.knowledge.list_attributes)),
    "class_label": ("tt", lambda e: e.knowledge.class_labels),
    "attribute_label": ("tt", lambda e: e.knowledge.attribute_labels),
    "majority": ("st", lambda e: e._compare_counts(majority=True)),
    "minority": ("s", lambda e: e._compare_counts(majority=False)),
    "text": ("st", lambda e: e._relate(lambda start, end: e.text[start:end])),
    "first_char": ("st", lambda e: e._relate(lambda start, _: e.text[start])),
    "last_char": ("st", lambda e: e._relate(lambda _, end: e.text[end - 1])),
    "char_before": ("st", lambda e: e._relate(lambda start, _: e.text[max(start - 1, 0) : start])),
    "char_after": ("st", lambda e: e._relate(lambda _, end: e.text[end : end + 1])),
}
# `differ` is a test between two texts, with too many true atoms to list.
SIGNATURES = {name: kinds for name, (kinds, _) in PREDICATES.items()} | {"differ": "tt"}
