"""Seeds, threads, other processes, progress and Ctrl-C."""

import _thread
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl

import mdplm
from mdplm.running import Monitor, computing
from samples import curved, fit

TABLE = curved()


def searched(**options):
    model = mdplm.MDPLM.from_formula("y ~ .", TABLE, layers=1, cv=4)
    result = fit(model, **{"chains": 4} | options)
    return np.r_[result.predict(TABLE), result.traces["log_likelihood"].ravel(), result.path.cMSE]


def test_the_seed_alone_decides_the_draws():
    np.testing.assert_array_equal(searched(n_jobs=1), searched(n_jobs=3))
    assert not np.array_equal(searched(seed=1), searched(seed=2))


def test_a_dask_cluster_gives_the_same_result_even_if_a_worker_dies():
    from distributed import Client, LocalCluster, SchedulerPlugin

    killed = []

    class KillMidway(SchedulerPlugin):
        finished = 0

        def transition(self, key, start, finish, *args, **kwargs):
            self.finished += finish == "memory"
            if self.finished == 2 and not killed:
                killed.append(victim)
                os.kill(victim, signal.SIGKILL)

    expected = searched()
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        np.testing.assert_array_equal(searched(n_jobs=None), expected)
        assert all(client.run(lambda: "mdplm.mixture.sampling" in sys.modules).values())
        victim = min(client.run(os.getpid).values())
        cluster.scheduler.add_plugin(KillMidway())
        np.testing.assert_array_equal(searched(n_jobs=None), expected)
    assert killed


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("warmup", [10, 10**9])
def test_ctrl_c_stops_every_thread_and_keeps_the_draws(n_jobs, warmup, monkeypatch, request):
    monitors, advance, once = [], Monitor.advance, threading.Lock()

    def interrupting(monitor, sweeps=0):
        if sweeps > 200 and once.acquire(blocking=False):
            monitors.append(monitor)
            _thread.interrupt_main()
        advance(monitor, sweeps)

    monkeypatch.setattr(Monitor, "advance", interrupting)
    # A shell's background job inherits an ignored SIGINT.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    model = mdplm.MDPLM.from_formula("y ~ .", TABLE)
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(chains=4, warmup=warmup, draws=100_000, thin=50, n_jobs=n_jobs)
    assert monitors[0]._running == 0
    assert caught.value.results is model.partial_results
    if warmup > 10:
        assert model.partial_results is None
    else:
        assert np.corrcoef(model.partial_results.predict(), TABLE.y)[0, 1] > 0.9
        assert "results" in str(model.partial_results.summary())


def test_progress_is_quiet_in_a_log_unless_asked_for(capsys):
    model = mdplm.DPLM.from_formula("y ~ .", TABLE)
    fit(model, warmup=20_000)
    assert capsys.readouterr() == ("", "")
    fit(model, progress=True)
    assert "170/170" in capsys.readouterr().err


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.strip()


def test_importing_the_package_leaves_the_heavy_libraries_alone():
    heavy = "{'sklearn', 'statsmodels', 'matplotlib', 'arviz', 'formulaic', 'scipy.stats', 'rpy2'}"
    assert python(f"import sys, mdplm; print({heavy} & set(sys.modules))") == "set()"


def test_the_portable_build_can_be_chosen():
    code = "from mdplm._native import core; print(core.__name__)"
    assert python(code, MDPLM_PORTABLE="1") == "mdplm._core_portable"


def test_a_wheel_without_the_avx2_core_uses_the_portable_one():
    code = "import sys; sys.modules['mdplm._core_avx2'] = None; import mdplm._native as n; "
    assert python(code + "print(n.INSTRUCTION_SET)") == "portable"


@pytest.mark.parametrize(
    ("n_jobs", "config"), [(1, {}), (None, {"n_jobs": 1}), (None, {"backend": "sequential"})]
)
def test_one_job_starts_no_thread(n_jobs, config, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread started"))
    many = curved(3000)
    with joblib.parallel_config(**config):
        result = fit(mdplm.MDPLM.from_formula("y ~ .", TABLE, layers=1, cv=2), n_jobs=n_jobs)
        assert len(result.predict(many)) == len(result.predict_distribution(many).std()) == 3000
        assert len(result.marginal_effects()) == 2


def test_the_blas_limit_is_restored_by_whichever_thread_finishes_last():
    def limits():
        return [pool["num_threads"] for pool in computing._pools.select(user_api="blas").info()]

    before, widened = limits(), computing._pools.limit(limits=2, user_api="blas")
    try:
        with threadpoolctl.threadpool_limits(None):  # lets other threads set limits
            pass
        with ThreadPoolExecutor(1) as other:
            with computing:
                other.submit(computing.__enter__).result()
            assert set(limits()) == {1}
            other.submit(computing.__exit__).result()
        assert set(limits()) == {2}
    finally:
        with widened:
            pass
    assert limits() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_python_can_leave_while_a_daemon_thread_fits(n_jobs):
    code = f"""
import threading, time, mdplm
model = mdplm.DPLM.from_formula("y ~ .", mdplm.datasets.line_and_cubic(200, seed=1))
threading.Thread(target=model.fit, kwargs=dict(warmup=10**9, n_jobs={n_jobs}), daemon=True).start()
time.sleep(0.4)
print("leaving")
"""
    assert python(code) == "leaving"
