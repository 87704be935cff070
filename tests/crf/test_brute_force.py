"""Every dynamic program against a list of all the paths."""

import re
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.crf import scheme
from spacy_cn_lattice.crf.chain import Potentials
from spacy_cn_lattice.crf.loss import get_path_loss, get_tag_loss, sum_paths
from spacy_cn_lattice.crf.search import Transitions, search_paths
from spacy_cn_lattice.types import ANY_ROLE, MAY_END, MAY_GO_ON, MAY_START

# Two labels, one in each case. The pattern states the scheme apart from the code under test.
LETTERS = "OBMESbmes"
MENTION = re.compile(r"BM*E|S|bm*e|s")
LEGAL = re.compile(rf"(O|{MENTION.pattern})*")
N_TAGS = len(LETTERS)
PATHS = {
    length: [
        path
        for path in product(range(N_TAGS), repeat=length)
        if LEGAL.fullmatch("".join(LETTERS[tag] for tag in path))
    ]
    for length in range(1, 6)
}


def find_best(scores, transitions, roles, offsets, temperature):
    return search_paths(Potentials(scores, transitions), roles, offsets, temperature, None)[0]


def expect(scores, transitions, mask, offsets):
    return sum_paths(Potentials(scores, transitions), mask, offsets)


def score_plainly(scores, transitions, mask, offsets):
    """Return the probability of every mention, by forward-backward in logarithms."""
    found, moves = {}, transitions[:-1, :-1]
    for first, last in pairwise(offsets):
        own = np.where(mask[first:last], scores[first:last].astype(float), -np.inf)
        left, right = [transitions[-1, :-1]], [transitions[:-1, -1]]
        for before, after in zip(own[:-1], own[:0:-1], strict=True):
            left.append(np.logaddexp.reduce((left[-1] + before)[:, None] + moves, axis=0))
            right.insert(0, np.logaddexp.reduce(moves + right[0] + after, axis=1))
        log_z = np.logaddexp.reduce(left[0] + own[0] + right[0])
        for start, end in combinations(range(last - first + 1), 2):
            places = [3] if end - start == 1 else [0, *[1] * (end - start - 2), 2]
            tags = np.arange(1, len(moves), 4) + np.array(places)[:, None]
            inside = own[np.arange(start, end)[:, None], tags].sum(0)
            inside += moves[tags[:-1], tags[1:]].sum(0)
            shares = np.exp(left[start][tags[0]] + inside + right[end - 1][tags[-1]] - log_z)
            found |= {(first + start, first + end, k): p for k, p in enumerate(shares.tolist())}
    return found


def list_mentions(path):
    spelling = "".join(LETTERS[tag] for tag in path)
    return [(*found.span(), int(found[0].islower())) for found in MENTION.finditer(spelling)]


def make_problem(seed, length, is_masked, scale=2.0):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, scale, (length, N_TAGS))
    transitions = rng.normal(size=(N_TAGS + 1, N_TAGS + 1)) + scheme.transition_penalties(N_TAGS)
    mask = rng.random((length, N_TAGS)) < (0.5 if is_masked else 1.0)
    mask[np.arange(length), PATHS[length][rng.integers(len(PATHS[length]))]] = True
    return scores, transitions, mask, np.array([0, length])


def enumerate_paths(scores, transitions, mask, offsets):
    """Return log Z, and each allowed path's probability."""
    steps = np.arange(len(scores))
    totals = {
        path: scores[steps, path].sum() + transitions[(N_TAGS, *path), (*path, N_TAGS)].sum()
        for path in PATHS[len(scores)]
        if mask[steps, path].all()
    }
    log_z = np.logaddexp.reduce(list(totals.values()))
    return log_z, {path: np.exp(total - log_z) for path, total in totals.items()}


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("length", range(1, 6))
@pytest.mark.parametrize("seed", range(5))
class TestAgainstEnumeration:
    def test_log_z_and_marginals(self, seed, length, is_masked):
        problem = make_problem(seed, length, is_masked)
        log_z, paths = enumerate_paths(*problem)
        marginals, moves = np.zeros((length, N_TAGS)), np.zeros((N_TAGS + 1, N_TAGS + 1))
        for path, probability in paths.items():
            marginals[np.arange(length), path] += probability
            np.add.at(moves, ((N_TAGS, *path), (*path, N_TAGS)), probability)
        found = expect(*problem)
        assert found[0] == pytest.approx(log_z)
        np.testing.assert_allclose(found[1], marginals, atol=1e-12)
        np.testing.assert_allclose(found[2], moves, atol=1e-12)

    @pytest.mark.parametrize("temperature", [1, 2])
    def test_best_mentions_and_their_scores(self, seed, length, is_masked, temperature):
        scores, transitions, _, offsets = make_problem(seed, length, False)
        roles = np.random.default_rng(seed).integers(0 if is_masked else ANY_ROLE, 8, length)
        mask = scheme.mask_from_roles(roles, N_TAGS)
        _, paths = enumerate_paths(scores / temperature, transitions / temperature, mask, offsets)
        rows, found = find_best(scores, transitions, roles, offsets, temperature)
        expected = list_mentions(max(paths, key=paths.get))
        assert list(map(tuple, rows)) == expected
        sums = [sum(p for path, p in paths.items() if m in list_mentions(path)) for m in expected]
        assert found == pytest.approx(sums, abs=1e-6)

    @pytest.mark.parametrize("temperature", [1, 2])
    def test_mention_scores_and_candidates(self, seed, length, is_masked, temperature):
        scores, transitions, _, offsets = make_problem(seed, length, False)
        roles = np.random.default_rng(seed).integers(0 if is_masked else ANY_ROLE, 8, length)
        mask, expected = scheme.mask_from_roles(roles, N_TAGS), Counter()
        _, paths = enumerate_paths(scores / temperature, transitions / temperature, mask, offsets)
        for path, probability in paths.items():
            expected.update(dict.fromkeys(list_mentions(path), probability))
        _, found = search_paths(Potentials(scores, transitions), roles, offsets, temperature, 0.01)
        likely = sorted(mention for mention, score in expected.items() if score >= 0.01)
        assert list(map(tuple, found.rows)) == likely
        assert found.scores == pytest.approx([expected[mention] for mention in likely], abs=1e-6)


@pytest.mark.parametrize("path", PATHS[3])
def test_tags_and_mentions_convert_both_ways(path):
    scores, roles = np.eye(N_TAGS)[list(path)], np.full(3, ANY_ROLE)
    mentions, _ = find_best(scores, np.zeros((N_TAGS + 1,) * 2), roles, np.array([0, 3]), 1.0)
    assert list(map(tuple, mentions)) == list_mentions(path)
    assert tuple(scheme.make_tags(len(path), mentions, np.zeros((0, 2), int))) == path


@given(st.lists(st.integers(1, 5), min_size=1, max_size=5))
def test_a_batch_equals_its_sequences(lengths):
    problems = [make_problem(seed, length, True) for seed, length in enumerate(lengths)]
    transitions = problems[0][1]
    singles = [(scores, transitions, mask, offsets) for scores, _, mask, offsets in problems]
    scores, mask = (np.concatenate([single[i] for single in singles]) for i in (0, 2))
    batch = (scores, transitions, mask, np.cumsum([0, *lengths]))
    log_z, tags, moves = zip(*(expect(*single) for single in singles), strict=True)
    together = expect(*batch)
    assert together[0] == pytest.approx(sum(log_z))
    np.testing.assert_array_equal(together[1], np.concatenate(tags))
    np.testing.assert_allclose(together[2], sum(moves), atol=1e-12)


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=5),
    st.sampled_from([0, 3, 15, 16, 40]),
    st.sampled_from([0.5, 4.0, 30.0]),
)
def test_best_mentions_of_any_batch_and_any_number_of_labels(lengths, n_labels, scale):
    rng, n_tags = np.random.default_rng(lengths), scheme.count_tags(n_labels)
    scores = rng.normal(0, scale, (sum(lengths), n_tags)).astype(np.float32)
    transitions = rng.normal(size=(n_tags + 1, n_tags + 1)) + scheme.transition_penalties(n_tags)
    roles, offsets = np.minimum(rng.integers(0, 30, len(scores)), 7), np.cumsum([0, *lengths])
    (rows, found), likely = search_paths(Potentials(scores, transitions), roles, offsets, 1.0, 0.01)
    plain = score_plainly(scores, transitions, scheme.mask_from_roles(roles, n_tags), offsets)
    assert found == pytest.approx([plain[tuple(row)] for row in rows], abs=1e-9)
    expected = {mention: score for mention, score in sorted(plain.items()) if score >= 0.01}
    assert list(map(tuple, likely.rows)) == list(expected)
    assert likely.scores == pytest.approx(list(expected.values()), abs=1e-9)
    assert {m for m, score in expected.items() if score > 0.99} <= {*map(tuple, rows)}
    apart = [
        find_best(scores[a:b], transitions, roles[a:b], np.array([0, b - a]), 1.0).scores
        for a, b in pairwise(offsets)
    ]
    np.testing.assert_array_equal(found, np.concatenate(apart))


@pytest.mark.parametrize("n_labels", [1, 30])
@pytest.mark.parametrize(("spread", "temperature"), [(0.3, 1.0), (0.3, 2.0), (5.0, 0.1)])
def test_the_screen_keeps_the_best_path_and_nearly_its_scores(n_labels, spread, temperature):
    rng, n_tags = np.random.default_rng(n_labels), scheme.count_tags(n_labels)
    scores = rng.normal(0, 8, (600, n_tags))
    scores[:, 0] += 25 * (rng.random(600) < 0.6)
    moves = rng.normal(0, spread, (n_tags + 1,) * 2) + scheme.transition_penalties(n_tags)
    frame = np.minimum(rng.integers(0, 60, 600), 7), np.array([0, 1, 40, 600]), temperature
    exact, quick = (
        search_paths(Potentials(scores, given), *frame, 0.05)
        for given in (moves, Transitions(moves, reach=8.5))
    )
    assert len(exact[0].rows) > 20
    np.testing.assert_array_equal(quick[0].rows, exact[0].rows)
    np.testing.assert_allclose(quick[0].scores, exact[0].scores, atol=0.01)
    assert {*map(tuple, exact[1].rows[exact[1].scores > 0.06])} <= {*map(tuple, quick[1].rows)}


@pytest.mark.parametrize("get_loss", [get_path_loss, get_tag_loss])
def test_loss_gradient_equals_finite_differences(get_loss):
    scores, transitions, gold, offsets = make_problem(0, 5, True)
    potentials, legal = Potentials(scores, transitions), np.ones_like(gold)
    loss, gradient = get_loss(potentials, legal, gold, offsets)
    assert loss > 0
    for values, d_values in zip(potentials, gradient, strict=True):
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            slope = (get_loss(potentials, legal, gold, offsets)[0] - loss) / 1e-6
            values[index] -= 1e-6
            assert slope == pytest.approx(d_values[index], abs=1e-4)


def test_softmax_loss_is_cross_entropy():
    scores, transitions, _, offsets = make_problem(0, 4, False)
    tags, legal = np.array([0, 1, 3]), np.ones((4, N_TAGS), bool)
    gold = scheme.mask_from_gold(legal, np.array([[1, 3, 0]]), np.array([[3, 4]]))
    loss, _ = get_tag_loss(Potentials(scores, transitions), legal, gold, offsets)
    expected = np.logaddexp.reduce(scores[:3], axis=1) - scores[np.arange(3), tags]
    assert loss == pytest.approx(expected.sum())


def test_a_favourite_path_that_the_mask_ends_leaves_finite_numbers():
    scores = np.zeros((400, N_TAGS))
    scores[:, 1:3] = 50
    roles = np.full(400, MAY_GO_ON)
    roles[0] = ANY_ROLE
    mask = scheme.mask_from_roles(roles, N_TAGS)
    posterior = expect(scores, scheme.transition_penalties(N_TAGS), mask, np.array([0, 400]))
    assert all(np.isfinite(array).all() for array in posterior)
    scores[-1, 4], roles[-1] = 50, ANY_ROLE ^ MAY_GO_ON
    transitions = scheme.transition_penalties(N_TAGS)
    found = find_best(scores, transitions, roles, np.array([0, 400]), 1.0)
    assert found.scores.tolist() == pytest.approx([1], abs=1e-12)


@pytest.mark.parametrize(
    ("roles", "letters"),
    [
        (0, "O"),
        (MAY_GO_ON, "OMm"),
        (MAY_START | MAY_GO_ON, "OBMbm"),
        (MAY_START | MAY_END, "OESes"),
        (ANY_ROLE, LETTERS),
    ],
)
def test_roles_allow_the_right_tags(roles, letters):
    (mask,) = scheme.mask_from_roles(np.array([roles]), N_TAGS)
    assert "".join(np.array(list(LETTERS))[mask]) == letters
