"""A drawn page as a PNG file.

Pillow tries every filter on every row, which takes longer than drawing the page and, on a page that is mostly
blank, makes the file no smaller. These rows are left unfiltered.
"""

import struct
import zlib

import numpy as np
from PIL import Image


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def to_png(rgba: np.ndarray, dots_per_inch: int) -> bytes:
    """Of opaque pixels (height, width, 4)."""
    height, width, _ = rgba.shape
    rows = np.frombuffer(Image.fromarray(rgba).tobytes("raw", "RGB"), np.uint8).reshape(height, -1)
    per_metre = round(dots_per_inch / 0.0254)
    chunks = {
        b"IHDR": struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"pHYs": struct.pack(">2IB", per_metre, per_metre, 1),
        b"IDAT": zlib.compress(np.pad(rows, ((0, 0), (1, 0))).data, 2),  # a row starts with its filter, 0
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(_chunk, chunks, chunks.values()))
