// The sharp overfit direction: a cluster centred on every training row, with the Matern 3/2 profile
// k(r) = (1 + r) exp(-r), whose heights are solved jointly by ridge regression:
//   heights = (K + diag(noise))^-1 targets.
// Points are already scaled, and every matrix has a row for each point.
#pragma once

#include "numeric/linalg.hpp"

namespace mdplm {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowsView = Eigen::Map<const RowMatrix>;

struct RidgeFit {
  RowMatrix heights;
  RowMatrix left_out;  // the fit at each point, without that point
};

// The negative log marginal likelihood, with the overall variance at its best value, and its
// derivatives in the logarithm of each column's scale and then of the noise's
struct RidgeEvidence {
  double misfit;
  Vector gradient;
};

RidgeFit fit_ridge(RowsView points, RowsView targets, ConstVectorView noise);
RidgeEvidence ridge_evidence(RowsView points, RowsView targets, ConstVectorView noise);
RowMatrix predict_ridge(RowsView queries, RowsView points, RowsView heights);

}  // namespace mdplm
