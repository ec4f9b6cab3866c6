"""Exporting a study."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

from lake.errors import LakeError
from lake.manifest import find_study
from lake.queries import sweeps as sweep_queries
from lake.queries.fetch import Connection
from lake.queries.scores import labelled_images
from lake.root import LakePath, locate_existing
from lake.store import STORE, stored_path
from lake.views import connect
from pipeline.errors import InputError
from pipeline.figures.description import Figure
from pipeline.figures.page import FileFormat, Width
from pipeline.figures.tables import Table
from pipeline.jobs.export import contents
from pipeline.jobs.export.choices import chosen_points, read_values
from pipeline.jobs.export.drawing import draw
from pipeline.jobs.export.folder import Folder, filling, safe_name, safe_names
from pipeline.jobs.export.methods import methods_text
from pipeline.jobs.figures.files import figure_file, table_file
from pipeline.jobs.figures.sources import StoredSweep
from pipeline.jobs.figures.sweeps import comparable_sweeps, ranked_axes

_IMAGES = "images"
_MOST_LATEX_ROWS = 200
_MOST_WAITING = 30_000_000  # bytes of data, of the figures that are not yet drawn
_MOST_NAMED = 3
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
    pool: Executor,
    lake: LakePath = None,
    say: Callable[[str], None] = lambda text: None,
) -> list[str]:
    """Returns the files written, relative to `target`. What the study lacks is left out, and said."""
    root = locate_existing(lake)
    manifest = find_study(root, study)
    study = manifest.study
    if options.compare:
        options = replace(options, compare=find_study(root, options.compare).study)
    if not manifest.finished:
        say(f"{study} has not finished: exporting what it has so far.")
    with connect(root) as connection, filling(target.expanduser(), study) as folder:
        captions = _add_items(_items(connection, study, options, say), options, pool, folder, say)
        folder.add("captions.txt", "\n".join(captions).encode())
        folder.add("methods.txt", methods_text(connection, study).encode())
        if options.images:
            _add_images(connection, root, folder, say)
    if options.images:
        folder.remove_stale(_IMAGES)  # a relabelled image must not stay under its old class
    if left := folder.left_over():
        say(
            f"{len(left):,} files of an earlier export were not made again, and may be out of date: "
            + ", ".join([*left[:_MOST_NAMED], *["..."] * (len(left) > _MOST_NAMED)])
        )
    return list(folder.names)


def _add_items(
    items: Iterable[contents.Item],
    options: Options,
    pool: Executor,
    folder: Folder,
    say: Callable[[str], None],
) -> list[str]:
    """Returns their captions."""
    captions: list[str] = []
    waiting: deque[tuple[str, int, Future[dict[str, bytes]]]] = deque()

    def add(name: str, files: dict[str, bytes]) -> None:
        for extension, content in files.items():
            folder.add(f"{name}.{extension}", content)

    def collect(most: int) -> None:
        while waiting and (waiting[0][2].done() or sum(size for _, size, _ in waiting) > most):
            name, _, drawing = waiting.popleft()
            add(name, drawing.result())

    for name, make in items:
        try:
            made = make()
        except InputError as error:
            say(f"Left out {name}: {error}")
            continue
        if isinstance(made, Figure):
            add(name, {"csv": (data := figure_file(made, "csv"))})
            if options.formats:
                waiting.append((name, len(data), pool.submit(draw, made, options.formats, options.width)))
            collect(_MOST_WAITING)
        elif made and made.rows:
            add(name, _table_files(made))
        else:
            continue
        captions.append(f"{name}\n{made.caption}\n")
    collect(-1)
    return captions


def _table_files(table: Table) -> dict[str, bytes]:
    typeset = table.keeping(_IN_LATEX) if "accuracy_low" in table.columns else table
    latex = {"tex": table_file(typeset, "tex")} if len(table.rows) <= _MOST_LATEX_ROWS else {}
    return {"csv": table_file(table, "csv")} | latex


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
        say(folder)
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
