"""Rerunning the studies that a lake knows, once or on a schedule."""

import os
from pathlib import Path

from rich.console import Console

from lake.activity import Activity, note_activity
from lake.manifest import Manifest, read_manifest, read_manifests
from lake.root import writing
from pipeline.errors import InputError
from pipeline.jobs.executors import open_executor
from pipeline.jobs.run import Outcome, run_study
from pipeline.jobs.study.file import StudyFile, built_in_studies, load_study, parse_study


def is_out_of_reach(manifest: Manifest) -> bool:
    """Its file is gone, or is a colleague's that we may not read."""
    return manifest.source not in built_in_studies() and not os.access(manifest.source, os.R_OK)


def current_study(manifest: Manifest) -> StudyFile:
    """As its file stands now or, if that is out of reach, as it last ran."""
    if is_out_of_reach(manifest):
        return parse_study(manifest.settings, manifest.source)
    file = load_study(manifest.source)
    if file.study.name != manifest.study:
        raise InputError(
            f"{manifest.source} now holds the study {file.study.name!r}. Run that file, then drop or freeze "
            f"{manifest.study!r}."
        )
    return file


def refresh(root: Path, workers: int | None, scheduler: str | None) -> list[Outcome]:
    """Every study that isn't frozen. One that fails doesn't stop the others."""
    outcomes, console = [], Console(stderr=True)
    with open_executor(workers, scheduler) as executor:
        for name in read_manifests(root):
            with writing(root, console.out):
                # Read under the lock: the study may have been dropped or frozen while we waited.
                if not (manifest := read_manifest(root, name)) or manifest.frozen:
                    continue
                if is_out_of_reach(manifest):
                    console.out(f"{name}: can't read {manifest.source}, so its last settings are used")
                try:
                    outcomes.append(run_study(root, current_study(manifest), executor, console))
                except Exception as error:
                    note_activity(root, name, Activity("failed", error=str(error)))
                    outcomes.append(Outcome(name, 0, 0.0, [str(error)]))
    return outcomes
