// Kernel ridge regression, which is the posterior mean of a Gaussian process (Rasmussen and
// Williams 2006, 2.2): heights = (K + diag(nugget / weights))^-1 targets.
// Every matrix has a row for each point.
#pragma once

#include "numeric/linalg.hpp"

namespace mdplm {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowsView = Eigen::Map<const RowMatrix>;

// Matern 3/2 plus Laplace: k = (1 - laplace_share) (1 + r) exp(-r) + laplace_share exp(-l), with
// r^2 = sum_j (matern_j gap_j)^2, l = sum_j laplace_j gap_j, and gap_j = min(|a_j - b_j|, caps_j).
struct MaternLaplace {
  Vector matern, laplace, caps;
  double laplace_share, nugget;
};

// The fit at some places, and at each the sum over the points of (nugget + 2 - 2 k)^-4
struct RidgeValues {
  RowMatrix fit;
  Vector crowding;
};

struct RidgeFit {
  RowMatrix heights;
  RidgeValues left_out;  // at each point, without that point
};

// The negative log marginal likelihood, with the overall variance at its best value. Its
// derivatives are in log matern, log laplace, logit laplace_share and log nugget, in that order.
struct RidgeEvidence {
  double misfit;
  Vector gradient;
};

RidgeFit fit_ridge(const MaternLaplace& kernel, RowsView points, RowsView targets,
                   ConstVectorView weights);
RidgeEvidence ridge_evidence(const MaternLaplace& kernel, RowsView points, RowsView targets,
                             ConstVectorView weights);
RowMatrix kernel_matrix(const MaternLaplace& kernel, RowsView points, RowsView queries);
RidgeValues predict_ridge(const MaternLaplace& kernel, RowsView points, RowsView heights,
                          RowsView queries);

}  // namespace mdplm
