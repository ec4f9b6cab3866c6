"""What every classifier is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


class Classifier(Protocol):
    def probabilities(self, x: np.ndarray) -> np.ndarray: ...


@dataclass
class Problem:
    """Classes are numbered from 0 with no gaps, and there are at least two. Validation may be empty."""

    x: np.ndarray
    y: np.ndarray
    x_validation: np.ndarray
    y_validation: np.ndarray
    class_count: int
    seed: int
    prepared: dict[Any, Any] = field(default_factory=dict)  # work that the candidates of a search share
