"""Parallel jobs, their progress, and stopping them. Jobs are pure, so any joblib backend works."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from mdplm.errors import whole_number

T = TypeVar("T")


class Monitor:
    """What jobs in this process report to. A copy sent to another process does nothing."""

    def __init__(self, progress: bool | None = False) -> None:
        self.salvage: dict[int, Any] | None = None
        self._progress = progress
        self._bar: Any = None
        self._is_stopping = False
        self._running = 0
        self._changed = threading.Condition()

    def __reduce__(self) -> tuple[type["Monitor"], tuple[()]]:
        return Monitor, ()

    def advance(self, sweeps: int = 0) -> None:
        if self._is_stopping:
            raise KeyboardInterrupt
        with self._changed:
            if self._bar is not None:
                self._bar.update(sweeps)

    def run(self, job: Callable[[], T]) -> T:
        with self._changed:
            self._running += 1
        try:
            self.advance()
            return job()
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def stop(self) -> None:
        """Returns once every running job has stopped."""
        self._is_stopping = True
        with self._changed:
            self._changed.wait_for(lambda: self._running == 0, timeout=5)

    @contextmanager
    def stage(self, description: str, sweeps: int) -> Iterator[None]:
        is_interactive = "ipykernel" in sys.modules or (
            sys.stderr is not None and sys.stderr.isatty()
        )
        if is_interactive if self._progress is None else self._progress:
            from tqdm import tqdm

            # A text bar needs no widgets in a notebook. Unasked, it spares quick fits.
            self._bar = tqdm(
                desc=description,
                total=sweeps,
                unit=" sweeps",
                leave=bool(self._progress),
                delay=0 if self._progress else 0.3,
            )
        try:
            yield
            if self._bar is not None:
                self._bar.update(sweeps - self._bar.n)
        finally:
            with self._changed:
                if self._bar is not None:
                    self._bar.close()
                self._bar = None


class _SingleThreadedAlgebra:
    """BLAS rounds differently with more threads, and would compete with our own.

    Its setting belongs to the process, so the last thread to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._pools: Any = None

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        with self._lock:
            self._pools = self._pools or ThreadpoolController()
            if self._users == 0:
                self._limits = self._pools.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limits.restore_original_limits()


single_threaded_algebra = _SingleThreadedAlgebra()


def _run(monitor: Monitor, job: Callable[[], T]) -> T | KeyboardInterrupt:
    try:
        with single_threaded_algebra:
            return monitor.run(job)
    except KeyboardInterrupt as stop:
        if threading.current_thread() is threading.main_thread():
            raise
        return stop  # raised, it would kill the pool's thread noisily


class Runner:
    def __init__(self, n_jobs: int | None = 1, monitor: Monitor | None = None) -> None:
        self.n_jobs = -1 if n_jobs is None else whole_number("n_jobs", n_jobs, -1024)
        if self.n_jobs == 0:
            raise ValueError("n_jobs must not be 0; use -1 for all cores")
        self.monitor = monitor or Monitor()

    def map(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        jobs = list(jobs)
        if self.n_jobs == 1 or len(jobs) == 1:
            return [job() for job in jobs]
        from joblib import Parallel, delayed

        try:
            parallel = Parallel(self.n_jobs, prefer="threads", batch_size=1)
            return list(parallel(delayed(_run)(self.monitor, job) for job in jobs))
        except BaseException:
            self.monitor.stop()
            raise

    def inline(self) -> "Runner":
        """For work inside a job."""
        return Runner(1, self.monitor)


def in_threads(jobs: list[Callable[[], T]]) -> list[T]:
    """Pieces of one prediction, which are too small to send to other processes."""
    if len(jobs) == 1:
        return [jobs[0]()]
    from joblib import parallel_config

    with parallel_config(backend="threading"):
        return Runner(-1).map(jobs)
