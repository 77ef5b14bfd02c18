// Kernel ridge regression, which is the posterior mean of a Gaussian process (Rasmussen and
// Williams 2006, 2.2): heights = (K + diag(nugget / weights))^-1 targets.
// Every matrix has a row for each point.
#pragma once

#include "numeric/linalg.hpp"

namespace mdplm {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowsView = Eigen::Map<const RowMatrix>;

// Matern plus Laplace: k = (1 - laplace_share) M(r) + laplace_share exp(-l), with
// r^2 = sum_j (matern_j gap_j)^2, l = sum_j laplace_j gap_j, and gap_j = min(|a_j - b_j|, caps_j).
// M is (1 + r) exp(-r) at a smoothness of 3/2, and (1 + r + r^2 / 3) exp(-r) at 5/2.
struct MaternLaplace {
  Vector matern, laplace, caps;
  double laplace_share, nugget, smoothness;
};

// The fit at some places, and at each the sum over the points of (nugget + 2 - 2 k)^-4
struct RidgeValues {
  RowMatrix fit;
  Vector crowding;
};

// Left out, a point has the error heights / precisions, whose variance is 1 / precisions.
struct RidgeFit {
  RowMatrix heights;
  Vector precisions, crowding;
};

// The gradient of the negative log marginal likelihood, and its average information (Gilmour,
// Thompson and Cullis 1995). They are in log matern, log laplace, logit laplace_share, log nugget
// and the log of the overall variance, in that order.
struct RidgeEvidence {
  Vector gradient;
  RowMatrix information;
};

RidgeFit fit_ridge(const MaternLaplace& kernel, RowsView points, RowsView targets,
                   ConstVectorView weights);
// The overall variance is at its best. Traces are averages over the columns of `probes`, whose
// entries must be uncorrelated with unit variance (Hutchinson 1990).
RidgeEvidence ridge_evidence(const MaternLaplace& kernel, RowsView points, RowsView targets,
                             ConstVectorView weights, RowsView probes);
RowMatrix kernel_matrix(const MaternLaplace& kernel, RowsView points, RowsView queries);
RidgeValues predict_ridge(const MaternLaplace& kernel, RowsView points, RowsView heights,
                          RowsView queries);

}  // namespace mdplm
