"""The arrays of a block: orbits that are integrated side by side, one per lane of the last axis."""

from typing import NamedTuple

import numpy as np

from pipeline.dynamics.kernels import aligned, call_field, kernel
from pipeline.dynamics.vectors import LANES

# The latest states are kept in a ring, for interpolating maxima and crossings.
RECENT = 8


class Block(NamedTuple):
    """A row of `rows` is a flat (1 + tangents, variables, width): the state's part, then each tangent's."""

    address: int
    step: float
    width: int
    tangents: int
    parameters: np.ndarray  # (parameters, width)
    rows: np.ndarray  # values, right-hand sides, then a Caputo system's memory; padded to whole vectors
    columns: np.ndarray  # the values again, unflattened
    recent: np.ndarray  # (RECENT, variables * width); step n is in row n % RECENT


def new_block(
    address: int, step: float, parameters: np.ndarray, state: np.ndarray, recent: np.ndarray
) -> Block:
    """Copies `state`, (rows, 1 + tangents, variables, width), and `recent`, (RECENT, variables, width)."""
    count, columns, _, width = state.shape
    size = state[0].size
    rows = aligned((count, -(-size // LANES) * LANES))
    rows[:, :size] = state.reshape(count, size)
    ring = aligned((RECENT, recent[0].size))
    ring[:] = recent.reshape(RECENT, -1)
    values = rows[0, :size].reshape(state.shape[1:])
    return Block(address, step, width, columns - 1, parameters.copy(), rows, values, ring)


@kernel
def evaluate(block: Block, time: float, values: np.ndarray) -> None:
    call_field(block.address, time, values, block.parameters, block.rows[1], block.width, block.tangents)
