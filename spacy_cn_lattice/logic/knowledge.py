"""What is known of names beyond one text: from word lists, and from a pass over a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..lexicon.wordlists import Entry


@dataclass(frozen=True)
class Knowledge:
    # Each listed name's `label`, `class`, `aliases` and attributes.
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    # How often each string took each label; "" counts the times that it was passed over.
    counts: dict[str, dict[str, int]] = field(default_factory=dict)

    def with_names(self, entries: Iterable[Entry]) -> "Knowledge":
        names = dict(self.names)
        for entry in entries:
            given = {
                **dict(entry.details),
                "label": entry.label,
                "aliases": "|".join(entry.aliases),
            }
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
