import numpy as np
import pytest

from pipeline.figures.intervals import intervals
from pipeline.figures.notation import symbol
from pipeline.figures.tables import Table, to_latex


@pytest.mark.parametrize(
    ("name", "written"),
    [("rho", "ρ"), ("lambda2", "λ₂"), ("start.x1", "x₁(0)"), ("order.w", "order of w"), ("Rv", "Rv")],
)
def test_symbols(name, written):
    assert symbol(name) == written


def test_latex_escapes_text_and_joins_intervals():
    rows = [[r"a_b & \input{c} 5%", 0.5, 0.25, 0.75, "(1e-07+2i, -3)"], ["[x]", None, None, None, "ρ"]]
    table = Table(["model", "kappa", "kappa_low", "kappa_high", "eigenvalues"], rows, "100% #1", ".2f")
    lines = to_latex(table).splitlines()
    assert lines[2:4] == [r"\caption{100\% \#1}", r"\begin{tabular}{lrl}"]
    assert lines[5] == r"model & $\kappa$ & eigenvalues \\"
    assert lines[7:9] == [
        r"a\_b \& \textbackslash{}input\{c\} 5\% & $0.50$ [$0.25$, $0.75$] & $(1\times10^{-7}+2i, -3)$ \\",
        r"{[}x] & -- & $\rho$ \\",
    ]


def test_more_images_of_the_same_parameter_values_do_not_narrow_an_interval():
    right, wrong = np.eye(2), 1 - np.eye(2)
    few, many = (intervals(copies * np.array([right, wrong]), np.array([80, 20])) for copies in (1, 100))
    assert few["accuracy"] == pytest.approx(many["accuracy"])
    assert few["accuracy"] == pytest.approx((0.72, 0.88), abs=0.011)  # the binomial's quantiles


def test_no_mistakes_is_not_certainty():
    assert intervals(np.eye(2)[None], np.array([10])) == {"accuracy": (pytest.approx(0.6915, abs=1e-4), 1)}
    assert intervals(np.eye(2)[None], np.array([1])) == {}
