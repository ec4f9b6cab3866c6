"""Where jobs run: on this process's threads, or on a dask cluster that shares the lake's folder."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.dynamics.cores import usable_cores
from pipeline.errors import InputError
from pipeline.jobs.job import Job, execute

# Runs the jobs and yields each one's row of `runs` as it ends. The callback takes a job's entry and progress.
Executor = Callable[[Path, list[Job], Callable[[str, float], None]], Iterator[dict[str, Any]]]


@contextmanager
def open_executor(workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    if workers is not None and workers < 1:
        raise InputError(f"workers = {workers}: expected 1 or more, or leave it out to use every core.")
    if scheduler is None:
        yield partial(_run_on_threads, workers or usable_cores())
        return
    from pipeline.jobs.cluster import connect_cluster, run_on_cluster

    with connect_cluster(scheduler) as client:
        yield partial(run_on_cluster, client)


def _run_on_threads(
    workers: int, root: Path, jobs: list[Job], progress: Callable[[str, float], None]
) -> Iterator[dict[str, Any]]:
    # Even a lone job gets a thread, which leaves the main one free to hear Ctrl-C.
    pool = ThreadPoolExecutor(1 if all(job.parallel for job in jobs) else workers)
    interrupted = False
    try:
        futures = [pool.submit(execute, root, job, partial(progress, job.entry)) for job in jobs]
        for future in as_completed(futures):
            yield future.result()
    except (KeyboardInterrupt, GeneratorExit):
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)
