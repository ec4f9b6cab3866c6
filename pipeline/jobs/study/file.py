"""Finding and reading study files."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import InputError, unknown
from pipeline.jobs.study.tables import Study
from pipeline.jobs.study.toml_slips import explain

BUILT_IN_FOLDER = Path(__file__).parents[2] / "studies"
MOST_BYTES = 10_000_000
_DEEPEST_EXTENSION = 10


@dataclass(frozen=True)
class StudyFile:
    study: Study
    source: str  # a built-in study's name, or an absolute path
    settings: dict[str, Any]  # as read, with `extends` resolved

    def resolve(self, path: str) -> Path:
        """A path in a study is relative to its file."""
        return Path(self.source).parent / os.path.expanduser(path)


def built_in_studies() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.toml"))


def load_study(name_or_path: str | os.PathLike[str]) -> StudyFile:
    try:
        path = _find(str(name_or_path), Path())
    except OSError as error:
        raise InputError(f"Can't read {name_or_path}: {error.strerror}.") from None
    source = path.stem if path.parent == BUILT_IN_FOLDER else str(path)
    return parse_study(_read(path, _DEEPEST_EXTENSION), source)


def parse_study(settings: dict[str, Any], source: str) -> StudyFile:
    try:
        study = Study.from_table(settings)
        study.check()
    except InputError as error:
        raise InputError(f"{Path(source).name}: {error}") from None
    return StudyFile(study, source, settings)


def _find(name: str, folder: Path) -> Path:
    if name in built_in_studies():
        return BUILT_IN_FOLDER / f"{name}.toml"
    for candidate in (name, f"{name}.toml"):
        if (path := folder / os.path.expanduser(candidate)).is_file():
            return path.resolve()
    if name.lower().endswith(".toml") or len(Path(name).parts) > 1:
        raise InputError(
            f"There is no study file {folder / name}. Check the path, or make one with `lyapscope new`."
        )
    raise InputError(f"{unknown('study', name, built_in_studies())} Or give the path of a .toml file.")


def _read(path: Path, depth_left: int) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than a study file may be ({MOST_BYTES:,} bytes): use ranges.")
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {explain(text, error)}") from None
    except RecursionError:
        raise InputError(f"{path} nests its brackets too deeply for a study file.") from None
    if "extends" not in table:
        return table
    if not depth_left:
        raise InputError(f"`extends` in {path} goes in a circle, or over {_DEEPEST_EXTENSION} files deep.")
    base = _read(_find(str(table.pop("extends")), path.parent), depth_left - 1)
    return _merged({key: value for key, value in base.items() if key not in ("name", "description")}, table)


def _merged(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
