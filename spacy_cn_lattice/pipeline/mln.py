"""The `cn_lattice_mln` component."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path

import srsly
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example

from .. import logic
from ..corpus.examples import get_mentions, get_text
from ..errors import InputError
from ..layers.loading import blaming
from ..lexicon.wordlists import read_entries
from ..logic.evidence import Evidence, Knowledge
from ..logic.ground import Plan, ground
from ..logic.learn import Lesson, learn_weights
from ..logic.rules import Rule, format_rules, parse_rules
from ..logic.solve import solve
from ..textio.files import read_text
from ..types import Mention, ScoredMention
from .docs import find_taken, read_group, read_kb_ids, read_score, register_score, replace_ents
from .gold import read_gold
from .storage import Saved, Stored

DEFAULT_RULES = Path(logic.__file__).with_name("default.rules")
# For an entity from a component that gives no score.
_UNSCORED = 0.8


class MarkovLogic(Stored, Pipe):
    """Chooses the entities that best satisfy weighted rules, from a tagger's candidates."""

    SETTINGS = (*Stored.SETTINGS, "spans_keys")

    def __init__(self, name: str, *, spans_keys: Sequence[str], scorer: Callable | None) -> None:
        self.scorer = scorer
        self.name = name
        self.spans_keys = list(spans_keys)
        self._note_settings()
        self.knowledge = Knowledge()
        self._plans: list[Plan] = []
        self.add_rules(DEFAULT_RULES)
        register_score()

    @property
    def weights(self) -> dict[str, float]:
        """Each rule's weight, by its name. A hard rule's is infinite."""
        return {plan.rule.name: plan.rule.weight for plan in self._plans}

    def set_weights(self, weights: Mapping[str, float]) -> None:
        if unknown := sorted(weights.keys() - self.weights.keys()):
            raise InputError(
                f"There is no rule {unknown[0]!r}. The rules are {list(self.weights)}."
            )
        rules = [plan.rule for plan in self._plans]
        rules = [rule._replace(weight=float(weights.get(rule.name, rule.weight))) for rule in rules]
        self._set_rules(parse_rules(format_rules(rules), "The weights"))

    def add_rules(self, path: str | Path) -> None:
        """Add a file's rules. One with the name of an earlier rule replaces it."""
        rules = parse_rules(read_text(Path(path)), str(path))
        self._set_rules([*(plan.rule for plan in self._plans), *rules])

    def add_names(self, path: str | Path, *, encoding: str = "utf-8") -> None:
        """Take labels, classes, attributes and aliases from a word list or `expand`'s output."""
        self.knowledge = self.knowledge.with_names(read_entries(path, encoding=encoding))

    def count_labels(self, docs: Iterable[Doc]) -> None:
        """Build the table of majority labels, in one pass over Docs that are tagged or gold."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for doc in docs:
            keys = [key for key in self.spans_keys if key in doc.spans]
            evidence, _ = self._read(doc, keys)
            labels, inside = dict(evidence.chosen), evidence.get("inside")
            for span, text in evidence.texts.items():
                if (span,) not in inside:
                    counts[text][labels.get(span, "")] += 1
        table = {text: dict(labels) for text, labels in counts.items()}
        self.knowledge = Knowledge(self.knowledge.names, table)

    def learn(self, examples: Iterable[Example]) -> dict[str, float]:
        """Fit the weights, and return them.

        The earlier components must have run on each `example.predicted`, and not trained on it.
        """
        lessons = []
        for example in examples:
            gold, (evidence, kept) = read_gold(example), self._read(example.predicted)
            network, wanted = ground(self._plans, evidence), set(gold.mentions) - set(kept)
            mentions = [Mention(*span, label) for span, label in network.atoms]
            verdicts = [m in wanted if gold.judges(*m[:2]) else None for m in mentions]
            lessons.append(Lesson(network, verdicts, len(wanted)))
        if not any(any(lesson.is_right) for lesson in lessons):
            raise InputError(
                f"{self.name} found no right candidate to learn from. Give examples with entities, "
                "and run the earlier components on each example.predicted first."
            )
        weights = learn_weights(lessons, list(self.weights.values()))
        self.set_weights(dict(zip(self.weights, weights, strict=True)))
        return self.weights

    def __call__(self, doc: Doc) -> Doc:
        evidence, _ = self._read(doc)
        if not evidence.atoms:
            return doc
        plans = [plan for plan in self._plans if plan.rule.weight]
        network = ground(plans, evidence)
        try:
            world = solve(network, [plan.rule.weight for plan in plans])
        except InputError as error:
            raise InputError(f"{self.name}, at {doc.text[:20]!r}: {error}") from None
        true = {atom for atom, is_true in zip(network.atoms, world, strict=True) if is_true}
        if true != evidence.chosen:
            register_score()
            new = {Mention(*a[0], a[1]): evidence.scores[a] for a in sorted(true - evidence.chosen)}
            kb_ids = read_kb_ids(doc, self.spans_keys)
            added = [ScoredMention(*m, score, kb_ids.get(m, "")) for m, score in new.items()]
            dropped = {Mention(*span, label) for span, label in evidence.chosen - true}
            replace_ents(doc, dropped, added)
        return doc

    def _read(self, doc: Doc, keys: Sequence[str] | None = None) -> tuple[Evidence, list[Mention]]:
        """Return the evidence, and the entities that stay because they are in no span group."""
        keys = self.spans_keys if keys is None else keys
        ents = get_mentions(doc.ents)
        scores: dict[Mention, float] = defaultdict(float)
        for key in keys:
            for mention, score in read_group(doc, key, self.name).items():
                scores[mention] += score / len(keys)
        if not keys:
            found = {mention: read_score(doc, mention) for mention in ents}
            scores = {m: float(s) if isinstance(s, Real) else _UNSCORED for m, s in found.items()}
        kept = [mention for mention in ents if mention not in scores]
        chosen = [mention for mention in ents if mention in scores]
        if len(chosen) < len(scores):
            taken = find_taken(doc, keep_ents=False)
            for start, end, _ in kept:
                taken[start:end] = True
            if taken.any():
                scores = {m: p for m, p in scores.items() if not taken[m.start : m.end].any()}
        text = get_text(doc)
        return Evidence(text, scores, chosen, self.knowledge, has_near_misses=bool(keys)), kept

    def _set_rules(self, rules: Iterable[Rule]) -> None:
        self._plans = [Plan(rule) for rule in {rule.name: rule for rule in rules}.values()]

    def _save(self) -> Saved:
        rules = format_rules(plan.rule for plan in self._plans).encode()
        words = srsly.msgpack_dumps([self.knowledge.names, self.knowledge.counts])
        return Saved({}, {"model": rules, "words": words})

    def _load(self, saved: Saved, place: Callable[[str], str]) -> None:
        rules, knowledge = [plan.rule for plan in self._plans], self.knowledge
        if "model" in saved.parts:
            with blaming(place("model")):
                rules = parse_rules(saved.parts["model"].decode(), "its rules")
        if "words" in saved.parts:
            with blaming(place("words")):
                names, counts = srsly.msgpack_loads(saved.parts["words"])
                knowledge = Knowledge(_check_table(names, str), _check_table(counts, int))
        self._set_rules(rules)
        self.knowledge = knowledge


def _check_table(table: dict, kind: type) -> dict:
    for name, row in table.items():
        types = {(type(name), type(key), type(value)) for key, value in row.items()}
        if types - {(str, str, kind)} or (kind is int and min(row.values()) < 1):
            raise ValueError(f"{name!r} has the entry {row}")
    return table
