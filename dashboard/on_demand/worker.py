"""A process that computes for viewers, so that compiling, a runaway query or a crash spares the server.

Calls and answers are pickled between the server and its own child. No bytes that come from a lake or a viewer
are ever unpickled.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import psutil

from lake.errors import LakeError
from pipeline.errors import InputError
from pipeline.startup import collect_garbage_rarely, keep_pandas_out_of_arrow

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Cap:
    seconds: float
    gigabytes: float
    advice: str  # what to do about work that passes either


def _read_messages(stream: IO[bytes], messages: queue.SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError), stream:
        while True:
            messages.put(pickle.load(stream))


def _write_message(stream: IO[bytes], message: bytes) -> None:
    pickle.dump(message, stream)
    stream.flush()


class Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "dashboard.on_demand.worker"]
        environment = os.environ | {"JAX_PLATFORMS": "cpu"}  # an accelerator's memory is for training
        self._process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(
            target=_read_messages, args=(self._process.stdout, self._answers), daemon=True
        ).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: bytes, cap: Cap, is_wanted: Callable[[], bool]) -> bytes:
        """The pickled result, or error, of a pickled function and its arguments."""
        deadline, reason = time.monotonic() + cap.seconds, "The computation ended unexpectedly."
        with suppress(OSError, psutil.Error):
            most_memory = self._process.memory_info().rss + cap.gigabytes * 1e9
            _write_message(self._process.stdin, request)
            while self.alive and is_wanted():
                with suppress(queue.Empty):
                    return self._answers.get(timeout=_POLL_SECONDS)
                if time.monotonic() > deadline:
                    reason = f"Stopped at the limit of {cap.seconds:g} s."
                    break
                if self._process.memory_info().rss > most_memory:
                    reason = f"Stopped at the limit of {cap.gigabytes:g} GB of memory."
                    break
        self.end()
        raise InputError(f"{reason} {cap.advice}")

    def end(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps(function(*arguments))
    except (InputError, LakeError) as error:
        return pickle.dumps(InputError(str(error)))
    except Exception:
        traceback.print_exc()
        return pickle.dumps(
            InputError("The computation failed. The terminal that runs the dashboard shows why.")
        )


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    keep_pandas_out_of_arrow()
    # Libraries that print, or read, must not meet our messages.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read_until_server_ends() -> None:
        _read_messages(questions, requests)
        os._exit(0)

    threading.Thread(target=read_until_server_ends, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            _write_message(answers, _answer(requests.get()))


if __name__ == "__main__":
    _serve()
