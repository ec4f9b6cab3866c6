"""Settings of the classical heads. Parameters keep their scikit-learn and XGBoost names."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pipeline.errors import InputError, unknown
from pipeline.models.search import candidates

VERSION = 1
HeadKind = Literal["svm", "random-forest", "knn", "xgboost", "extra-trees"]


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def _number(description: str, in_range: Callable[[float], bool]) -> Allowed:
    return Allowed(description, lambda value: type(value) in (int, float) and in_range(value))


def _whole(least: int, most: int) -> Allowed:
    return Allowed(
        f"a whole number from {least} to {most:,}",
        lambda value: type(value) is int and least <= value <= most,
    )


def _one_of(*words: str) -> Allowed:
    return Allowed(" or ".join(map(repr, words)), lambda value: value in words)


_POSITIVE = _number("a number above 0", lambda value: 0 < value < math.inf)
_NOT_NEGATIVE = _number("a number from 0", lambda value: 0 <= value < math.inf)
_SHARE = _number("a share above 0 and at most 1", lambda value: 0 < value <= 1)
_SWITCH = Allowed("true or false", lambda value: isinstance(value, bool))
_FOREST = {
    "n_estimators": _whole(1, 10_000),
    "criterion": _one_of("gini", "entropy"),
    "max_depth": _whole(1, 1000),
    "max_features": _one_of("sqrt", "log2") | _SHARE | _whole(1, 1_000_000),
    "min_samples_leaf": _whole(1, 1_000_000),
    "min_samples_split": _whole(2, 1_000_000),
}
PARAMETERS: dict[str, dict[str, Allowed]] = {
    "svm": {
        "C": _POSITIVE,
        "kernel": _one_of("rbf", "linear", "poly"),
        "gamma": _one_of("scale") | _POSITIVE,
        "degree": _whole(1, 10),
        "standardize": _SWITCH,
    },
    "random-forest": _FOREST,
    "knn": {
        "n_neighbors": _whole(1, 10_000),
        "weights": _one_of("uniform", "distance"),
        "standardize": _SWITCH,
    },
    "xgboost": {
        "n_estimators": _whole(1, 10_000),
        "max_depth": _whole(1, 30),
        "learning_rate": _SHARE,
        "subsample": _SHARE,
        "colsample_bytree": _SHARE,
        "max_bin": _whole(2, 1024),
        "min_child_weight": _NOT_NEGATIVE,
        "gamma": _NOT_NEGATIVE,
        "reg_alpha": _NOT_NEGATIVE,
        "reg_lambda": _NOT_NEGATIVE,
    },
    "extra-trees": _FOREST,
}


@dataclass(frozen=True)
class HeadSettings:
    kind: HeadKind
    parameters: dict[str, Any] = field(default_factory=dict)  # a list holds values to search
    trials: int | None = None  # None searches the whole grid
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in PARAMETERS:
            raise unknown("head", self.kind, PARAMETERS)
        allowed = PARAMETERS[self.kind]
        for name, values in self.parameters.items():
            if name not in allowed:
                raise unknown(f"{self.kind} parameter", name, allowed)
            for value in values if isinstance(values, list) else [values]:
                if not allowed[name].accepts(value):
                    raise InputError(
                        f"The {self.kind} parameter {name} is {value!r}. Give {allowed[name].description}."
                    )
        if not _whole(0, 2**32 - 1).accepts(self.seed):
            raise InputError(f"The seed is {self.seed!r}. Give a whole number from 0 to {2**32 - 1}.")
        candidates(self.parameters, self.trials, self.seed)
