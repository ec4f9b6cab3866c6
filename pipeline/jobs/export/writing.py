"""Exporting a study."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lake.errors import LakeError
from lake.manifest import read_manifests
from lake.queries import sweeps as sweep_queries
from lake.queries.fetch import Connection
from lake.queries.scores import labelled_images
from lake.root import LakePath, locate_existing
from lake.store import STORE, stored_path
from lake.views import connect
from pipeline.errors import InputError, unknown
from pipeline.figures.description import Figure
from pipeline.figures.page import FileFormat, Width
from pipeline.figures.tables import Table
from pipeline.jobs.export import contents
from pipeline.jobs.export.choices import chosen_points, read_values
from pipeline.jobs.export.folder import Folder, filling, safe_name, safe_names
from pipeline.jobs.export.methods import methods_text
from pipeline.jobs.figures.files import figure_file, figure_files, table_file
from pipeline.jobs.figures.sources import StoredSweep
from pipeline.jobs.figures.sweeps import comparable_sweeps, ranked_axes

_IMAGES = "images"
_MOST_LATEX_ROWS = 100
_IN_LATEX = ("model", "accuracy", "macro_f1", "mcc", "auc")  # as many metrics as fit across a page


@dataclass(frozen=True)
class Options:
    formats: Sequence[FileFormat] = ("pdf",)
    width: Width = "single"
    orbits: Sequence[str] = ()
    at: Sequence[str] = ()
    compare: str | None = None
    images: bool = False


def export_study(
    study: str,
    target: Path,
    options: Options,
    lake: LakePath = None,
    say: Callable[[str], None] = lambda text: None,
) -> list[str]:
    """Returns the files written, relative to `target`. What the study lacks is left out, and said."""
    root = locate_existing(lake)
    manifests = read_manifests(root)
    for name in (study, options.compare or study):
        if name not in manifests:
            raise unknown("study in this lake,", name, manifests)
    if not manifests[study].finished:
        say(f"{study} has not finished: exporting what it has so far.")
    with connect(root) as connection, filling(target.expanduser(), study) as folder:
        captions = []
        for name, make in _items(connection, study, options, say):
            try:
                made = make()
            except InputError as error:
                say(f"Left out {name}: {error}")
                continue
            if made and (files := _files(made, options)):
                say(name)
                captions.append(f"{name}\n{made.caption}\n")
                for extension, content in files.items():
                    folder.add(f"{name}.{extension}", content)
        folder.add("captions.txt", "\n".join(captions).encode())
        folder.add("methods.txt", methods_text(connection, study).encode())
        if options.images:
            _add_images(connection, root, folder, say)
    if options.images:
        folder.remove_stale(_IMAGES)  # a relabelled image must not stay under its old class
    return list(folder.names)


def _files(made: Figure | Table, options: Options) -> dict[str, bytes]:
    if isinstance(made, Figure):
        return figure_files(made, options.formats, options.width) | {"csv": figure_file(made, "csv")}
    if not made.rows:
        return {}
    typeset = made.keeping(_IN_LATEX) if "accuracy_low" in made.columns else made
    latex = {"tex": table_file(typeset, "tex")} if len(made.rows) <= _MOST_LATEX_ROWS else {}
    return {"csv": table_file(made, "csv")} | latex


def _under(folder: str, items: Iterable[contents.Item]) -> Iterator[contents.Item]:
    return ((f"{folder}/{name}", make) for name, make in items)


def _items(
    connection: Connection, study: str, options: Options, say: Callable[[str], None]
) -> Iterator[contents.Item]:
    sources = []
    for row in sweep_queries.sweeps(connection, study):
        source = StoredSweep(connection, study, row["sweep"])
        try:
            source.orbit(0)
        except InputError as error:
            say(f"Left out sweep {source.number}: {error}")
        else:
            sources.append(source)
    fixed = {name: value for text in options.at for name, value in read_values(text, sources).items()}
    points = chosen_points(options.orbits, sources, fixed) if options.orbits else {}
    others = [_counterpart(source, options.compare, fixed) for source in sources]
    if options.compare and not any(others):
        raise InputError(
            f"{options.compare!r} can't be overlaid: it must be another study that "
            "sweeps the same system over the same axis."
        )
    for source, other in zip(sources, others, strict=True):
        folder = f"sweep-{source.number}-{safe_name(source.system.name)}"
        yield from _under(folder, contents.sweep_items(source, fixed, other))
        yield from _under(folder, contents.orbit_items(source, points.get(source.number)))
    yield from _under("models", contents.model_items(connection, study))
    yield "recordings", lambda: contents.recordings_table(connection, study)


def _counterpart(source: StoredSweep, study: str | None, fixed: dict[str, float]) -> StoredSweep | None:
    x = next((name for name in ranked_axes(source) if name not in fixed), "")
    matches = [sweep for name, sweep in comparable_sweeps(source.connection, source, x) if name == study]
    return StoredSweep(source.connection, study, matches[0]) if study and matches else None


def _add_images(connection: Connection, root: Path, folder: Folder, say: Callable[[str], None]) -> None:
    records, rows = [], labelled_images(connection, folder.study)
    safe = {key: safe_names(row[key] for row in rows) for key in ("kind", "label", "sample_id")}
    for row in rows:
        name = "/".join(names[row[key]] for key, names in safe.items()) + ".png"
        picture = stored_path(root, row.pop("path"))
        if not (picture.is_file() and picture.resolve().is_relative_to((root / STORE).resolve())):
            raise LakeError(
                f"{picture} is missing, or leads out of the lake. `lyapscope refresh` rebuilds it."
            )
        folder.add(f"{_IMAGES}/{name}", picture.read_bytes())
        records.append({"file": name} | row)
    if records:
        folder.add(f"{_IMAGES}/index.csv", table_file(Table.of(records), "csv"))
    say(f"{len(records):,} images" if records else "The study has no images: add an [images] table to it.")
