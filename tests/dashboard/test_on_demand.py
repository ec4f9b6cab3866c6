"""The workers and their limits, and viewers' SQL."""

import os
import time

import pytest

from dashboard.on_demand import pool as pools
from dashboard.on_demand import user_sql
from dashboard.on_demand.worker import Cap
from dashboard.widgets.tables import as_csv
from lake.errors import LakeError
from lake.queries.examples import EXAMPLES
from pipeline.errors import InputError

AMPLE = Cap(120, 1, "")


def result(job):
    job.wait_to_the_end()
    return job.result()


def test_slow_work_stalls_no_other_and_is_stopped():
    pool = pools.Pool(2)
    slow = pool.submit(AMPLE, time.sleep, 100)
    quick = pool.submit(AMPLE, os.getpid)
    while not quick.wait(0.05):
        slow.wait(0)
    assert quick.result() != os.getpid() and not slow.wait(0)
    assert pool.submit(AMPLE, os.getpid) is quick
    with pytest.raises(InputError, match=r"limit of 0\.2 s\. Ask for less"):
        result(pool.submit(Cap(0.2, 1, "Ask for less."), time.sleep, 101))


def test_work_that_nobody_waits_for_frees_its_worker(monkeypatch):
    monkeypatch.setattr(pools, "_PATIENCE_SECONDS", 0.5)
    pool = pools.Pool(1)
    assert pool.submit(Cap(600, 1, ""), time.sleep, 600).finished.wait(120)
    monkeypatch.undo()
    assert result(pool.submit(AMPLE, abs, -2)) == 2


def test_a_worker_that_crashes_or_outgrows_its_memory_is_replaced(tmp_path):
    pool = pools.Pool(1)
    with pytest.raises(InputError, match="ended unexpectedly"):
        result(pool.submit(AMPLE, os._exit, 1))
    greedy = "SELECT sum(length(repeat('x', 300000000 + i::INT))) FROM range(40) t(i)"
    with pytest.raises(InputError, match=r"0\.25 GB of memory"):
        result(pool.submit(Cap(120, 0.25, ""), user_sql.run_query, tmp_path, greedy, 0))
    assert result(pool.submit(AMPLE, abs, -2)) == 2


@pytest.mark.parametrize(
    "query", ["COPY orbits TO '{}'", "CREATE TABLE t AS SELECT 1", "FROM read_text('{}')"]
)
def test_sql_neither_writes_nor_reads_outside(small_lake, tmp_path, query):
    (outside := tmp_path / "notes.txt").write_text("private")
    with pytest.raises(LakeError, match="SQL here"):
        user_sql.run_query(small_lake, query.format(outside), 0)
    assert outside.read_text() == "private"


def test_sql_limits_of_rows_bytes_and_time(tmp_path, monkeypatch):
    def run(query):
        table, is_cut = user_sql.run_query(tmp_path, query, 0)
        return len(table), is_cut

    assert run("FROM range(100000)") == (100_000, False)
    assert run("FROM range(10000000000)") == (100_000, True)
    assert run("SELECT repeat('x', 900000) FROM range(60)") == (22, True)
    monkeypatch.setattr(user_sql, "SECONDS", 0.2)
    with pytest.raises((LakeError, InputError), match=r"(?i)time|interrupt"):
        run("SELECT sum(hash(range)) FROM range(1000000000000)")


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(small_lake, name):
    query = EXAMPLES[name].replace("'lorenz'", "'flow'")
    table, _ = user_sql.run_query(small_lake, query, 0)
    assert len(table) or name in ("Where two studies disagree", "Labels to doubt")


@pytest.mark.parametrize(
    "query",
    [
        "FROM trajectories LIMIT 3",
        "SUMMARIZE orbits",
        "SELECT 1 AS a, 2.5 AS a, now(), INTERVAL 1 DAY, {'k': [1]}, 'x'::BLOB, uuid(), 9::HUGEINT, NULL",
        "SELECT 'nan'::DOUBLE, DATE 'infinity', TIME '10:00', union_value(k := 1), 'a'::ENUM('a')",
    ],
)
def test_any_result_is_shown_charted_and_downloaded(open_page, small_lake, query):
    table = open_page(small_lake, "sql", query=query).dataframe[0].value
    assert not open_page(small_lake, "sql", query=query, mark="Bars", **{"as": "Chart"}).error
    assert as_csv(user_sql.run_query(small_lake, query, 0)[0]).count(b"\n") == len(table) + 1
