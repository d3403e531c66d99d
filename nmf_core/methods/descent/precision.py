"""When the products may be in single precision, which makes them twice as fast.

The factors and all sums over blocks stay in double. Rounding then moves the objective by about 1e-8 of the data's
energy. So a run is in single only while its objective and its progress are both far above that, and never again after.
"""

import numpy as np

from nmf_core.compiled import helper
from nmf_core.dataset import Array
from nmf_core.model.problem import Problem

#: The places of ``Work.precision``. Three flags: whether the next step is in single, the last one was, and the best one
#: was. Then for the objective and for the cost: its last value, and how many steps in a row have hardly changed it.
IS_SINGLE, WAS_SINGLE, IS_BEST_ROUNDED, OF_OBJECTIVE, OF_COST = 0, 1, 2, 3, 5
ROUNDING = 2e-8  # of the energy: more than single precision moves the objective by
LEAST_OBJECTIVE, _LEAST_CHANGE = 1e-4, 1e-7  # as shares of the energy
_PATIENCE = 3  # slow steps. An extrapolated objective can stand still for one or two as it turns.
_LOADING = 8  # fetching an entry costs about as much as so many components' arithmetic on it
_LEAST_WORK = 2.5e6  # entries × (rank + _LOADING): smaller steps gain too little to repay compiling a second version
_LEAST_WIDTH = 8  # of the shorter side: one vector
_LEAST_FLOOR = 1e-15  # of the multiplicative rule: the product of two such entries still has all its digits in single
_RANGE = 1e24  # of a component's squared length, either way from one, within which nothing overflows in single


def is_worth_single(problem: Problem, rank: int, floor: float) -> bool:
    grid = problem.grid
    return grid.values.size * (rank + _LOADING) >= _LEAST_WORK and grid.width >= _LEAST_WIDTH and floor >= _LEAST_FLOOR


def first_state(is_single: bool) -> Array:
    return np.array([is_single, 0, 0, np.inf, 0, np.inf, 0], float)


@helper
def review(state: Array, place: int, share: float) -> None:
    """After a step, with its objective or its cost as a share of the energy."""
    is_slow = not abs(state[place] - share) > _LEAST_CHANGE
    state[place], state[place + 1] = share, (state[place + 1] + 1) * is_slow
    if state[place + 1] >= _PATIENCE or not share > LEAST_OBJECTIVE:
        state[IS_SINGLE] = 0


@helper
def is_in_range(gram: Array) -> bool:
    is_in = True
    for k in range(len(gram)):
        is_in &= gram[k, k] == 0 or 1 / _RANGE < gram[k, k] < _RANGE
    return is_in
