"""From first-order rules and one text's evidence to weighted clauses over `label` atoms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from ..errors import InputError
from .evidence import Atom, Evidence
from .rules import HIDDEN, Literal, Rule, Variable

# A rule whose variables nothing relates would be quadratic.
MAX_GROUNDINGS_PER_ATOM = 500
Binding = tuple[tuple, float]


class Clause(NamedTuple):
    """It holds if one of `true` is true or one of `false` is false. Both are atoms' numbers."""

    rule: int
    value: float
    true: tuple[int, ...]
    false: tuple[int, ...]


class Network(NamedTuple):
    atoms: list[Atom]
    clauses: list[Clause]


def _pick(places: Sequence[int]) -> Callable[[tuple], tuple]:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class Plan:
    """A rule's joins, worked out once. A binding is its constants, then the atoms' terms."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        literals = [*rule.body, *(x._replace(is_positive=not x.is_positive) for x in rule.head)]
        joined = [x for x in rule.body if x.is_positive and x.predicate != "differ"]
        self.needs = [literal.predicate for literal in joined]
        self.constants = tuple({t: None for x in literals for t in x.terms if isinstance(t, str)})
        slots: list[Variable | str] = list(self.constants)
        self.joins = []
        for literal in joined:
            bound = [i for i, term in enumerate(literal.terms) if term in slots]
            keys = _pick([slots.index(literal.terms[i]) for i in bound])
            is_doubled = len(set(literal.terms)) < len(literal.terms)
            self.joins.append((literal.predicate, tuple(bound), keys, is_doubled))
            slots += literal.terms

        def compile_terms(literal: Literal) -> Callable[[tuple], tuple]:
            return _pick([slots.index(term) for term in literal.terms])

        # A grounding can be false only where all of `literals` hold.
        tests = [x for x in literals if x not in joined and x.predicate != HIDDEN]
        self.tests = [(x.predicate, compile_terms(x), x.is_positive) for x in tests]
        hidden = [x for x in literals if x.predicate == HIDDEN]
        self.true = [compile_terms(x) for x in hidden if not x.is_positive]
        self.false = [compile_terms(x) for x in hidden if x.is_positive]

    def bind(self, evidence: Evidence) -> list[Binding]:
        if not all(map(evidence.get, self.needs)):
            return []
        bindings: list[Binding] = [(self.constants, 1.0)]
        limit = MAX_GROUNDINGS_PER_ATOM * len(evidence.atoms)
        for predicate, bound, get_key, is_doubled in self.joins:
            if len(bindings) == 1 and not (bound or is_doubled):
                (start, value), atoms = bindings[0], evidence.get(predicate).items()
                bindings = [(start + terms, value * factor) for terms, factor in atoms]
                continue
            index, get_bound = defaultdict(list), _pick(bound)
            for terms, value in evidence.get(predicate).items():
                if not is_doubled or terms[0] == terms[1]:
                    index[get_bound(terms)].append((terms, value))
            matches = [index.get(get_key(terms), ()) for terms, _ in bindings]
            if sum(map(len, matches)) > max(limit, len(evidence.get(predicate))):
                raise InputError(
                    f"The rule `{self.rule.name}` has over {MAX_GROUNDINGS_PER_ATOM} groundings "
                    "for each mention. Put first an atom that relates its spans, such as same_text."
                )
            bindings = [
                (terms + more, value * factor)
                for (terms, value), found in zip(bindings, matches, strict=True)
                for more, factor in found
            ]
        for predicate, get_terms, wanted in self.tests:
            if predicate == "differ":
                bindings = [b for b in bindings if (len(set(get_terms(b[0]))) > 1) == wanted]
            else:
                relation = evidence.get(predicate)
                bindings = [b for b in bindings if (get_terms(b[0]) in relation) == wanted]
        return bindings


def ground(plans: Sequence[Plan], evidence: Evidence) -> Network:
    """A label that a rule argues for becomes possible too, though the tagger did not offer it."""
    found = [plan.bind(evidence) for plan in plans]
    wanted = {
        atom: None
        for plan, bindings in zip(plans, found, strict=True)
        for get_atom in plan.true
        for terms, _ in bindings
        if (atom := get_atom(terms)) not in evidence.atoms
    }
    if wanted:
        evidence.add_atoms(wanted)
        found = [plan.bind(evidence) for plan in plans]
    numbers = {atom: i for i, atom in enumerate(evidence.atoms)}
    clauses = []
    for rule, (plan, bindings) in enumerate(zip(plans, found, strict=True)):
        for terms, value in bindings:
            false = [numbers.get(get_atom(terms)) for get_atom in plan.false] if plan.false else []
            true = [numbers[a] for get_atom in plan.true if (a := get_atom(terms)) in numbers]
            if None not in false:
                clauses.append(Clause(rule, value, tuple(true), tuple(false)))  # type: ignore[arg-type]
    return Network(list(numbers), clauses)
