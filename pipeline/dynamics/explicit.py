"""One step of a map, and one of the classical fourth-order Runge-Kutta method."""

import numpy as np

from pipeline.dynamics.block import Block, evaluate
from pipeline.dynamics.kernels import kernel


@kernel
def iterate(block: Block, n: int) -> None:
    values, images = block.rows[0], block.rows[1]
    evaluate(block, float(n), values)
    for i in range(len(values)):
        values[i] = images[i]


@kernel
def runge_kutta_step(block: Block, stages: np.ndarray, n: int) -> None:
    values, rates, h = block.rows[0], block.rows[1], block.step
    trial, total = stages[0], stages[1]
    evaluate(block, n * h, values)
    for i in range(len(values)):
        total[i] = rates[i]
        trial[i] = values[i] + 0.5 * h * rates[i]
    for reach in (0.5 * h, h):
        evaluate(block, (n + 0.5) * h, trial)
        for i in range(len(values)):
            total[i] += 2 * rates[i]
            trial[i] = values[i] + reach * rates[i]
    evaluate(block, (n + 1) * h, trial)
    for i in range(len(values)):
        values[i] += h / 6 * (total[i] + rates[i])
