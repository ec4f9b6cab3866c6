"""The kick that a tangent vector gets where a flow's right-hand side jumps, which the Jacobian misses.

A neighbouring orbit reaches the surface g = 0 earlier by (grad g . v) / g', and so feels the jump of f for
that much longer: v <- v + (f_after - f_before) (grad g . v) / g'. This is the saltation matrix.
"""

from typing import NamedTuple

import numpy as np

from pipeline.dynamics.block import RECENT, Block
from pipeline.dynamics.kernels import call_field, kernel
from pipeline.dynamics.machine_code import MachineFunction

_BISECTIONS = 24
_CROSSINGS_PER_STEP = 4
_NUDGE = 1e-4


class Jumps(NamedTuple):
    address: int
    sides: np.ndarray  # (2, 2 * switches, width): the switches at even and odd steps
    # The rest is room for one orbit.
    parameters: np.ndarray
    point: np.ndarray  # (1 + tangents, variables)
    rates: np.ndarray  # (3, 1 + tangents, variables)
    switches: np.ndarray  # (3, 1 + tangents, 2 * switches)


def new_jumps(block: Block, switches: MachineFunction, steps_done: int) -> Jumps:
    columns, dimension, width = block.columns.shape
    sides = np.zeros((2, switches.rows, width))
    arrays = (block.columns, block.parameters, sides[steps_done % 2])
    switches.call(steps_done * block.step, *(array.ctypes.data for array in arrays), width, 0)
    shapes = [
        len(block.parameters),
        (columns, dimension),
        (3, columns, dimension),
        (3, columns, switches.rows),
    ]
    return Jumps(switches.address, sides, *map(np.zeros, shapes))


@kernel
def cross(block: Block, jumps: Jumps, n: int) -> None:
    """Kicks the tangent vectors of each orbit that crossed a surface between steps n and n + 1."""
    old, new = jumps.sides[n % 2], jumps.sides[(n + 1) % 2]
    call_field(jumps.address, (n + 1) * block.step, block.columns, block.parameters, new, block.width, 0)
    for lane in range(block.width):
        if _first_difference(old[:, lane], new[:, lane]) >= 0 and np.isfinite(block.columns[0, 0, lane]):
            _cross_one(block, jumps, n, lane)


@kernel
def _cross_one(block: Block, jumps: Jumps, n: int, lane: int) -> None:
    for p in range(len(jumps.parameters)):
        jumps.parameters[p] = block.parameters[p, lane]
    here, there = jumps.switches[0], jumps.switches[1]
    before = 0.0
    for _ in range(_CROSSINGS_PER_STEP):
        after = 1.0
        _evaluate_at(block, jumps, jumps.address, n, lane, before, here)
        _evaluate_at(block, jumps, jumps.address, n, lane, after, there)
        if _first_difference(here[0], there[0]) < 0:
            return
        for _ in range(_BISECTIONS):
            middle = (before + after) / 2
            _evaluate_at(block, jumps, jumps.address, n, lane, middle, there)
            if _first_difference(here[0], there[0]) < 0:
                before = middle
            else:
                after = middle
        _evaluate_at(block, jumps, jumps.address, n, lane, after, there)
        level = _first_difference(here[0], there[0]) + here.shape[1] // 2
        _kick(block, jumps, n, lane, before, after, level)
        before = after


@kernel
def _kick(block: Block, jumps: Jumps, n: int, lane: int, before: float, after: float, level: int) -> None:
    point, h, time = jumps.point, block.step, (n + before) * block.step
    early, late, moved = jumps.rates[0], jumps.rates[1], jumps.rates[2]
    here, ahead = jumps.switches[0], jumps.switches[2]
    caputo = len(block.rows) > 2
    _evaluate_at(block, jumps, block.address, n, lane, after, late)
    _evaluate_at(block, jumps, block.address, n, lane, before, early)
    # An ODE's vectors are carried back to the crossing, and their kick forward again.
    remaining = 0.0 if caputo else (1 - before) * h
    for c in range(1, len(point)):
        for i in range(point.shape[1]):
            point[c, i] -= remaining * early[c, i]
    call_field(jumps.address, time, point, jumps.parameters, here, 1, block.tangents)
    for i in range(point.shape[1]):
        at = i * block.width + lane
        last_move = block.recent[n % RECENT, at] - block.recent[(n - 1) % RECENT, at]
        point[0, i] += _NUDGE * (last_move if caputo else h * early[0, i])
    call_field(jumps.address, time + _NUDGE * h, point, jumps.parameters, ahead, 1, 0)
    approach = (ahead[0, level] - here[0, level]) / (_NUDGE * h)
    if not abs(approach) > 0:
        return
    _evaluate_at(block, jumps, block.address, n, lane, after, moved)
    for c in range(1, len(point)):
        for i in range(point.shape[1]):
            point[c, i] = (late[0, i] - early[0, i]) * here[c, level] / approach
    call_field(block.address, (n + after) * h, point, jumps.parameters, moved, 1, block.tangents)
    for c in range(1, len(point)):
        for i in range(point.shape[1]):
            if caputo:
                # The kick enters the memory as an impulse in the newest sample.
                block.rows[1, (c * point.shape[1] + i) * block.width + lane] += point[c, i] / h
            else:
                block.columns[c, i, lane] += point[c, i] + remaining * moved[c, i]


@kernel
def _evaluate_at(
    block: Block, jumps: Jumps, address: int, n: int, lane: int, fraction: float, out: np.ndarray
) -> None:
    """Calls a function part of the way along the last step, with the tangent vectors of its end."""
    point = jumps.point
    for i in range(point.shape[1]):
        for c in range(len(point)):
            point[c, i] = block.columns[c, i, lane]
        point[0, i] = (
            fraction * point[0, i] + (1 - fraction) * block.recent[n % RECENT, i * block.width + lane]
        )
    call_field(address, (n + fraction) * block.step, point, jumps.parameters, out, 1, block.tangents)


@kernel
def _first_difference(old: np.ndarray, new: np.ndarray) -> int:
    for switch in range(len(old) // 2):
        if old[switch] != new[switch]:
            return switch
    return -1
