"""Verdicts on recordings: the one path behind the command, the Python function and the page."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lake.root import LakePath, is_lake, locate_existing
from lake.store import stored_path
from pipeline.errors import InputError
from pipeline.signals.reading.folders import find_recordings
from pipeline.signals.reading.sources import check_dt, read_array, read_recording
from pipeline.signals.reading.timing.ranges import Moment
from pipeline.signals.recording import Channel, Recording

Result = dict[str, Any]
Assess = Callable[[Channel], Result]


def classify(
    source: Any,
    *,
    column: str | int | None = None,
    dt: float | None = None,
    start: Moment | None = None,
    stop: Moment | None = None,
    model: str | None = None,
    lake: LakePath = None,
) -> list[Result]:
    """Say whether each signal is chaotic, regular or stochastic; one dictionary per signal.

    `source` is a file, a folder, a list of those, an array or a data frame. `column` is a name or a
    number from 1. `start` and `stop` are in the recording's own time. `model` names a model in `lake`.
    A file that fails gives `file` and `error`, and the others are still classified. An array that
    fails raises InputError.
    """
    check_dt(dt)
    assess = _assessor(model, lake)
    if isinstance(source, Recording):
        return classify_recording(source, assess)
    paths = (
        source
        if isinstance(source, list | tuple)
        else list(source)
        if isinstance(source, Iterator)
        else [source]
    )
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        recording = read_array(paths if isinstance(source, Iterator) else source, column, dt, start, stop)
        results = classify_recording(recording, assess)
        if all("error" in result for result in results):
            raise InputError(results[0]["error"])
        return results

    results = []
    for path in dict.fromkeys(map(os.fspath, paths)):
        files = find_recordings([path], skip_folder=is_lake)
        if not files:
            error = "This folder holds no recordings. Expected files such as .csv, .txt, .xlsx, .mat or .wav."
            results.append({"file": path, "error": error})
        for file in files:
            name = path if file == Path(path) else str(file)
            try:
                results += classify_recording(read_recording(name, column, dt, start, stop), assess)
            except InputError as failure:
                results.append({"file": name, "error": str(failure)})
    return results


def judge_channel(channel: Channel, detector: Any = None) -> Result:
    from pipeline.signals.verdict import judge

    return judge(channel.values, channel.dt, channel.time_unit, detector).as_dict()


def classify_recording(recording: Recording, assess: Assess = judge_channel) -> list[Result]:
    results = []
    for channel in recording.channels:
        where = {"file": recording.name, "column": channel.name, "column_number": channel.number}
        try:
            found = assess(channel)
        except InputError as failure:
            results.append(where | {"error": str(failure), "notes": [*recording.notes, *channel.notes]})
            continue
        read = {"samples": len(channel.values), "dt": channel.dt, "time_unit": channel.time_unit}
        results.append(where | found | read | {"notes": [*recording.notes, *channel.notes, *found["notes"]]})
    return results


def _assessor(model: str | None, lake: LakePath) -> Assess:
    """Looked up before any file is read, so that a wrong name is one error and not one a file."""
    if model is None:
        return judge_channel
    from pipeline.jobs.apply import find_model

    root = locate_existing(lake)
    row = find_model(root, model)
    name = f"{row['study']}/{row['model']}"
    if row["network"] == "detector":
        from pipeline.signals.detection.detector import Detector

        detector = Detector.load(stored_path(root, row["head_path"]))
        return lambda channel: judge_channel(channel, detector) | {"model": name}
    return partial(_judge_and_predict, root, name)


def _judge_and_predict(root: Path, name: str, channel: Channel) -> Result:
    from pipeline.jobs.apply import apply_model

    verdict = judge_channel(channel)
    applied = apply_model(root, name, channel.values, channel.dt)
    return verdict | {
        "model": applied["model"],
        "predicted": applied["predicted"],
        "model_probabilities": applied["probabilities"],
        "notes": [*verdict["notes"], *applied["notes"]],
    }
