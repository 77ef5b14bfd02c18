"""Chains that continue in stages, and the sampler's short cuts."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdplm
from mdplm.mixture.fitted import Layer
from mdplm.mixture.fitting import LayerFit
from mdplm.mixture.sampling import Run, Schedule, gather
from mdplm.mixture.stages import Stages
from mdplm.running import Monitor, Runner
from samples import quick, respond, two_lines

SEED = np.random.SeedSequence(1)


def layer_fit(table, **options):
    model = mdplm.DPGLM.from_formula("y ~ .", table, **options)
    return LayerFit(model._recipe, model._training.rows, Schedule.for_rows(len(table)))


def test_a_chain_sent_to_another_process_retraces_its_stages():
    schedule = Schedule(1, 30, 10, 1)
    run = Run(layer_fit(two_lines()[0]).problem, schedule, 0, SEED)
    stages = [(schedule, 1.0), (replace(schedule, thin=3), 2.0)]
    first = run.through(stages[:1], Monitor())
    sent, own = (each.through(stages, Monitor()) for each in (pickle.loads(pickle.dumps(run)), run))
    assert not np.array_equal(own["parameters"], first["parameters"])
    for name, values in own.items():
        np.testing.assert_array_equal(sent[name], values)


def test_joined_stages_are_one_chain_thinned_more(monkeypatch):
    monkeypatch.setattr(Stages, "_effort", lambda _: 1.0)
    problem, schedule = (
        layer_fit(two_lines()[0], procedure="published").problem,
        Schedule(2, 9, 8, 2),
    )
    stages = Stages(problem, schedule, SEED, Runner())
    stages.run(schedule)
    joined = stages.run(schedule, joins=True)
    assert stages.schedule == replace(schedule, thin=4)
    whole = Stages(problem, schedule, SEED, Runner()).run(stages.schedule)
    for name in ("parameters", "labels", "n_clusters", "log_likelihood"):
        np.testing.assert_array_equal(getattr(joined, name), getattr(whole, name))


def test_only_a_chain_whose_extra_population_explains_nothing_starts_afresh():
    fit = layer_fit(two_lines(2600)[0])
    schedule = Schedule(1, 100, 10, 1)

    def idle(*counts):
        problems = [replace(fit.problem, n_components=count) for count in counts]
        chains = [
            Run(each, schedule, 0, SEED).through([(schedule, 1)], Monitor()) for each in problems
        ]
        return list(
            fit._idle_chains(Layer(fit.layout, gather(chains, fit.problem, schedule), None))
        )

    assert idle(2, 3, 2) == [1] and idle(1, 2, 2) == []
    stages = Stages(fit.problem, replace(schedule, chains=2), SEED, Runner())
    stages.first(None)
    assert stages.restarted(np.array([1])).count == 20
    assert [chain["warmup"] for chain in stages._latest] == [0, 100]


def test_a_quick_run_settles_real_populations_and_gives_up_on_a_curve():
    layer = layer_fit(two_lines()[0]).run(SEED, Runner(), is_quick=True)
    assert layer.is_settled and layer.draws.count == 1000 and np.median(layer.draws.n_clusters) == 2
    a, b, noise = np.random.default_rng(0).normal(size=(3, 800))
    layer = layer_fit(pd.DataFrame({"a": a, "b": b, "y": a * b + noise / 50})).run(
        SEED, Runner(), is_quick=True
    )
    assert not layer.is_settled and layer.draws.count == 50


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_sparse_and_remembered_sums_of_products_are_the_plain_ones(family):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=600), np.arange(600) % 50
    eta = x * rng.choice([-0.7, 0.7], 600) + rng.normal(0, 0.3, 50)[level]
    table = pd.DataFrame({"x": x, "g": level.astype(str), "y": respond(family, eta, rng)})
    fit = layer_fit(table, family=family, kinds={"g": "categorical"})
    # No dummy then has a usual value, and a chain whose table is set remembers nothing.
    blurred, dummies = fit.problem.table.copy(), max(fit.layout.places.regressors, key=len)
    blurred[:, dummies] += rng.normal(0, 1e-13, (600, len(dummies)))
    chains = [fit.problem.chain(start_clusters=3, split_merge_rate=1.0) for _ in range(2)]
    chains[1].values = blurred
    for chain in chains:
        chain.run(10, 10)
    assert chains[0].work < 0.9 * chains[1].work
    np.testing.assert_allclose(*(chain.take_draws()["parameters"] for chain in chains), atol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_many_rare_levels_have_the_posterior_that_dense_columns_do(family):
    """Their factorization takes another order, so the draws agree only in distribution."""
    rng = np.random.default_rng(0)
    (x, z), level = rng.normal(size=(2, 560)), np.arange(560) % 70
    x = x + level / 35
    y = respond(family, (x - z) / 3 + rng.normal(0, 0.3, 70)[level], rng)
    table = pd.DataFrame({"x": x, "g": level.astype(str), "z": z, "y": y})
    fit = layer_fit(table, family=family, kinds={"g": "categorical"}, n_components=1)
    blurred, dummies = fit.problem.table.copy(), max(fit.layout.places.regressors, key=len)
    blurred[:, dummies] += rng.normal(0, 1e-13, (560, len(dummies)))
    chains = [replace(fit.problem, table=each).chain() for each in (fit.problem.table, blurred)]
    for chain in chains:
        chain.run(100, 500, 4)
    ours, dense = (chain.take_draws()["parameters"].reshape(500, -1)[:, :72] for chain in chains)
    assert np.abs((ours.mean(axis=0) - dense.mean(axis=0)) / dense.std(axis=0)).max() < 0.5
    assert np.median(ours.std(axis=0) / dense.std(axis=0)) == pytest.approx(1, abs=0.04)


def test_cells_sum_their_own_columns_wherever_those_lie():
    table, second = two_lines()
    table.insert(0, "g", (np.arange(400) % 20).astype(str))
    result = quick("y ~ g + x", table, kinds={"g": "categorical"}, cluster_on=["x"], n_components=2)
    found = result.components().query("quantity == 'location'").estimate
    np.testing.assert_allclose(found, table.x.groupby(second).mean(), atol=0.15)


@pytest.mark.parametrize("procedure", ["default", "published"])
def test_the_likelihood_in_single_precision_is_close_even_for_an_impossible_row(procedure):
    table = two_lines()[0]
    result = quick("y ~ x", table, procedure=procedure)._fit
    rows = result.training.rows
    # At an x that is plainly the second line's, this is the first line's y.
    x, y = rows.x.copy(), rows.response.y.copy()
    x[0], y[0] = 60, 121
    predictor = result.layer.predictor(replace(rows, x=x, response=replace(rows.response, y=y)))
    rough, exact = predictor.log_likelihoods(is_rough=True), predictor.log_likelihoods()
    assert not np.array_equal(rough, exact)
    np.testing.assert_allclose(rough, exact, rtol=0, atol=1e-6 * len(table))
