"""Stratified, grouped splits into training, validation and test samples."""

from dataclasses import dataclass
from typing import Literal, get_args

from pipeline.errors import InputError, unknown

VERSION = 1
SplitBy = Literal["parameters", "orbit", "random", "blocks", "systems"]
MOST_FOLDS = 100


@dataclass(frozen=True)
class SplitSettings:
    by: SplitBy = "parameters"
    test: float = 0.2  # shares of the whole
    validation: float = 0.15
    hold_out: tuple[str, ...] = ()  # the test systems, when splitting by systems
    cross_validate: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.by not in get_args(SplitBy):
            raise unknown("split", self.by, get_args(SplitBy))
        if not 0 < self.test < 1:
            raise InputError(f"The test share is {self.test!r}. Give a share between 0 and 1, such as 0.2.")
        if not (self.validation >= 0 and self.validation + self.test < 1):
            raise InputError(
                f"The validation share is {self.validation!r}. Give a share from 0 to below "
                f"{1 - self.test:g}, so that some samples are left for training."
            )
        if self.hold_out and self.by != "systems":
            raise InputError(
                f'hold_out has no meaning with by = "{self.by}". Set by = "systems" or remove it.'
            )
        if self.hold_out and self.cross_validate:
            raise InputError(
                "hold_out fixes the test side and cross_validate rotates it. Remove one of them."
            )
        if self.cross_validate and not 2 <= self.folds <= MOST_FOLDS:
            raise InputError(
                f"A test share of {self.test!r} gives {self.folds} folds, and cross-validation takes 2 to "
                f"{MOST_FOLDS}. Give a share from {1 / MOST_FOLDS} to 0.5."
            )
        if not (isinstance(self.seed, int) and self.seed >= 0):
            raise InputError(f"The split's seed is {self.seed!r}. Give a whole number from 0.")

    @property
    def folds(self) -> int:
        return round(1 / self.test) if self.cross_validate else 1
