"""Deals groups of samples to sides, so that each side gets its share of every class and system."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass
class Groups:
    """Samples that must stay together. Groups are numbered in order of system, then of parameter values."""

    of_sample: np.ndarray
    classes: np.ndarray  # (class, group): whether the group holds the class
    systems: np.ndarray


def make_groups(keys: Sequence[np.ndarray], labels: np.ndarray, systems: np.ndarray) -> Groups:
    """Groups of the samples that agree in system and in every key. Labels and systems are numbered from 0."""
    columns = [systems, *keys]
    order = np.lexsort(columns[::-1])
    starts = np.append(True, np.any([np.diff(column[order]) != 0 for column in columns], axis=0))
    of_sample = np.empty(len(order), np.int64)
    of_sample[order] = starts.cumsum() - 1
    classes = np.zeros((labels.max() + 1, starts.sum()), bool)
    classes[labels, of_sample] = True
    return Groups(of_sample, classes, systems[order[starts]])


def deal(
    groups: Groups,
    among: np.ndarray,
    shares: Sequence[float],
    first_served: Sequence[int] | None,
    contiguous: bool,
    generator: np.random.Generator,
) -> np.ndarray:
    """The side of each sample whose group has a sample in `among`, and -1 for the others.

    Before shares count, each entry of `first_served` gives that side one group of every class, while they
    last; None serves each side once. The rarest class goes first, as it has the least choice.
    """
    in_play = np.bincount(groups.of_sample, among) > 0
    classes = groups.classes & in_play
    sides = np.full(len(in_play), -1)
    owed = np.zeros(len(shares))  # rounding is carried from class to class, so that the totals come out right
    for members in classes[np.argsort(classes.sum(axis=1), kind="stable")]:
        free = np.flatnonzero(members & (sides < 0))
        if len(free) == 0:
            continue
        held = np.bincount(sides[members & (sides >= 0)], minlength=len(shares))
        targets = np.array(shares) / sum(shares) * members.sum() + owed
        queue = np.argsort(-targets, kind="stable").tolist() if first_served is None else first_served
        counts = _apportion(len(free), held, targets, queue)
        owed = targets - held - counts

        # Sides alternate evenly along the groups, which are in order of system.
        places = np.concatenate([(np.arange(count) + generator.random()) / count for count in counts])
        dealt = np.repeat(np.arange(len(shares)), counts)[np.argsort(places)]
        within_system = dealt if contiguous else generator.random(len(free))
        sides[free] = dealt[np.lexsort((within_system, groups.systems[free]))]
    return sides[groups.of_sample]


def _apportion(free: int, held: np.ndarray, targets: np.ndarray, queue: Sequence[int]) -> np.ndarray:
    counts, promised = np.zeros_like(held), np.zeros_like(held)
    for side in queue:
        promised[side] += 1
        if held[side] + counts[side] < promised[side] and counts.sum() < free:
            counts[side] += 1
    wanted = np.cumsum((targets - held - counts).clip(1e-9))
    return counts + np.diff(np.rint(wanted / wanted[-1] * (free - counts.sum())), prepend=0).astype(int)
