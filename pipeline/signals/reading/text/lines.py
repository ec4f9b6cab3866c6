"""Bytes as lines of text, without splitting all of a large file."""

import io
import re
from itertools import islice

from charset_normalizer import from_bytes

from pipeline.signals.reading.cells.block import PROBES

# With ASCII on the list, the library accepts valid UTF-8 without weighing it against the rest.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_LONGEST_PROBE = 100_000


def as_utf8(data: bytes) -> bytes:
    """The text in UTF-8 with no byte-order mark and lines that end in a line feed."""
    head = data[: data.rfind(b"\n", 0, 65_536) // 4 * 4 if len(data) > 65_536 else None][:65_536]
    match = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if match and match.encoding not in ("ascii", "utf_8"):
        data = data.decode(match.encoding, "replace").encode()
    # A logger that lost power leaves zeros after its last line.
    data = data.removeprefix(b"\xef\xbb\xbf").rstrip(b"\x00\x1a")
    if re.search(rb"\r(?!\n)", data[:65_536]):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data


def decoded(line: bytes) -> str:
    return line[:_LONGEST_PROBE].decode(errors="replace").rstrip("\r\n")


def first_lines(data: bytes, count: int) -> list[str]:
    return [decoded(line) for line in islice(io.BytesIO(data), count)]


def probe_lines(data: bytes, line_count: int) -> list[str]:
    """Whole lines from evenly spaced places in the file."""
    if line_count <= PROBES:
        return first_lines(data, line_count)
    starts = {data.find(b"\n", len(data) * place // PROBES) + 1 for place in range(PROBES)}
    lines = []
    for start in sorted(starts):
        end = data.find(b"\n", start)
        # Skipping a blank line keeps a double-spaced file from looking empty.
        if end - start <= 1:
            start, end = end + 1, data.find(b"\n", end + 1)
        if end > 0:
            lines.append(decoded(data[start:end]))
    return lines


def last_lines(data: bytes, count: int) -> list[str]:
    return [decoded(line) for line in data[-65_536:].removesuffix(b"\n").split(b"\n")[-count:]]
