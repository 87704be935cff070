"""The `cn_lattice_vote` component."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..errors import InputError, check_share
from ..types import Mention, ScoredMention
from .docs import find_taken, read_group, read_kb_ids, register_score, write_ents

_THRESHOLDS = {"majority": 0.5, "weighted": 0.4}


class Vote(Pipe):
    """Combines span groups into `doc.ents`. A mention's score is its share of the vote."""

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
        self.threshold = _THRESHOLDS[method] if threshold is None else threshold
        self.overwrite = overwrite
        register_score()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spans_keys" and (not value or len(set(value)) < len(value)):
            raise InputError(
                f"{self.name} needs spans_keys, the names of the span groups that vote, each once. "
                f"It was given {value}."
            )
        if name == "method" and value not in _THRESHOLDS:
            raise InputError(f'method must be "majority" or "weighted", not {value!r}.')
        if name == "threshold":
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
