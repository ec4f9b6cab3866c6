"""A few workers shared by all viewers. Equal requests share one job, and recent results are kept."""

import hashlib
import io
import pickle
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from dashboard.on_demand.worker import Cap, Worker
from pipeline.errors import InputError

WORKERS = 3
_KEPT_BYTES = 2**28
_KEPT_JOBS = 500
_PATIENCE_SECONDS = 5  # a job that nobody has asked about for this long is dropped


class Job:
    def __init__(self) -> None:
        self.size = 0
        self.asked = time.monotonic()
        self.outcome: Any = None
        self.finished = threading.Event()

    def is_wanted(self) -> bool:
        return time.monotonic() - self.asked < _PATIENCE_SECONDS

    def wait(self, seconds: float) -> bool:
        self.asked = time.monotonic()
        return self.finished.wait(seconds)

    def wait_to_the_end(self) -> None:
        while not self.wait(_PATIENCE_SECONDS / 10):
            pass

    def result(self) -> Any:
        if isinstance(self.outcome, Exception):
            raise self.outcome.with_traceback(None)
        return self.outcome


class Pool:
    def __init__(self, workers: int = WORKERS) -> None:
        self._idle: queue.LifoQueue[Worker | None] = queue.LifoQueue()  # the last one used is the warmest
        for _ in range(workers):
            self._idle.put(None)
        self._jobs: dict[bytes, Job] = {}
        self._lock = threading.Lock()

    def submit(self, cap: Cap, function: Callable[..., Any], *arguments: Any, identity: Any = None) -> Job:
        """`identity` stands for arguments too large to compare at every click."""
        request = function, arguments
        key = hashlib.sha256(_pickled(request if identity is None else (function, identity))).digest()
        with self._lock:
            job = self._jobs.pop(key, None)
            # A failure may pass, so it is kept only while it is being looked at.
            if job is None or (isinstance(job.outcome, Exception) and not job.is_wanted()):
                job = Job()
                threading.Thread(target=self._run, args=(job, request, cap), daemon=True).start()
            self._jobs[key] = job
            while len(self._jobs) > 1 and (
                len(self._jobs) > _KEPT_JOBS or sum(kept.size for kept in self._jobs.values()) > _KEPT_BYTES
            ):
                del self._jobs[next(iter(self._jobs))]
        return job

    def _run(self, job: Job, request: Any, cap: Cap) -> None:
        worker = self._idle.get()
        try:
            if not job.is_wanted():
                raise InputError("The computation was dropped while it waited its turn. Try again.")
            worker = worker if worker and worker.alive else Worker()
            answer = worker.call(pickle.dumps(request), cap, job.is_wanted)
            job.size, job.outcome = len(answer), pickle.loads(answer)
        except Exception as error:
            job.outcome = error
        finally:
            self._idle.put(worker)
            job.finished.set()


def _pickled(value: Any) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # no back references, so equal values give equal bytes
    pickler.dump(value)
    return file.getvalue()
