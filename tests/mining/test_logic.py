"""The rule language, grounding and inference, with no pipeline."""

import random
from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.logic.evidence import Evidence, Knowledge
from spacy_cn_lattice.logic.ground import Clause, Network, Plan, ground
from spacy_cn_lattice.logic.rules import HARD, Variable, format_rules, parse_rules
from spacy_cn_lattice.logic.solve import solve
from spacy_cn_lattice.pipeline.mln import DEFAULT_RULES
from spacy_cn_lattice.types import Mention

RULES = parse_rules(DEFAULT_RULES.read_text("utf-8"), "default")
ATOMS = st.lists(st.integers(0, 5), max_size=2).map(tuple)
WEIGHTS = [HARD, 0.0, 0.7, -1.3, 2.1]


def weigh(network, weights, world):
    """Return minus the weight of the false clauses."""
    broken = [
        HARD if weights[c.rule] == HARD else weights[c.rule] * c.value
        for c in network.clauses
        if not any(world[i] for i in c.true) and all(world[i] for i in c.false)
    ]
    return -sum(broken)


@pytest.mark.parametrize("max_neighbours", [-1, 15], ids=["integer program", "elimination"])
@given(st.lists(st.builds(Clause, st.integers(0, 4), st.sampled_from([-1, 0.5, 1]), ATOMS, ATOMS)))
def test_map_equals_enumeration(max_neighbours, clauses):
    network = Network([((i, i + 1), "A") for i in range(6)], clauses)
    best = max(weigh(network, WEIGHTS, world) for world in product([False, True], repeat=6))
    with patch("spacy_cn_lattice.logic.solve._MAX_NEIGHBOURS", max_neighbours):
        if best == -HARD:
            with pytest.raises(InputError, match="contradict"):
                solve(network, WEIGHTS)
        else:
            assert weigh(network, WEIGHTS, solve(network, WEIGHTS)) == pytest.approx(best)


def weigh_by_definition(evidence, world):
    """Put every span and label in for each rule's variables."""
    true = {atom for atom, is_true in zip(evidence.atoms, world, strict=True) if is_true}

    def get_value(literal, binding):
        terms = tuple(binding[t] if isinstance(t, Variable) else t for t in literal.terms)
        if literal.predicate in ("label", "differ"):
            value = terms in true if literal.predicate == "label" else terms[0] != terms[1]
        else:
            value = evidence.get(literal.predicate).get(terms, 0)
        return value if literal.is_positive else not value

    total = 0.0
    for rule in RULES[:7]:
        variables = sorted({v for x in rule.body for v in x.terms if isinstance(v, Variable)})
        domains = [list(evidence.texts) if v.name in "ab" else "AB" for v in variables]
        for values in product(*domains):
            binding, weight = dict(zip(variables, values, strict=True)), 1.0
            for literal in rule.body:
                weight *= get_value(literal, binding)
            if weight and not any(get_value(literal, binding) for literal in rule.head):
                total -= rule.weight * weight
    return total


@given(
    st.dictionaries(
        st.tuples(st.sampled_from([(0, 2), (1, 2), (3, 5)]), st.sampled_from("AB")),
        st.sampled_from([0.1, 0.4, 0.6, 0.95]),
        max_size=4,
    )
)
def test_the_default_rules_choose_the_best_world_by_their_definition(scores):
    mentions = {Mention(*span, label): p for (span, label), p in scores.items()}
    evidence = Evidence("香梨、香梨", mentions, [], Knowledge(), has_near_misses=True)
    network = ground([Plan(rule) for rule in RULES], evidence)
    found = solve(network, [rule.weight for rule in RULES])
    worlds = product([False, True], repeat=len(found))
    best = max(weigh_by_definition(evidence, world) for world in worlds)
    assert weigh_by_definition(evidence, found) == pytest.approx(best)


def test_rules_are_read_as_they_were_written():
    text = '-1e-05 text(a, "#&|=>") => label(a, "ORG") | label(a, "LOC")  # why\n'
    rules = RULES + parse_rules(text, "mine")
    assert rules[-1].body[0].terms[1] == "#&|=>"
    assert parse_rules(format_rules(rules), "again") == rules


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('1 label(a, "A")', "expected a weight"),
        ('much text(a, t) => label(a, "A")', "should be a number"),
        ('1 txet(a, t) => label(a, "A")', "Try text"),
        ('1 text(a) => label(a, "A")', "takes 2 arguments"),
        ("1 text(a, t) => label(a, ORG)", 'Write "ORG"'),
        ('1 text(a, t) => label(b, "A")', "b must also be"),
        ('1 text(a, t) => label(t, "A")', "both for a span and for text"),
        ("1 text(a, t) => inside(a)", "could change nothing"),
        ('1 text(a, t), inside(a) => label(a, "A")', "not an atom"),
    ],
)
def test_a_bad_rule_gets_its_line_and_cause(rule, cause):
    with pytest.raises(InputError, match=f"mine.rules, line 3: .*{cause}"):
        parse_rules(f"# A comment\n\n{rule}", "mine.rules")


@pytest.mark.parametrize("first", [0.3, 0.999])
def test_a_long_chain_of_doubtful_repeats_needs_no_integer_program(first, monkeypatch):
    rng, n = random.Random(0), 400
    scores = {
        Mention(6 * i, 6 * i + length, label): rng.uniform(0.2, 0.45)
        for i in range(n)
        for length, label in ((4, "A"), (4, "B"), (4, "C"), (2, "A"))
    } | {Mention(0, 4, "A"): first}
    chosen = [mention for mention, score in scores.items() if score > 0.5]
    evidence = Evidence("青禾脆梨好。" * n, scores, chosen, Knowledge(), has_near_misses=True)
    network = ground([Plan(rule) for rule in RULES], evidence)
    monkeypatch.delattr("spacy_cn_lattice.logic.solve._run_solver")
    world = solve(network, [rule.weight for rule in RULES])
    found = [label for (_, label), is_true in zip(network.atoms, world, strict=True) if is_true]
    assert found == ["A"] * n * len(chosen)
