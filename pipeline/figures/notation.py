"""Symbols and units as plain Unicode, which both renderers show alike."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

GREEK = {unicodedata.name(letter).split()[-1].lower(): letter for letter in "αβγδεζηθικμνξπρστφχψω"}
GREEK["lambda"] = "λ"
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def symbol(name: str) -> str:
    """A variable, parameter or swept axis as a paper writes it: rho as ρ, x1 as x₁, start.x as x(0)."""
    prefix, _, variable = name.partition(".")
    if variable:
        return f"{symbol(variable)}(0)" if prefix == "start" else f"{prefix} of {symbol(variable)}"
    stem = name.rstrip("0123456789")
    return GREEK.get(stem, stem) + name[len(stem) :].translate(_SUBSCRIPTS)


def assignments(values: Mapping[str, float]) -> str:
    return ", ".join(f"{symbol(name)} = {value:.10g}" for name, value in values.items())


def power_of_ten(value: float) -> str:
    return "10" + str(round(math.log10(value))).translate(_SUPERSCRIPTS)


def time_label(unit: str | None) -> str:
    """`unit` is None for a model's own time, which has no name."""
    return "iteration" if unit == "iteration" else f"time ({unit})" if unit else "time t"


def rate_label(quantity: str, unit: str | None) -> str:
    return f"{quantity} (1/{unit or 'time'})"


def time_unit(kind: str) -> str | None:
    return "iteration" if kind == "map" else None


def method_note(kind: str, methods: Iterable[str]) -> str:
    if kind != "fractional" or "full-memory" not in methods:
        return ""
    return (
        "A Caputo system decays only algebraically, so its full-memory exponents tend to zero where an "
        "ODE's are negative."
    )


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def listing(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
