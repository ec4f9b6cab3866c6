"""Telling an orbit that the solver lost from one that really runs away."""

from dataclasses import replace

import numpy as np

from pipeline.dynamics.batch import Batch
from pipeline.dynamics.field import evaluate
from pipeline.dynamics.solve import trajectories

TOO_STIFF = "the step is too large for this stiff system, so the solver blew up: use a much smaller one"
_LAST_STEPS = 256
_MOST_VALUES = 2**22
# Decay per step beyond which the solvers amplify; and growth per step below which nothing else could.
_UNSTABLE_DECAY, _SLIGHT_GROWTH = 2.0, 0.2


@np.errstate(over="ignore")
def lost_to_stiffness(batch: Batch, horizon: np.ndarray) -> np.ndarray:
    """For orbits that overflowed at `horizon`: whether decay too fast for the step came just before."""
    steps, dimension = np.rint(horizon / batch.step).astype(int) + 1, len(batch.system.variables)
    lost = np.zeros(len(batch), bool)
    for row in np.flatnonzero(steps * dimension <= _MOST_VALUES):
        orbit = replace(batch.take([row]), steps=int(steps[row]), discard=None)
        states = trajectories(orbit)[0].T
        states = states[np.isfinite(states).all(axis=1)][-_LAST_STEPS:]
        jacobians = evaluate(batch.system, states, orbit.parameters[0], horizon[row])[1]
        jacobians *= batch.step ** (1 if orbit.orders is None else orbit.orders.min())
        bound = np.abs(jacobians).sum(axis=2).max(axis=1)  # no eigenvalue is larger
        rates = np.linalg.eigvals(jacobians[np.isfinite(bound) & (bound > _UNSTABLE_DECAY)]).real
        lost[row] = ((rates.min(axis=1) < -_UNSTABLE_DECAY) & (rates.max(axis=1) < _SLIGHT_GROWTH)).any()
    return lost
