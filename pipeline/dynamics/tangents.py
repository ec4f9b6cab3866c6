"""Keeps the tangent vectors orthonormal, and gathers their growth (Benettin's method)."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.dynamics.batch import MAX_MAGNITUDE
from pipeline.dynamics.block import Block
from pipeline.dynamics.kernels import aligned, kernel

# A vector that is wiped out, as on a superstable cycle, counts as shrinking to the rounding error.
SMALLEST_FACTOR = 2.0**-52
_LARGEST_FACTOR = 1e30


class Frame(NamedTuple):
    every: int  # steps between renormalisations
    lived: np.ndarray  # (width): the last step at which the orbit was seen finite
    product: np.ndarray  # (tangents, width): growth whose logarithm is not taken yet
    alive: np.ndarray  # (width)
    dot: np.ndarray  # (variables * width)
    # Growth since `middle`, weighted by sin^2 and sin^4 of the way to the end. Fading in and out cancels
    # the swing along a cycle or torus, which a plain mean keeps as an error of order 1 / time.
    middle: int
    tapered: np.ndarray  # (2, tangents + 1, width); the last row sums the weights
    sampled: np.ndarray  # (tangents, width): the segment's growth when it was last weighted


def slanted(dimension: int) -> np.ndarray:
    """Orthonormal vectors that lie in no subspace which a system's symmetry could keep to itself."""
    normal = np.sqrt(np.arange(2, dimension + 2)) * (-1) ** np.arange(dimension)
    normal[0] += np.sqrt(math.fsum(normal**2)) / 2
    return np.eye(dimension) - 2 * np.outer(normal, normal) / math.fsum(normal**2)


def new_frame(block: Block, every: int, lived: np.ndarray, middle: int) -> Frame:
    product = aligned((block.tangents, block.width))
    product[:] = 1
    alive, dot = aligned((block.width,)), aligned((block.recent.shape[1],))
    tapered = np.zeros((2, block.tangents + 1, block.width))
    return Frame(every, lived, product, alive, dot, middle, tapered, np.zeros(product.shape))


@kernel
def renormalise(block: Block, frame: Frame, previous: int, n: int) -> None:
    """Modified Gram-Schmidt at step n. The same combinations are applied to the vectors' whole memory."""
    columns, alive, dot = block.columns, frame.alive, frame.dot
    dimension, width = columns.shape[1], block.width
    # A start on a map's critical point is a habit, not a property of the orbit.
    wiped = 1.0 if n == 1 else SMALLEST_FACTOR
    if dimension == 1 and len(block.rows) == 2:
        _renormalise_line(block.columns[0, 0], block.columns[1, 0], frame, previous, n, wiped)
        return
    for lane in range(width):
        alive[lane] = frame.lived[lane] == previous
    for i in range(dimension):
        for lane in range(width):
            alive[lane] = alive[lane] if abs(columns[0, i, lane]) < MAX_MAGNITUDE else 0.0
    for lane in range(width):
        frame.lived[lane] += (n - previous) * (alive[lane] > 0)
    for c in range(1, 1 + block.tangents):
        for earlier in range(1, c):
            _dot(columns, c, earlier, dot)
            _combine(block, c, earlier, dot)
        _dot(columns, c, c, dot)
        for lane in range(width):
            norm = math.sqrt(dot[lane])
            frame.product[c - 1, lane] *= _factor(norm, wiped) if alive[lane] else 1.0
            dot[lane] = 1 / norm if norm > 0 else 0.0
        _combine(block, c, c, dot)
        for i in range(dimension):
            fresh = 1 / (1.5 + abs(i + 1 - c))
            for lane in range(width):
                columns[c, i, lane] = columns[c, i, lane] if dot[lane] > 0 else fresh


@kernel
def _renormalise_line(
    state: np.ndarray, tangent: np.ndarray, frame: Frame, previous: int, n: int, wiped: float
) -> None:
    """One dimension needs no root or division, which would be most of a map's work."""
    lived, product = frame.lived, frame.product[0]
    for lane in range(len(state)):
        factor, finite = _factor(abs(tangent[lane]), wiped), abs(state[lane]) < MAX_MAGNITUDE
        alive = finite & (lived[lane] == previous)
        lived[lane] += (n - previous) * alive
        product[lane] *= factor if alive else 1.0
        tangent[lane] = 1


@kernel
def take_logarithms(frame: Frame, growth: np.ndarray, limit: float) -> None:
    """Moves products beyond `limit`, either way, into `growth`. Rare logarithms keep maps fast."""
    product, lower = frame.product, 1 / limit
    for c in range(len(product)):
        for lane in range(product.shape[1]):
            if not lower < product[c, lane] < limit:
                growth[c, lane] += math.log(product[c, lane])
                product[c, lane] = 1


@kernel
def taper(frame: Frame, growth: np.ndarray, previous: int, n: int, end: int) -> None:
    """Weights the growth between steps `previous` and n."""
    take_logarithms(frame, growth, 1.0)
    weight = math.sin(math.pi * ((previous + n) / 2 - frame.middle) / (end - frame.middle)) ** 2
    for c in range(len(growth) + 1):
        for lane in range(growth.shape[1]):
            gain = float(n - previous)
            if c < len(growth):
                gain, frame.sampled[c, lane] = growth[c, lane] - frame.sampled[c, lane], growth[c, lane]
            frame.tapered[0, c, lane] += weight * gain
            frame.tapered[1, c, lane] += weight * weight * gain


@kernel
def _factor(norm: float, wiped: float) -> float:
    capped = _LARGEST_FACTOR if norm > _LARGEST_FACTOR else norm
    return capped if norm > SMALLEST_FACTOR else wiped


@kernel
def _dot(columns: np.ndarray, left: int, right: int, out: np.ndarray) -> None:
    for lane in range(columns.shape[2]):
        out[lane] = columns[left, 0, lane] * columns[right, 0, lane]
    for i in range(1, columns.shape[1]):
        for lane in range(columns.shape[2]):
            out[lane] += columns[left, i, lane] * columns[right, i, lane]


@kernel
def _combine(block: Block, target: int, source: int, factor: np.ndarray) -> None:
    """Takes `factor` times vector `source` from vector `target`, or scales it if they are the same."""
    rows, size, width = block.rows, len(factor), block.width
    for i in range(1, block.columns.shape[1]):
        copy = factor[i * width :]
        for lane in range(width):
            copy[lane] = factor[lane]
    for r in range(len(rows) if len(rows) > 2 else 1):
        changed, other = rows[r, target * size :], rows[r, source * size :]
        if target == source:
            for i in range(size):
                changed[i] *= factor[i]
        else:
            for i in range(size):
                changed[i] -= factor[i] * other[i]
