"""What the reference needs of a block.

A ``cluster`` is a dict of parameter arrays. Their first axis runs alongside the rows of a
``table``, and either may have length one.
"""

import numpy as np

# Larger counts pin their rate so tightly that a joint-distribution chain cannot mix.
LARGEST_COUNT = 20


def take(cluster, index):
    return {name: values[index] for name, values in cluster.items()}


class Block:
    def settings(self):
        """The description that the core reads."""
        raise NotImplementedError

    def draw(self, rng, n, owners):
        """The recorded part of ``n`` sets of hyperparameters, and a cluster for each owner."""
        raise NotImplementedError

    def read(self, theta):
        """A cluster, from the core's storage."""
        raise NotImplementedError

    def simulate(self, rng, cluster, table):
        """Overwrites this block's columns."""
        raise NotImplementedError

    def log_likelihood(self, cluster, table):
        raise NotImplementedError

    def log_floor_factor(self, cluster):
        """The variance floor's contribution for each row."""
        return 0.0

    def count_columns(self):
        return []


class Kernel(Block):
    n_regressors = 0
    n_extra = 0

    def place(self, regressors, extra):
        self.columns = extra + regressors

    def gap_patterns(self):
        """The sets of columns that can be missing together."""
        return [self.columns]

    def complete(self, rng, cluster, table, missing):
        """Draws the cells that one mask marks missing. Returns the log density of the others."""
        if not missing[self.columns].any():
            return self.log_likelihood(cluster, table)
        self.simulate(rng, cluster, table)
        return np.zeros(len(table))

    def centred(self, cluster, table):
        """The cluster moved onto the row."""
        raise NotImplementedError
