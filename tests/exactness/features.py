"""The quantities, none dependent on labelling, by which two sets of states are compared."""

import numpy as np

from exactness.reference.block import take


def features(mixture, states):
    """A dict of arrays with a value for each state."""
    labels, ordered = states.labels, np.sort(states.labels, axis=1)
    found = {
        "alpha": states.concentration,
        "clusters": 1 + np.count_nonzero(np.diff(ordered), axis=1),
        "first unit's cluster size": np.sum(labels == labels[:, :1], axis=1),
        "last unit's cluster size": np.sum(labels == labels[:, -1:], axis=1),
        "hyperparameter": states.hyperparameters,
        "log likelihood": mixture.log_likelihoods(states),
        "imputed": states.tables[:, :3][:, mixture.missing[:3]],
    }
    for number, cluster in enumerate(states.clusters):
        for owner, index in {"first unit": labels[:, 0], "auxiliary": states.spare}.items():
            for name, values in take(cluster, index).items():
                found[f"{owner}'s {name} in block {number}"] = values
    return by_column(found)


def by_column(found):
    # Rounding keeps the ties of discrete quantities, however they were computed.
    return {
        f"{name} [{j}]": column.round(9)
        for name, values in found.items()
        for j, column in enumerate(values.reshape(len(values), -1).T)
    }
