"""The manual's examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

import lyapscope
from lake.schema import TABLES

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_toml_are_sound(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


def test_the_study_and_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LYAPSCOPE_LAKE", raising=False)
    Path("jerk.toml").write_text(blocks("docs/study-file.md", "toml")[0], encoding="utf-8")
    names = {}
    for block in blocks("README.md", "python") + blocks("docs/commands.md", "python"):
        exec(block, names)
    assert list(names["sweep"].regime) == ["periodic", "chaotic"]
    assert names["results"][0]["verdict"] == "chaotic"
    assert {"chaotic", "periodic"} <= set(names["regimes"]["regime"])


def test_the_example_queries_find_rows(small_lake):
    for query in blocks("docs/tables.md", "sql"):
        assert lyapscope.connect(small_lake).sql(query).fetchall()


def test_every_table_is_described():
    page = (ROOT / "docs/tables.md").read_text(encoding="utf-8")
    assert [table for table in TABLES if f"| `{table}` |" not in page] == []
