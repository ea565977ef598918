"""Long work goes to another process, where it cannot slow the page and can be stopped at once."""

import asyncio
import multiprocessing
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

from rulekit.diagnostics import RulekitError
from rulekit.learn.clock import Progress
from rulekit.notes import NoteWarning

Result = TypeVar("Result")


class StoppedError(Exception):
    """The work was stopped on purpose."""


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the workbench, which then ends this process
    warnings.simplefilter("ignore", NoteWarning)
    warnings.filterwarnings(
        "ignore", "Loky-backed"
    )  # folds run in turn here, so that stopping leaves no process behind
    with suppress(EOFError, BrokenPipeError):
        while True:
            job = pipe.recv()
            try:
                pipe.send(("result", job(lambda label, share: pipe.send(("progress", (label, share))))))
            except RulekitError as error:
                pipe.send(("refusal", error))


class Errand:
    """One process, which does one job at a time, and is kept for the next."""

    def __init__(self) -> None:
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._turn = asyncio.Lock()
        #: What the running job last said it was doing, and the share that was done.
        self.progress: tuple[str, float] | None = None

    @property
    def is_busy(self) -> bool:
        return self.progress is not None

    async def run(self, job: Callable[[Progress], Result]) -> Result:
        """`job` must be picklable. Raises StoppedError, or the job's own RulekitError."""
        async with self._turn:
            self.progress, (process, pipe) = ("starting", 0.0), self._started()
            try:
                await asyncio.to_thread(pipe.send, job)
                while (message := await asyncio.to_thread(pipe.recv))[0] == "progress":
                    self.progress = message[1]
            except (EOFError, OSError):
                if self._worker is None:
                    raise StoppedError from None
                self._worker = None
                raise RulekitError("the work ended unexpectedly", "the terminal may say why") from None
            finally:
                self.progress = None
                if self._worker is None:
                    await asyncio.to_thread(process.join)
        if message[0] == "refusal":
            raise message[1]
        return cast(Result, message[1])

    def _started(self) -> tuple[BaseProcess, Connection]:
        if self._worker is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._worker = process, ours
        return self._worker

    def stop(self) -> None:
        if self._worker:
            self._worker[0].terminate()
            self._worker = None
