"""Imports point one way: dashboard -> pipeline -> lake."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARRAYS_ONLY = ("lake", "dashboard", "streamlit", "pipeline.jobs", "pipeline.commands")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("lake", ("pipeline", "dashboard", "streamlit")),
        ("pipeline", ("dashboard", "streamlit")),
        ("pipeline/jobs", ("pipeline.commands",)),
        *(
            (f"pipeline/{name}", ARRAYS_ONLY)
            for name in ("dynamics", "imaging", "models", "signals", "figures")
        ),
    ],
)
def test_imports_point_one_way(folder, forbidden):
    found = [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imports(path)]
    assert found
    assert [pair for pair in found if f"{pair[1]}.".startswith(tuple(f"{name}." for name in forbidden))] == []
