"""Telling whether two installations compute the same results."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_fingerprint() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in sources).encode()).hexdigest()
