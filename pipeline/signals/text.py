"""Delimited text: preambles, comments, any separator, signals in columns or in rows."""

import io
import re
from collections import Counter
from itertools import islice

import polars as pl
from charset_normalizer import from_bytes

from pipeline.errors import InputError
from pipeline.signals import block, separators
from pipeline.signals.block import Profile, Row
from pipeline.signals.cells import COMMENT, MISSING, cell_kind, is_comment
from pipeline.signals.columns import row_columns, typed_columns
from pipeline.signals.header import column_names, stated_interval
from pipeline.signals.limits import check_shape
from pipeline.signals.separators import SPACES, split_heading, split_line
from pipeline.signals.table import Table, counted

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_LONGEST_PROBE = 100_000


def as_utf8(data: bytes) -> bytes:
    """The text in UTF-8 with no byte-order mark and lines that end in a line feed."""
    head = data[: data.rfind(b"\n", 0, 65_536) // 4 * 4 if len(data) > 65_536 else None][:65_536]
    match = from_bytes(head, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
    if match and match.encoding != "utf_8":
        data = data.decode(match.encoding, "replace").encode()
    # A logger that lost power leaves zeros after its last line.
    data = data.removeprefix(b"\xef\xbb\xbf").rstrip(b"\x00\x1a")
    if re.search(rb"\r(?!\n)", data[:65_536]):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data


def read_text(data: bytes) -> Table:
    """`data` is as `as_utf8` gives it."""
    data = _without_brackets(data)
    line_count = data.count(b"\n") + (not data.endswith(b"\n"))
    probes = [line for line in _probe_lines(data, line_count) if line.strip() and not is_comment(line)]
    if not probes:
        raise InputError("The file holds only comments and blank lines. Expected rows of numbers.")
    head = _first_lines(data, 100)
    first_line = next((line for line in head if line.strip() and not is_comment(line)), "")
    separator = separators.choose_separator([line[:2000] for line in probes], first_line[:2000])
    rows = [split_line(line, separator) for line in probes]
    if block.holds_signals_in_rows(line_count - sum(map(is_comment, head)), max(map(len, rows))):
        return _read_rows(data, separator)
    return _read_columns(data, line_count, separator, rows, quoted=any('"' in line for line in probes[1:]))


def _without_brackets(data: bytes) -> bytes:
    """A list pasted from Python or MATLAB is one signal, however its lines wrap."""
    match = re.fullmatch(rb"\s*(?:\w+\s*=\s*)?(?:(?:np\.)?array\()?\[([^\[\]]*+)\]\)?;?\s*", data)
    if not match or (b";" in match[1] and re.search(rb"\d[ ,]+[-\d]", match[1])):
        return data
    if b"..." in match[1]:
        raise InputError("The list is abbreviated with '...'. Paste all of its values.")
    return b"\n".join(match[1].translate(bytes.maketrans(b",;", b"  ")).split()) + b"\n"


def _decoded(line: bytes) -> str:
    return line[:_LONGEST_PROBE].decode(errors="replace").rstrip("\r\n")


def _first_lines(data: bytes, count: int) -> list[str]:
    return [_decoded(line) for line in islice(io.BytesIO(data), count)]


def _probe_lines(data: bytes, line_count: int) -> list[str]:
    """Whole lines from evenly spaced places in the file."""
    if line_count <= block.PROBES:
        return _first_lines(data, line_count)
    starts = {data.find(b"\n", len(data) * place // block.PROBES) + 1 for place in range(block.PROBES)}
    lines = []
    for start in sorted(starts):
        end = data.find(b"\n", start)
        # Skipping a blank line keeps a double-spaced file from looking empty.
        if end - start <= 1:
            start, end = end + 1, data.find(b"\n", end + 1)
        if end > 0:
            lines.append(_decoded(data[start:end]))
    return lines


def _body_row(line: str, separator: str) -> Row:
    return [] if is_comment(line) else split_line(line, separator)


def _read_rows(data: bytes, separator: str) -> Table:
    check_shape(data.count(separator.encode()) // (data.count(b"\n") + 1) if separator != SPACES else 0)
    lines = pl.Series(data.decode(errors="replace").splitlines())
    lines = lines.filter([bool(line[:200].strip()) and not is_comment(line[:200]) for line in lines])
    cells = (
        lines.str.extract_all(separators.SPACED_CELL) if separator == SPACES else lines.str.split(separator)
    )
    rows = [row.str.strip_chars(' "') for row in cells]
    table = row_columns(rows)
    table.interval = stated_interval([split_line(line[:500], separator) for line in _first_lines(data, 100)])
    return table


def _read_columns(data: bytes, line_count: int, separator: str, probes: list[Row], quoted: bool) -> Table:
    profile = block.profile_rows(probes)
    for count in (100, block.MAX_PREAMBLE):
        head = _first_lines(data, count + 4)
        first = block.first_data_row([_body_row(line, separator) for line in head], profile)
        if first is not None and first <= count:
            break
    else:
        raise InputError(f"No row of numbers starts within the first {block.MAX_PREAMBLE:,} lines.")
    body = [row for row in probes if profile.is_data(row)] or [split_line(head[first], separator)]
    usual_width = Counter(map(len, body)).most_common(1)[0][0]
    width = max(map(len, body))
    above = [
        split_heading(re.sub(rf"^\s*{COMMENT}+\s*", "", line), separator, usual_width)
        for line in head[:first]
    ]
    headings = _headings(above, head[:first], profile, separator, usual_width)
    _check_widths(headings, body, separator)
    width = max(width, min(len(headings[-1]), 2 * width) if headings else 0)

    notes = []
    tail = [
        _decoded(line)
        for line in data[-65_536:].removesuffix(b"\n").split(b"\n")[-min(line_count - first, 200) :]
    ]
    cut = not data.endswith(b"\n") and _is_cut(split_line(tail[-1], separator), body, profile)
    if cut:
        notes.append(f"The file is truncated: its last line, {tail.pop()[:60]!r}, was left out.")
    footer = block.footer_length([_body_row(line, separator) for line in tail], profile)
    if below := [line for line in tail[len(tail) - footer :] if re.search(r"\w", line)]:
        notes.append(f"Skipped {counted(len(below), 'line')} below the numbers, from {below[0][:40]!r}.")
    length = line_count - first - footer - cut
    check_shape(length, width)

    cells = _scan(data, separator, first, width, quoted).head(length)
    single = len(profile.core) == 1 and usual_width == 1
    blank_is_gap = single and sum(not line.strip() for line in head[first:]) < len(head[first:]) / 3
    cells = _without_asides(cells, separator, profile, blank_is_gap)
    columns = typed_columns(cells, profile, body, column_names(headings, width))

    read = len(columns[profile.core[0]].values) if columns[profile.core[0]].kind != "text" else length
    layout = (
        "one column" if single else f"{counted(width, 'column')} separated by {separators.NAMES[separator]}"
    )
    skipped = f", after {counted(first, 'line')} of header and preamble" if first else ""
    notes.insert(0, f"Read {counted(read, 'row')} of text in {layout}{skipped}.")
    if read < length:
        notes.append(f"Skipped {counted(length - read, 'blank or comment line')} among the numbers.")
    # Tektronix writes its preamble beside the first rows.
    beside = [split_line(line, separator)[: profile.core[0]] for line in head[first : first + 20]]
    notes += _shortfall(above + beside, read)
    return Table(columns, notes, stated_interval(above + beside))


def _headings(
    above: list[list[str]], lines: list[str], profile: Profile, separator: str, width: int
) -> list[Row]:
    """A comment or a title names the columns only if it has exactly one name for each."""
    rows: list[Row] = []
    for row, line in zip(above, lines, strict=True):
        if separator == SPACES and len(row) == width - 1 and line.lstrip().startswith('"'):
            row = ["", *row]  # R leaves the row names' column out of the header.
        loose = is_comment(line) or separator in (SPACES, separators.NONE)
        is_prose = width == 1 and (
            re.search(r"[:=]|\.$", line) or (is_comment(line) and len(line.split()) > 3)
        )
        rows.append([] if loose and (len(row) != width or is_prose) else row)
    # In a single column every line of a preamble has the right width, so only the last two count.
    return block.header_rows(rows[-2:] if width == 1 else rows[-6:], profile)


def _check_widths(headings: list[Row], body: list[Row], separator: str) -> None:
    """Commas inside unquoted numbers shift every later cell, which must not pass for more columns."""
    if separator != "," or not headings:
        return
    names = max(map(len, headings))
    longer = [row for row in body if any(cell_kind(cell) == "number" for cell in row[names:])]
    if len(longer) > len(body) / 20 and all(
        any(
            re.fullmatch(r"\d+(\.\d+)?", cell) and re.fullmatch(r"-?\d+", before)
            for before, cell in zip(row, row[1:], strict=False)
        )
        for row in longer
    ):
        raise InputError(
            f"The header names {counted(names, 'column')}, but the row {','.join(longer[0])[:60]!r} has "
            f"{len(longer[0])} cells. If its numbers contain commas, save it with semicolons between cells."
        )


def _is_cut(last: Row, body: list[Row], profile: Profile) -> bool:
    """Whether a last line with no line end stops short of what every other row has."""
    others = [row for row in body if row != last]
    if not others or not last or cell_kind(last[0]) == "text" and len(last[0]) > len(others[0][0]):
        return False
    if len(last) < min(map(len, others)):
        return True
    if len(last) - 1 not in profile.core:
        return False
    endings = {len(row[len(last) - 1].strip().partition(".")[2]) for row in others}
    return len(endings) == 1 and len(last[-1].strip().partition(".")[2]) < endings.pop()


def _scan(data: bytes, separator: str, first: int, width: int, quoted: bool) -> pl.LazyFrame:
    fields = [f"cell{index}" for index in range(width)]
    aligned = separator == SPACES
    cells = pl.scan_csv(
        data,
        has_header=False,
        separator=separators.NONE if aligned else separator,
        quote_char='"' if quoted and not aligned else None,
        skip_lines=first,
        schema=dict.fromkeys(fields[:1] if aligned else fields, pl.String),
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    if not aligned:
        return cells.select(pl.all().str.strip_chars(' "')) if quoted else cells
    words = pl.col(fields[0]).str.extract_all(separators.SPACED_CELL).alias("words")
    return cells.select(words).select(
        pl.col("words").list.get(index, null_on_oob=True).str.strip_chars('"').alias(field)
        for index, field in enumerate(fields)
    )


def _without_asides(
    cells: pl.LazyFrame, separator: str, profile: Profile, blank_is_gap: bool
) -> pl.LazyFrame:
    first = pl.first().fill_null("")
    comment = first.str.contains(rf"^\s*{COMMENT}") & ~first.str.contains(rf"^\s*{MISSING}\s*$")
    blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    cells = cells.filter(~comment if blank_is_gap else ~(comment | blank))
    if separator == SPACES and len(profile.core) > 1:
        # Spaces don't show which cell of a short row is absent, so the whole row is a gap.
        cells = cells.select(
            pl.when(pl.nth(profile.core[-1]).is_not_null())
            .then(pl.all())
            .otherwise(pl.lit("nan"))
            .name.keep()
        )
    return cells


def _shortfall(preamble: list[list[str]], rows: int) -> list[str]:
    for row in preamble:
        match = re.match(
            r"(?i)record length\W+(?:analog:)?(\d+(?:\.\d+)?(?:e\+?\d{1,2})?)(?!\w)", " ".join(row)
        )
        if match and rows < float(match[1]):
            return [f"The file is truncated: its preamble promises {float(match[1]):,.0f} samples."]
    return []
