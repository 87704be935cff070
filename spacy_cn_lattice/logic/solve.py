"""MAP inference: the world whose true clauses weigh most.

The repeats of a string form a chain, which eliminating one atom at a time solves in linear time. An
integer program may take time that is exponential in the chain's length, so it is the last resort.
"""

import heapq
from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from ..errors import InputError
from .ground import Network
from .rules import HARD

_MAX_ROUNDS = 4
_CONFLICT = "The hard rules contradict each other on this text. Give one of them a weight."
# A weight, and the atoms of which one must be true or one false.
WeightedClause = tuple[float, Sequence[int], Sequence[int]]
# A table has an entry for each way to set an atom and this many neighbours at most.
_MAX_NEIGHBOURS = 15


def solve(network: Network, weights: Sequence[float]) -> list[bool]:
    """Return the truth of each atom. Most are plain, and a solver gets only the rest."""
    clauses: list[WeightedClause] = [
        (HARD if weights[rule] == HARD else weights[rule] * value, true, false)
        for rule, value, true, false in network.clauses
        if weights[rule]
    ]
    gains = [0.0] * len(network.atoms)
    world: dict[int, bool] = {}
    clauses = _simplify(clauses, world, gains)
    # Along a chain each round may settle only the next atom, so their number is fixed.
    for _ in range(_MAX_ROUNDS):
        if not (settled := _settle(clauses, world, gains)):
            break
        world |= settled
        clauses = _simplify(clauses, world, gains)
    atoms = [i for i in range(len(gains)) if i not in world]
    if (order := _order_atoms(clauses, atoms)) is None:
        world |= _run_solver(clauses, atoms, gains)
    else:
        world |= _eliminate(clauses, order, gains)
    return [world[i] for i in range(len(gains))]


def _simplify(
    clauses: list[WeightedClause], world: dict[int, bool], gains: list[float]
) -> list[WeightedClause]:
    """Drop what `world` decides, and turn a soft clause of one atom into that atom's gain."""
    kept = []
    for weight, true, false in clauses:
        if world:
            if True in map(world.get, true) or False in map(world.get, false):
                continue
            true, false = [i for i in true if i not in world], [i for i in false if i not in world]
        size = len(true) + len(false)
        if size > 1 or (size and weight == HARD):
            kept.append((weight, true, false))
        elif size:
            gains[(true or false)[0]] += weight if true else -weight
        elif weight == HARD:
            raise InputError(_CONFLICT)
    return kept


def _settle(
    clauses: list[WeightedClause], world: dict[int, bool], gains: list[float]
) -> dict[int, bool]:
    """Find the atoms that have the same best value whatever the others are."""
    most, least = list(gains), list(gains)
    for weight, true, false in clauses:
        for i in true if weight > 0 else false:
            most[i] += abs(weight)
        for i in false if weight > 0 else true:
            least[i] -= abs(weight)
    return {
        i: most[i] > 0
        for i in range(len(gains))
        if i not in world and (most[i] <= 0 or least[i] > 0)
    }


def _run_solver(
    clauses: list[WeightedClause], atoms: list[int], gains: list[float]
) -> dict[int, bool]:
    """An integer program. A soft clause gets a variable that is 1 where the clause is false."""
    columns = {atom: i for i, atom in enumerate(atoms)}
    costs = [-gains[atom] for atom in atoms]
    rows: list[tuple[list[tuple[int, int]], int]] = []  # terms, and the least that they add up to
    for weight, true, false in clauses:
        terms = [(columns[i], 1) for i in true] + [(columns[i], -1) for i in false]
        if weight == HARD:
            rows.append((terms, 1 - len(false)))
            continue
        if weight > 0:
            rows.append(([*terms, (len(costs), 1)], 1 - len(false)))
        else:
            rows += [([(i, -sign), (len(costs), -1)], -1 if sign > 0 else 0) for i, sign in terms]
        costs.append(weight)
    entries = [(value, row, i) for row, (terms, _) in enumerate(rows) for i, value in terms]
    values, *coordinates = np.array(entries, np.int32).T
    matrix = csr_array((values, tuple(coordinates)), (len(rows), len(costs)), float)
    constraints = LinearConstraint(matrix, [least for _, least in rows])
    # The linear relaxation is much quicker, and is the answer if it comes out whole, as most do.
    for n_whole in (0, len(atoms)):
        result = milp(
            costs,
            integrality=np.arange(len(costs)) < n_whole,
            bounds=Bounds(0, 1),
            constraints=constraints,
            options={"mip_rel_gap": 0},
        )
        if not result.success:
            raise InputError(_CONFLICT)
        if np.abs(result.x - result.x.round()).max() < 1e-6:
            break
    return {atom: bool(result.x[i] > 0.5) for atom, i in columns.items()}


def _order_atoms(clauses: Sequence[WeightedClause], atoms: Sequence[int]) -> list[int] | None:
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


def _eliminate(
    clauses: Sequence[WeightedClause], order: Sequence[int], gains: Sequence[float]
) -> dict[int, bool]:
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
            raise InputError(_CONFLICT)
        choices.append((scope[1:], total[1] > total[0]))
        if scope[1:]:
            buckets[scope[1]].append((scope[1:], best))
    values = [0] * len(order)
    for place, (later, is_true) in reversed(list(enumerate(choices))):
        values[place] = int(is_true[tuple(values[other] for other in later)])
    return {atom: bool(values[place]) for atom, place in places.items()}
