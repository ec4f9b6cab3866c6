"""A system with the region of parameters that its orbits are drawn from."""

from dataclasses import dataclass
from typing import Literal

from pipeline.dynamics.system import System

Range = tuple[float, float]


@dataclass(frozen=True)
class Family:
    system: System
    ranges: dict[str, Range]  # parameters that aren't listed keep the system's value
    step: float
    starts: Range = (-0.5, 0.5)
    orders: Range | None = None
    weight: float = 1.0  # its share of the recordings, against other systems


def family(
    name: str,
    step: float | None,
    equations: dict[str, str],
    ranges: dict[str, Range],
    starts: Range = (-0.5, 0.5),
    orders: Range | None = None,
    weight: float = 1.0,
) -> Family:
    """A map if there is no step."""
    kind: Literal["flow", "map"] = "flow" if step else "map"
    system = System(name, kind, equations, {parameter: low for parameter, (low, _) in ranges.items()})
    return Family(system, ranges, step or 1.0, starts, orders, weight)
