"""When the products may be in single precision, which makes them twice as fast.

The factors and all sums over blocks stay in double. Rounding then moves the objective by about 1e-8 of the data's
energy as a rule, but by up to 1e-5 where many values are equal, since their errors add up. So it is measured as the run
goes. A run is in single only while its objective and its progress are both far above it, and never again after.
"""

import numpy as np

from nmf_core.compiled import helper
from nmf_core.dataset import Array
from nmf_core.model.problem import Problem

#: The places of ``Work.precision``. Three flags: whether the next step is in single, the last one was, and the best one
#: was. Then the size of recent rounding errors, the steps so far, and the objective at the last audit. Last, for the
#: objective and for the cost: its least value, and how many steps in a row have hardly lowered that.
IS_SINGLE, WAS_SINGLE, IS_BEST_ROUNDED, _ROUNDING, _STEPS, _AUDITED, OF_OBJECTIVE = range(7)
OF_COST = OF_OBJECTIVE + 2
_LEAST_OBJECTIVE, _LEAST_GAIN, _WORST_ROUNDING = 1e-4, 1e-7, 1e-5  # as shares of the energy, like all values here
_MOST_SHOWN = 5e-5  # of the objective: the most that rounding may change it by
_MARGIN = 10  # times the rounding that was seen: a smaller gain may be none
_PATIENCE, _OVERSHOOT = 5, 0.25  # slow steps; and what a step counts as while it recovers from an overshoot
_LOADING = 8  # fetching an entry costs about as much as so many components' arithmetic on it
_LEAST_WORK = 2.5e6  # entries × (rank + _LOADING): smaller steps gain too little to repay compiling a second version
_LEAST_WIDTH = 8  # of the shorter side: one vector
_LEAST_FLOOR = 1e-15  # of the multiplicative rule: the product of two such entries still has all its digits in single
_RANGE = 1e24  # of a component's squared length, either way from one, within which nothing overflows in single


def is_worth_single(problem: Problem, rank: int, floor: float) -> bool:
    grid = problem.grid
    return grid.values.size * (rank + _LOADING) >= _LEAST_WORK and grid.width >= _LEAST_WIDTH and floor >= _LEAST_FLOOR


def first_state(is_single: bool) -> Array:
    state = np.zeros(OF_COST + 2)
    state[IS_SINGLE], state[[_AUDITED, OF_OBJECTIVE, OF_COST]] = is_single, np.inf
    return state


@helper
def _shows(state: Array, objective: float) -> bool:
    return not (objective > _LEAST_OBJECTIVE and state[_ROUNDING] <= _MOST_SHOWN * objective)


@helper
def needs_audit(state: Array, objective: float, may_rise: bool) -> bool:
    """Whether a step's rounded objective must be measured again in double.

    That costs as much as a step, so it is done at steps 2, 16, 128 and so on, at each tenfold fall, and on suspicion.
    """
    state[_STEPS] += 1
    steps = state[_STEPS]
    while steps > 2:
        steps /= 8
    has_risen = objective > state[OF_OBJECTIVE] and not may_rise
    return steps == 2 or objective < state[_AUDITED] / 10 or has_risen or _shows(state, objective)


@helper
def audit(state: Array, rounded: float, exact: float) -> None:
    state[_AUDITED], state[_ROUNDING] = exact, max(state[_ROUNDING] / 2, abs(rounded - exact))


@helper
def review(state: Array, place: int, value: float) -> None:
    """After a step, with its objective or its cost."""
    gain, least = state[place] - value, max(_LEAST_GAIN, _MARGIN * state[_ROUNDING])
    state[place + 1] = 0 if gain > least else state[place + 1] + (_OVERSHOOT if gain < -least else 1)
    state[place] = min(state[place], value)
    if state[place + 1] >= _PATIENCE or _shows(state, value):
        state[IS_SINGLE] = 0


@helper
def doubt(state: Array, change: float) -> float:
    """How far rounding may have flattered the best cost, given the ``change`` of the cost in a step in double.

    Once the cost is flat this allows for the worst, so that a rounded best never stands for good.
    """
    if state[WAS_SINGLE] or not state[IS_BEST_ROUNDED]:
        return 0.0
    return _WORST_ROUNDING if abs(change) < _LEAST_GAIN else state[_ROUNDING]


@helper
def is_in_range(gram: Array) -> bool:
    is_in = True
    for k in range(len(gram)):
        is_in &= gram[k, k] == 0 or 1 / _RANGE < gram[k, k] < _RANGE
    return is_in
