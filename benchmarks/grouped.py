"""Random effects: coverage, growth classes, held-out scores beside lme4, and speed.

    python benchmarks/grouped.py [coverage classes scores efficiency scale]

scores and efficiency need R with lme4 and MCMCglmm, and rpy2.
"""

import argparse
import resource
import time
import warnings

import numpy as np
import pandas as pd

import mdplm
from mdplm.mixture.convergence import effective_size

TRIAL = "y ~ treated + time + (time | subject)"
TRUTH = {"treated": 1.0, "time": 0.5, "sd(Intercept)": 1.0, "sd(time)": 0.3, "noise": 0.5}


def visits(rng: np.random.Generator, subjects: int, is_balanced: bool) -> pd.DataFrame:
    sizes = np.full(subjects, 6) if is_balanced else rng.integers(2, 11, subjects)
    table = pd.DataFrame({"subject": np.repeat(np.arange(subjects), sizes)})
    return table.assign(time=table.groupby("subject").cumcount())


def trial(seed: int, subjects: int, is_balanced: bool = True, gap: float = 0) -> pd.DataFrame:
    """With a ``gap``, the subjects' slopes fall into two groups that far apart."""
    rng = np.random.default_rng([seed, subjects])
    table = visits(rng, subjects, is_balanced)
    own = rng.normal(0, [TRUTH["sd(Intercept)"], TRUTH["sd(time)"]], (subjects, 2))
    own[:, 1] += gap * (rng.random(subjects) < 0.4)
    own, treated = own[table.subject], table.subject % 2
    mean = TRUTH["treated"] * treated + own[:, 0] + (TRUTH["time"] + own[:, 1]) * table.time
    return table.assign(treated=treated, y=rng.normal(mean, TRUTH["noise"]))


def coverage(sets: int) -> None:
    for subjects, is_balanced in [(10, True), (10, False), (60, True), (1000, True), (1000, False)]:
        hits = []
        for seed in range(sets if subjects < 1000 else sets // 5):
            fit = mdplm.DPLM.from_formula(TRIAL, trial(seed, subjects, is_balanced)).fit(seed=seed)
            fixed = fit.components().query("cluster == 0 and quantity in ['coefficient', 'noise']")
            ends = pd.concat([fixed[1:], fit.variance_components()[:2]]).set_axis(
                ["treated", "time", "noise", "sd(Intercept)", "sd(time)"]
            )
            truth = pd.Series(TRUTH)[ends.index]
            hit = truth.between(ends.lower, ends.upper).to_dict()
            hits.append(hit | {"one population": len(fit.params) == 1})
        shares = pd.DataFrame(hits).mean().round(2).to_dict()
        print(
            f"{subjects} subjects, balanced {is_balanced}, {len(hits)} sets: {shares}", flush=True
        )


def classes(sets: int) -> None:
    for slopes in ([0, 1], [-0.5, 0.3, 1]):
        found = []
        for seed in range(sets // 2):
            rng = np.random.default_rng(seed)
            table = visits(rng, 100, is_balanced=seed % 2 == 0)
            age, level, slope = (
                values[table.subject]
                for values in (
                    rng.uniform(20, 60, 100),
                    rng.normal(size=100),
                    rng.choice(slopes, 100),
                )
            )
            table = table.assign(
                age=age, y=rng.normal(0.03 * age + level + slope * table.time, 0.5)
            )
            model = mdplm.DPLM.from_formula("y ~ time + age", table, groups="subject")
            found.append(len(model.fit(seed=seed).params))
        print(f"{len(slopes)} classes, found in {np.mean(np.equal(found, len(slopes))):.0%}")


def scores(sets: int) -> None:
    for name, gap in {"normal effects": 0.0, "two groups of slopes": 2.0}.items():
        for by_group in (False, True):
            table = trial(0, 120, gap=gap)
            result = mdplm.compare(TRIAL, table, ["lmer", "dplm"], by_group=by_group, seed=1)
            print(f"\n{name}, {'new' if by_group else 'known'} subjects\n{result.summary()}")


MCMCGLMM = """function(subject, time, treated, y) {
  data <- data.frame(subject = factor(subject), time, treated, y)
  prior <- list(
    R = list(V = 1, nu = 0.002),
    G = list(list(V = diag(2), nu = 2, alpha.mu = c(0, 0), alpha.V = diag(2) * 25))
  )
  seconds <- system.time(fit <- MCMCglmm::MCMCglmm(
    y ~ treated + time, ~ us(1 + time):subject, data = data, prior = prior,
    nitt = 6000, burnin = 1000, thin = 1, verbose = FALSE
  ))
  c(sum(seconds[1:2]), cbind(fit$Sol, fit$VCV))
}"""


def efficiency(sets: int) -> None:
    """The least effective sample size of any fixed effect or variance, for each CPU second."""
    from rpy2 import robjects

    for subjects in (60, 1000):
        table = trial(0, subjects)
        columns = [
            robjects.FloatVector(table[name]) for name in ("subject", "time", "treated", "y")
        ]
        seconds, *draws = robjects.r(MCMCGLMM)(*columns)
        theirs = effective_size(np.reshape(draws, (-1, 1, 5000))).min() / seconds
        for options in ({}, {"n_components": 1}):
            start = time.process_time()
            fit = mdplm.DPLM.from_formula(TRIAL, table, **options).fit(seed=1, n_jobs=1)
            seconds = time.process_time() - start
            ours = fit.diagnostics.filter(regex=r"^(coef|noise|sd|cor)", axis=0).ess.min() / seconds
            print(f"{subjects} subjects {options}: {ours:.0f} a second, {ours / theirs:.1f} times")


def scale(sets: int) -> None:
    for subjects in (1667, 16_667):
        table = trial(0, subjects)
        start, cpu = time.perf_counter(), time.process_time()
        mdplm.DPLM.from_formula(TRIAL, table).fit(seed=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{len(table)} rows in {subjects} groups: {time.perf_counter() - start:.1f} s, "
            f"{time.process_time() - cpu:.1f} CPU s, {peak:.2f} GB"
        )


def main() -> None:
    parts = {part.__name__: part for part in (coverage, classes, scores, efficiency, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mdplm.ConvergenceWarning)
    for name in arguments.parts:
        parts[name](arguments.sets)


if __name__ == "__main__":
    main()
