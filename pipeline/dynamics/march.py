"""The one time loop. Parts that are None are compiled away, so each kind of system gets its own code."""

import numpy as np

from pipeline.dynamics.block import Block
from pipeline.dynamics.caputo import Memory, caputo_step
from pipeline.dynamics.explicit import iterate, runge_kutta_step
from pipeline.dynamics.jumps import Jumps, cross, look_ahead
from pipeline.dynamics.kernels import entry_point
from pipeline.dynamics.tangents import Frame, renormalise, take_logarithms, taper
from pipeline.dynamics.watch import Maxima, note_maxima, note_scale, observe, open_segment

# Eight factors on top of a product within this bound can't overflow.
_SAFE_PRODUCT = 1e60
_TAPER_EVERY = 32


@entry_point
def march(
    block: Block,
    memory: Memory | None,
    stages: np.ndarray | None,
    jumps: Jumps | None,
    maxima: Maxima | None,
    frame: Frame,
    marks: np.ndarray,
    statistics: np.ndarray,
    growth: np.ndarray,
    tail: np.ndarray,
) -> None:
    """Steps through the segments between `marks`, filling a row of `statistics` and `growth` for each.

    `tail`, (width, variables, length), receives the last states. Without tangents, nothing else is noted.
    """
    tail_begins = marks[-1] + 1 - tail.shape[2]
    for segment in range(len(marks) - 1):
        renormalised = weighted = marks[segment]
        end = marks[segment + 1]
        frame.sampled.fill(0.0)
        open_segment(block, statistics[segment])
        for n in range(marks[segment], end):
            if jumps is not None:
                look_ahead(block, jumps, n)
            if memory is not None:
                caputo_step(block, memory, n)
            if stages is not None:
                runge_kutta_step(block, stages, n)
            if maxima is None:
                iterate(block, n)
            if jumps is not None:
                cross(block, jumps, n)
            if n + 1 >= tail_begins:
                for i in range(tail.shape[1]):
                    for lane in range(block.width):
                        tail[lane, i, n + 1 - tail_begins] = block.columns[0, i, lane]
            if not block.tangents:
                continue
            observe(block, statistics[segment], n + 1)
            if maxima is not None and n >= frame.middle:
                note_maxima(block, maxima, n + 1)
            # Each of the first steps counts, so that a sudden blow-up still has a finite part.
            if n + 1 == renormalised + frame.every or n + 1 == end or n < frame.every:
                renormalise(block, frame, renormalised, n + 1)
                renormalised = n + 1
                if n >= frame.middle and (n + 1 >= weighted + _TAPER_EVERY or n + 1 == end):
                    taper(frame, growth[segment], weighted, n + 1, marks[-1])
                    weighted = n + 1
                elif frame.every > 1 or n % 8 == 0:
                    take_logarithms(frame, growth[segment], _SAFE_PRODUCT)
        take_logarithms(frame, growth[segment], 1.0)
        if maxima is not None:
            note_scale(maxima, statistics[segment])
