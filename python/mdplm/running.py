"""Parallel jobs, their progress, and stopping them. Jobs are pure, so any joblib backend works."""

import atexit
import multiprocessing.util  # noqa: F401  Its exit handler, which closes pools, must follow ours.
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from mdplm.errors import whole_number

T = TypeVar("T")
U = TypeVar("U")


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
        computing.check_exit()
        if self._is_stopping:
            raise KeyboardInterrupt
        with self._changed:
            if self._bar is not None:
                self._bar.update(sweeps)

    def extend(self, sweeps: int) -> None:
        with self._changed:
            if self._bar is not None:
                self._bar.total += sweeps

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
                self._bar.update(self._bar.total - self._bar.n)
        finally:
            with self._changed:
                if self._bar is not None:
                    self._bar.close()
                self._bar = None


class _Computing:
    """Surrounds all heavy work, in whichever thread.

    BLAS is held to one thread, since it rounds differently with more and would compete with ours.
    Python's exit waits for the work to stop, since a daemon thread that returns from the core
    afterwards aborts the process.
    """

    def __init__(self) -> None:
        self.is_exiting = False
        self._changed = threading.Condition()
        self._users = 0
        atexit.register(self._wind_up)

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def check_exit(self) -> None:
        if self.is_exiting and threading.current_thread() is not threading.main_thread():
            raise SystemExit

    def __enter__(self) -> None:
        with self._changed:
            self.check_exit()
            if self._users == 0:
                self._limits = self._pools.limit(limits=1, user_api="blas")
                # threadpoolctl ignores other threads until this one leaves a with block, and the
                # last thread to finish may well be another.
                with self._pools.limit():
                    pass
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._users -= 1
            if self._users == 0:
                with self._limits:  # restores them
                    self._changed.notify_all()

    def _wind_up(self) -> None:
        with self._changed:
            self.is_exiting = True
            self._changed.wait_for(lambda: self._users == 0, timeout=30)


computing = _Computing()


def _run(monitor: Monitor, job: Callable[[], T]) -> T | BaseException:
    try:
        with computing:
            return monitor.run(job)
    except (KeyboardInterrupt, SystemExit) as stop:
        if threading.current_thread() is threading.main_thread():
            raise
        return stop  # raised, it would kill the pool's thread noisily


class Runner:
    """``n_jobs`` of None follows joblib.parallel_config, and otherwise means all cores."""

    def __init__(self, n_jobs: int | None = 1, monitor: Monitor | None = None) -> None:
        self.n_jobs = n_jobs if n_jobs is None else whole_number("n_jobs", n_jobs, -1024)
        if self.n_jobs == 0:
            raise ValueError("n_jobs must not be 0; use -1 for all cores")
        self.monitor = monitor or Monitor()

    def map(self, jobs: Iterable[Callable[[], T]], in_process: bool = False) -> list[T]:
        """``in_process`` is for pieces of one prediction, which are too small to send away."""
        jobs = list(jobs)
        with computing:
            if len(jobs) == 1 or (n_jobs := self._workers()) == 1:
                return [job() for job in jobs]
            from joblib import Parallel, delayed

            backend = "threading" if in_process else None
            try:
                parallel = Parallel(n_jobs, backend, prefer="threads", batch_size=1)
                results = list(parallel(delayed(_run)(self.monitor, job) for job in jobs))
            except BaseException:
                self.monitor.stop()
                raise
            computing.check_exit()
            return results

    def both(self, first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
        jobs: list[Callable[[], Any]] = [first, second]
        ours, theirs = self.map(jobs, in_process=True)
        return ours, theirs

    def _workers(self) -> int:
        if self.n_jobs == 1:
            return 1
        from joblib.parallel import SequentialBackend, get_active_backend

        backend, configured = get_active_backend()
        return 1 if isinstance(backend, SequentialBackend) else self.n_jobs or configured or -1

    def inline(self) -> "Runner":
        """For work inside a job."""
        return Runner(1, self.monitor)
