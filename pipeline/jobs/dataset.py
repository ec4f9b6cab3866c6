"""What models learn from: the labelled samples, and each fold's split."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lake.parquet import read_table
from lake.store import digest, entry_name
from pipeline.errors import InputError
from pipeline.jobs.context import Context
from pipeline.jobs.ids import as_text
from pipeline.jobs.job import Job, Workspace
from pipeline.jobs.orbits import PlannedSweep
from pipeline.jobs.samples import FLAGS, SampleSet
from pipeline.models import splits

SIDES = ("train", "validation", "test")


@dataclass(frozen=True)
class Fold:
    labels: np.ndarray  # indices into the classes
    sides: np.ndarray  # indices into SIDES
    class_count: int

    def side(self, name: str) -> np.ndarray:
        return np.flatnonzero(self.sides == SIDES.index(name))


@dataclass(frozen=True)
class Dataset:
    """Ordered by sample id, so that reordering a study's sweeps changes no model."""

    positions: np.ndarray  # in the study's samples
    ids: np.ndarray
    classes: list[str]
    folds: list[Fold]
    transient: np.ndarray
    flagged: np.ndarray
    relabelled: np.ndarray
    excluded: int


def prepare_dataset(context: Context, samples: SampleSet) -> Dataset:
    settings = context.study.split
    entry = entry_name("splits", digest(splits.VERSION, samples.entry, asdict(settings)))
    context.run("split", [Job(entry, partial(_split, samples, settings))])
    context.show(entry)
    if not (context.has(entry) and context.has(samples.entry)):
        # A dry run only counts, so any labels will do.
        everything, none = np.arange(len(samples)), np.zeros(len(samples), bool)
        folds = [Fold(everything, np.full(len(samples), fold), 0) for fold in range(settings.folds)]
        return Dataset(everything, samples.ids, [], folds, none, none, none, 0)

    table = read_table(context.root / samples.entry, "samples", ["label", "computed_label", "excluded"])
    positions, names = _usable(context.root, samples)
    classes, labels = np.unique(names, return_inverse=True)
    stored = read_table(context.root / entry, "splits", ["split"])["split"]
    sides = pc.index_in(stored, pa.array(SIDES)).to_numpy().reshape(settings.folds, -1)
    flags = np.load(context.root / samples.entry / FLAGS)[positions]
    return Dataset(
        positions,
        samples.ids[positions],
        classes.tolist(),
        [Fold(labels, fold_sides, len(classes)) for fold_sides in sides],
        transient=flags[:, 0],
        flagged=flags.any(axis=1),
        relabelled=(table["label"].to_numpy() != table["computed_label"].to_numpy())[positions],
        excluded=int(table["excluded"].to_numpy().sum()),
    )


def _usable(root: Path, samples: SampleSet) -> tuple[np.ndarray, np.ndarray]:
    table = read_table(root / samples.entry, "samples", ["label", "excluded"])
    positions = np.flatnonzero(table["label"].is_valid().to_numpy() & ~table["excluded"].to_numpy())
    positions = positions[np.argsort(samples.ids[positions])]
    return positions, table["label"].to_numpy()[positions].astype(str)


def _point(width: int, sweep: PlannedSweep) -> np.ndarray:
    batch = sweep.batch
    point = batch.parameters if batch.orders is None else np.hstack([batch.parameters, batch.orders])
    return np.pad(point, ((0, 0), (0, width - point.shape[1])))


def _split(samples: SampleSet, settings: splits.SplitSettings, workspace: Workspace) -> None:
    positions, labels = _usable(workspace.root, samples)
    if len(classes := np.unique(labels)) < 2:
        found = f"every labelled sample is {str(classes[0])!r}" if len(classes) else "no sample has a label"
        raise InputError(f"A model needs two classes, but {found}. Widen the sweep, or remove [[models]].")
    samples = samples.take(positions)
    width = max(sweep.batch.parameters.shape[1] + sweep.batch.starts.shape[1] for sweep in samples.sweeps)
    points = samples.per_sample(partial(_point, width), float, width)
    orbits, systems = (
        as_text(samples.orbit_ids).to_numpy(zero_copy_only=False).astype(str),
        samples.systems.astype(str),
    )
    folds = range(settings.folds)
    sides = [splits.assign_splits(settings, labels, orbits, systems, points, fold) for fold in folds]
    columns = {"fold": np.repeat(folds, len(samples)), "sample_id": as_text(np.tile(samples.ids, len(folds)))}
    workspace.write("splits", columns | {"split": np.concatenate(sides)})
