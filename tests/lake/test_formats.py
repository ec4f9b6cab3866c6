import io
import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lake.formats import write_csv, write_json
from lake.parquet import read_rows, write_table


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    write_csv(file := io.StringIO(), ["=a"], [["=1+1"], ["@x"], [-1.5], [[1.0, None]], [True]])
    assert file.getvalue().splitlines() == ["'=a", "'=1+1", "'@x", "-1.5", '"[1.0, null]"', "true"]


@given(st.lists(st.tuples(st.floats(), st.text())))
def test_json_is_always_valid(rows):
    write_json(file := io.StringIO(), ["number", "text"], rows)
    expected = [{"number": number if np.isfinite(number) else None, "text": text} for number, text in rows]
    assert json.loads(file.getvalue()) == expected


def test_rows_come_back_from_their_groups_without_the_diverged_tail(tmp_path):
    signals = np.arange(40 * 30_000.0).reshape(40, -1)
    signals[39, 2:] = np.nan
    write_table(tmp_path, "trajectories", {"orbit_id": "a", "variable": "x", "dt": 1.0, "signal": signals})
    read = read_rows(tmp_path, "trajectories", [3, 20, 39])["signal"].to_pylist()
    assert read == [signals[3].tolist(), signals[20].tolist(), signals[39, :2].tolist()]
