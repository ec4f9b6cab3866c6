"""Values as the pages write them."""

import math
import re
from collections.abc import Iterable, Mapping

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, icons and arrows are made from the text after its escapes are read, so a word joiner breaks them up.
_RECOGNISED_LATER = re.compile(r":(?=\S)|@|www|[<>~-](?=[-=>])", re.IGNORECASE)


def plain(text: object) -> str:
    """Markdown that shows exactly this text, on one line."""
    joined = _RECOGNISED_LATER.sub("\\g<0>\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", joined)


def number(value: float | None, digits: int = 4) -> str:
    return "–" if value is None or value != value else f"{value:.{digits}g}".replace("-", "−")


def with_error(value: float, error: float | None) -> str:
    """Both to the error's second digit."""
    if not error or not 1e-7 < error < 1e4:
        return number(value)
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Iterable[float]) -> str:
    return ", ".join(number(value, 3) for value in values)


def sweep_name(row: Mapping[str, object]) -> str:
    return f"{row['sweep']}: {row['system']}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if 0 < seconds < 10 else f"{max(seconds, 0):.0f} s"
