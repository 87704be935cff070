"""Exact MAP inference by eliminating one atom at a time.

The repeats of a string form a chain, which this solves in linear time. An integer program may take
time that is exponential in the chain's length.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from .rules import HARD

# A weight, and the atoms of which one must be true or one false.
WeightedClause = tuple[float, Sequence[int], Sequence[int]]
# A table has an entry for each way to set an atom and this many neighbours at most.
_MAX_NEIGHBOURS = 15


def order_atoms(clauses: Sequence[WeightedClause], atoms: Sequence[int]) -> list[int] | None:
    """Take the atom with the fewest neighbours each time. Return None if a table grows too big."""
    neighbours: dict[int, set[int]] = {atom: set() for atom in atoms}
    for _, true, false in clauses:
        for atom in (members := {*true, *false}):
            neighbours[atom] |= members - {atom}
    queue, order = sorted((len(near), atom) for atom, near in neighbours.items()), []
    while queue:
        degree, atom = heapq.heappop(queue)
        if atom not in neighbours or len(neighbours[atom]) != degree:
            continue
        if degree > _MAX_NEIGHBOURS:
            return None
        order.append(atom)
        for other in (near := neighbours.pop(atom)):
            neighbours[other] |= near
            neighbours[other] -= {atom, other}
            heapq.heappush(queue, (len(neighbours[other]), other))
    return order


def eliminate(
    clauses: Sequence[WeightedClause], order: Sequence[int], gains: Sequence[float]
) -> dict[int, bool] | None:
    """Return the best world, or None if the hard clauses allow none."""
    places = {atom: place for place, atom in enumerate(order)}
    # A table waits in the bucket of its earliest atom, and has an axis for each, in their order.
    buckets = [[([place], np.array([0.0, gains[atom]]))] for atom, place in places.items()]
    for weight, true, false in clauses:
        if set(true).isdisjoint(false):
            broken = {places[atom]: 0 for atom in true} | {places[atom]: 1 for atom in false}
            scope, table = sorted(broken), np.zeros((2,) * len(broken))
            table[tuple(map(broken.__getitem__, scope))] = -np.inf if weight == HARD else -weight
            buckets[scope[0]].append((scope, table))
    choices = []
    for bucket in buckets:
        scope = sorted({place for own, _ in bucket for place in own})
        total = np.zeros((2,) * len(scope))
        while bucket:
            own, table = bucket.pop()
            total += table.reshape([1 + (place in own) for place in scope])
        best = total.max(axis=0)
        if best.max() == -np.inf:
            return None
        choices.append((scope[1:], total[1] > total[0]))
        if scope[1:]:
            buckets[scope[1]].append((scope[1:], best))
    values = [0] * len(order)
    for place, (later, is_true) in reversed(list(enumerate(choices))):
        values[place] = int(is_true[tuple(values[other] for other in later)])
    return {atom: bool(values[place]) for atom, place in places.items()}
