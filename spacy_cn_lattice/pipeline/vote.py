"""The `cn_lattice_vote` component."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..errors import InputError, check_share
from ..types import Mention, ScoredMention
from .docs import find_taken, read_group, read_kb_ids, register_score, write_ents
from .storage import Saved, Stored

_THRESHOLDS = {"majority": 0.5, "weighted": 0.4}


class Vote(Stored, Pipe):
    """Combines span groups into `doc.ents`. A mention's score is its share of the vote."""

    SETTINGS = (*Stored.SETTINGS, "spans_keys", "method", "threshold", "overwrite")

    def __init__(
        self,
        name: str,
        *,
        spans_keys: Sequence[str],
        method: str,
        threshold: float | None,
        overwrite: bool,
        scorer: Callable | None,
    ) -> None:
        self.scorer = scorer
        self.name = name
        self.spans_keys = list(spans_keys)
        self.method = method
        self.threshold = threshold
        self.overwrite = overwrite
        self._note_settings()
        register_score()

    @property
    def threshold(self) -> float:
        return _THRESHOLDS[self.method] if self._threshold is None else self._threshold

    @threshold.setter
    def threshold(self, value: float | None) -> None:
        self._threshold = value

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spans_keys" and (not value or len(set(value)) < len(value)):
            raise InputError(
                f"{self.name} needs spans_keys, the names of the span groups that vote, each once. "
                f"It was given {value}."
            )
        if name == "method" and value not in _THRESHOLDS:
            raise InputError(f'method must be "majority" or "weighted", not {value!r}.')
        if name == "threshold" and value is not None:
            check_share("threshold is a share of the vote, and", value)
        super().__setattr__(name, value)

    def __call__(self, doc: Doc) -> Doc:
        ballots = [read_group(doc, key, self.name) for key in self.spans_keys]
        taken = find_taken(doc, keep_ents=not self.overwrite)
        winners, kb_ids = [], read_kb_ids(doc, self.spans_keys)
        for mention in self._rank(ballots):
            start, end, _, share, _ = mention
            if share >= self.threshold and not taken[start:end].any():
                taken[start:end] = True
                winners.append(mention._replace(kb_id=kb_ids.get(mention.mention, "")))
        register_score()
        write_ents(doc, winners, overwrite=self.overwrite)
        return doc

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """A vote has only its settings to save, and one that format 2 saved has no folder."""
        return super().from_disk(path, exclude=exclude) if Path(path).exists() else self

    def _save(self) -> Saved:
        return Saved({}, {})

    def _load(self, saved: Saved, place: Callable[[str], str]) -> None:
        pass

    def _rank(self, ballots: Sequence[dict[Mention, float]]) -> list[ScoredMention]:
        """Ties go to the higher scores, the earlier group, the longer mention, the earlier one."""
        votes: dict[Mention, dict[int, float]] = defaultdict(dict)
        for voter, ballot in enumerate(ballots):
            for mention, score in ballot.items():
                votes[mention][voter] = score
        ranked = []
        for (start, end, label), scores in votes.items():
            total = sum(scores.values())
            share = (len(scores) if self.method == "majority" else total) / len(ballots)
            key = (-share, -total, min(scores), start - end)
            ranked.append((key, ScoredMention(start, end, label, share)))
        return [mention for _, mention in sorted(ranked)]
