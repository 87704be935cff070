"""What reading found: formats, counts, and all that was repaired or left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

from ..types import Mention

_SHOWN = 10


class Finding(Enum):
    """A kind of finding, with what is done about it. `strict` refuses those in `PROBLEMS`."""

    BROKEN = "broken spans, left unknown"
    OVERLAP = "spans that cross another, kept out of doc.ents"
    TRIMMED = "spans with whitespace at an edge, trimmed"
    BLANK_SPAN = "spans of whitespace alone, left out"
    DISCONTINUOUS = "discontinuous spans, left unknown"
    MISFIT = "spans whose own text is not at their offsets, left unknown"
    MOVED = "spans whose own text is beside their offsets, moved there"
    ABSENT = "names that are not in their text, which teaches only the names that were found"
    TWO_LABELS = "names with two labels and no offsets, marked with both"
    UNIT = "files that do not show how their offsets count, read as characters"
    BARE = "texts with no entities that may never have been labelled, kept"
    DISPUTED = "spans that the annotations disagree on, left unknown"
    UNLABELLED = "texts with no annotation, left out"
    UNCORRECTED = "files of a model's suggestions in which nothing was corrected, kept"
    UNSPLIT = "files in which each sentence is one token"
    LOOKALIKE = "labels that look like another, kept apart"

    REPEATED = "repeated spans, counted once"
    NESTED = "spans inside another, which the config nested learns; BMES and BIO cannot hold them"
    MERGED = "texts with several annotations, merged"
    RECOUNTED = "texts whose offsets do not count characters, adjusted"
    SUGGESTED = "unconfirmed suggestions, left unknown"
    REJECTED = "rejected or skipped texts, left out"
    EMPTY = "empty texts, left out"
    SKIPPED_LINE = "title and comment lines, passed over"
    SKIPPED_FILE = "other files, passed over"


PROBLEMS = list(Finding)[: list(Finding).index(Finding.REPEATED)]


@dataclass
class Report:
    formats: Counter[str] = field(default_factory=Counter)
    decisions: Counter[str] = field(default_factory=Counter)
    texts: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    spellings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    findings: Counter[Finding] = field(default_factory=Counter)
    examples: dict[Finding, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def problems(self) -> int:
        return sum(self.findings[kind] for kind in PROBLEMS)

    def count(self, mentions: Iterable[Mention]) -> None:
        """Count one text."""
        self.texts += 1
        for mention in mentions:
            self.labels[mention.label] += 1

    def add(self, kind: Finding, message: str) -> None:
        self.findings[kind] += 1
        if self.findings[kind] <= _SHOWN:
            self.examples[kind].append(message)

    def describe_formats(self) -> str:
        names = (name if n == 1 else f"{name}, {n:,} files" for name, n in self.formats.items())
        return "\n  ".join([f"Format: {'; '.join(names)}", *self.decisions])

    def describe_counts(self) -> str:
        texts, entities = self.texts, self.labels.total()
        totals = f"{texts:,} text{'s' * (texts != 1)}, "
        totals += f"{entities:,} {'entity' if entities == 1 else 'entities'}"
        labels = ", ".join(f"{label} {n:,}" for label, n in sorted(self.labels.items()))
        return f"{totals} ({labels})" if labels else totals

    def describe_findings(self) -> str:
        lines = [f"Problems: {self.problems:,}"]
        for kind in filter(self.findings.get, Finding):
            total = self.findings[kind]
            lines.append(f"{'Warning' if kind in PROBLEMS else 'Note'}: {kind.value}: {total:,}")
            lines += [f"  {message}" for message in self.examples[kind]]
            if total > _SHOWN:
                lines.append(f"  and {total - _SHOWN:,} more")
        return "\n".join(lines)

    def __str__(self) -> str:
        return f"{self.describe_formats()}\n{self.describe_counts()}\n{self.describe_findings()}"
