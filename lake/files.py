"""Writing files so that a reader or a crash never meets half of one."""

import json
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any


def sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":  # Windows can't open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _temporary_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not tempfile, whose private permissions would shut out the rest of a Unix group.
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def replace_json(path: Path, content: Any, durable: bool = True) -> None:
    temporary = _temporary_beside(path)
    try:
        temporary.write_text(json.dumps(content), encoding="utf-8")
        if durable:
            sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        sync(path.parent)


def link_or_copy(source: Path, target: Path) -> None:
    temporary = _temporary_beside(target)
    try:
        try:
            temporary.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def is_intact(path: Path | str, size: int) -> bool:
    """It has its size and, if it is Parquet, its closing mark, which a power cut can leave as zeros."""
    try:
        if not str(path).endswith(".parquet"):
            # Making a Path would take longer than the call, and a study has many pictures.
            return os.stat(path).st_size == size  # noqa: PTH116
        with Path(path).open("rb") as file:
            file.seek(max(size - 4, 0))
            return file.read(5) == b"PAR1"
    except FileNotFoundError:
        return False


def free_bytes(folder: Path) -> int:
    """On the disk where the folder is, or will be."""
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
