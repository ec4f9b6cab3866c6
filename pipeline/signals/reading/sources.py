"""Reading a recording from a file, an upload or an array."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import InputError, unknown
from pipeline.signals.reading.arrays import array_tables
from pipeline.signals.reading.cells.header import plain, split_unit
from pipeline.signals.reading.formats import read_tables
from pipeline.signals.reading.gaps import mark_missing, tidy_gaps
from pipeline.signals.reading.limits import check_bytes
from pipeline.signals.reading.table import Column, Table, listed
from pipeline.signals.reading.timing.clocks import Clock, find_clocks, is_time_name
from pipeline.signals.reading.timing.ranges import Moment
from pipeline.signals.reading.timing.sampling import plan_sampling
from pipeline.signals.recording import Channel, Recording


def read_recording(
    path: str | os.PathLike[str],
    column: str | int | None = None,
    dt: float | None = None,
    start: Moment | None = None,
    stop: Moment | None = None,
) -> Recording:
    """Read every signal of a file, or the one that `column` names or numbers from 1.

    `start` (included) and `stop` (excluded) are in the file's own time: dates if it is dated, and
    sample numbers from 0 if it has no time. With `dt`, time counts from 0 at the first sample.
    """
    try:
        check_bytes(Path(path).stat().st_size)
        tables = read_tables(Path(path).read_bytes(), Path(path).name)
    except OSError as error:
        raise InputError(
            f"Can't open {os.fspath(path)!r}: {error.strerror}. Check the path and its permissions."
        ) from error
    return _recording(os.fspath(path), tables, column, dt, start, stop)


def read_bytes(
    data: bytes | str,
    name: str,
    column: str | int | None = None,
    dt: float | None = None,
    start: Moment | None = None,
    stop: Moment | None = None,
) -> Recording:
    """As `read_recording`, for an upload or pasted text."""
    tables = read_tables(data.encode() if isinstance(data, str) else data, name)
    return _recording(name, tables, column, dt, start, stop)


def read_array(
    array: Any,
    column: str | int | None = None,
    dt: float | None = None,
    start: Moment | None = None,
    stop: Moment | None = None,
) -> Recording:
    """As `read_recording`, for a vector, a matrix, a dictionary of vectors or a data frame."""
    if hasattr(array, "columns") or hasattr(array, "to_frame"):
        return _recording("array", [_frame_table(array)], column, dt, start, stop)
    if not isinstance(array, dict):
        try:
            array = {
                "": np.ma.filled(
                    np.ma.asarray(array, dtype=complex if np.iscomplexobj(array) else float), np.nan
                )
            }
        except (TypeError, ValueError):
            raise InputError(f"Expected a path or an array of numbers, not {repr(array)[:60]}.") from None
    return _recording("array", array_tables(array, "array"), column, dt, start, stop)


def _frame_table(frame: Any) -> Table:
    import polars as pl

    from pipeline.signals.reading.cells.columns import frame_table

    frame = frame if hasattr(frame, "columns") else frame.to_frame()
    # A pandas index holds the time unless it is whole numbers. It goes last, so columns keep their numbers.
    if hasattr(frame, "index") and frame.index.dtype.kind in "fMm":
        frame = frame.assign(**{"time" if "time" not in frame else "index": frame.index})
    return frame_table(pl.DataFrame(frame), "data frame")


def check_dt(dt: float | None) -> None:
    if dt is not None and not (isinstance(dt, int | float | np.number) and 0 < dt < math.inf):
        raise InputError(f"dt is {dt!r}. Expected the time between samples, a positive number.")


def _recording(
    name: str,
    tables: list[Table],
    choice: str | int | None,
    dt: float | None,
    start: Moment | None,
    stop: Moment | None,
) -> Recording:
    check_dt(dt)
    columns = [column for table in tables for column in table.columns]
    for number, column in enumerate(columns, 1):
        column.number = number
    wanted = None if choice is None else _find_column(columns, choice)
    notes = [note for table in tables if wanted is None or wanted in table.columns for note in table.notes]
    namesakes = [column.number for column in columns if column.name == str(choice) and column is not wanted]
    if wanted and namesakes:
        notes.append(
            f"{choice} was taken as a number; the column named {str(choice)!r} is number {namesakes[0]}."
        )
    skipped = [f"{column.label} ({column.problem})" for column in columns if column.problem]

    channels: list[Channel] = []
    for table in tables:
        for group in _sharing_a_clock(table.columns):
            if wanted is not None and wanted not in group:
                continue
            clocks = find_clocks(group, wanted)
            timing = {column for clock in clocks for column in clock.columns}
            signals = [column for column in group if column.kind == "number" and column not in timing]
            skipped += [
                f"{column.label} (a time or index)" for clock in clocks[1:] for column in clock.columns
            ]
            skipped += [
                f"{column.label} (it is empty)" for column in signals if column.name and _is_empty(column)
            ]
            signals = [column for column in signals if not _is_empty(column)]
            if wanted is not None:
                _check_is_signal(wanted, signals)
                signals = [wanted]
            if signals:
                clock = clocks[0] if clocks else None
                _check_not_interleaved(clock, table.columns)
                plan = plan_sampling(len(signals[0].values), clock, table.interval, dt, start, stop)
                for signal in signals:
                    values, marked = mark_missing(signal.values)
                    values, stride, gaps = tidy_gaps(plan.apply(values))
                    own = (*plan.notes, *signal.notes, *marked, *gaps)
                    step = plan.dt and plan.dt * stride
                    channels.append(
                        Channel(
                            signal.name or str(signal.number), signal.number, values, step, plan.unit, own
                        )
                    )
    if not channels:
        raise InputError(
            f"There is no signal to classify. Skipped columns: {listed(skipped) or 'all are times or empty'}."
        )
    if skipped:
        notes.append(f"Skipped column{'s' * (len(skipped) > 1)} {listed(skipped)}.")
    return Recording(name, tuple(sorted(channels, key=lambda channel: channel.number)), tuple(notes))


def _is_empty(column: Column) -> bool:
    """Also true of a preamble's few numbers that stand beside the first rows."""
    known = np.isfinite(column.values)
    return not known.any() or (len(known) > 200 and not known[20:].any())


def _sharing_a_clock(columns: Sequence[Column]) -> list[list[Column]]:
    """Columns of one length share their time, unless each signal follows a time column of its own."""
    by_length: dict[int, list[list[Column]]] = {}
    for column in columns:
        if column.kind == "text":
            continue
        groups = by_length.setdefault(len(column.values), [[]])
        own_time = len(groups[-1]) > 1 and is_time_name(groups[-1][0]) and not is_time_name(groups[-1][-1])
        if (
            own_time
            and column is not columns[-1]
            and column.kind == groups[-1][0].kind
            and is_time_name(column)
            and find_clocks([column, column], column)
        ):
            groups.append([])
        groups[-1].append(column)
    return [group for groups in by_length.values() for group in groups]


def _find_column(columns: Sequence[Column], choice: str | int) -> Column:
    text = str(choice).strip()
    if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= len(columns):
        matches = [columns[int(text) - 1]]
    else:
        matches = (
            [column for column in columns if column.name.strip() == text]
            or [column for column in columns if plain(column.name) == plain(text)]
            or [column for column in columns if plain(text) in map(plain, column.other_names)]
            or [column for column in columns if split_unit(column.name)[0].rstrip("*") == plain(text)]
        )
    if len(matches) > 1:
        numbers = listed([str(column.number) for column in matches])
        raise InputError(f"Columns {numbers} are all called {text!r}. Choose one by its number.")
    if not matches and re.fullmatch(r"-?[0-9]+", text):
        raise InputError(f"There is no column {text}. Columns are numbered from 1 to {len(columns)}.")
    if not matches:
        raise unknown("column", text, [column.name or str(column.number) for column in columns[:50]])
    if matches[0].problem:
        raise InputError(f"Column {matches[0].label} is not a signal: {matches[0].problem}.")
    return matches[0]


def _check_is_signal(wanted: Column, signals: Sequence[Column]) -> None:
    if wanted not in signals:
        reason = "is empty" if wanted.kind == "number" and _is_empty(wanted) else "holds the time"
        names = [f"{column.number} ({column.name})" if column.name else column.label for column in signals]
        raise InputError(
            f"Column {wanted.label} {reason}. Choose a signal: {listed(names) or 'there is none'}."
        )


def _check_not_interleaved(clock: Clock | None, columns: Sequence[Column]) -> None:
    """In a long-format table, a label says which signal each of a moment's rows belongs to."""
    for column in columns:
        labels = list(column.values) if column.kind == "text" else []
        count = len(set(labels))
        if (
            clock
            and 1 < count < len(labels) / 2
            and labels[count:] == labels[:-count]
            and clock.times[0] == clock.times[1]
        ):
            raise InputError(
                f"The rows alternate between {count} signals, named in column {column.label}. "
                "Save each signal in a column of its own."
            )
