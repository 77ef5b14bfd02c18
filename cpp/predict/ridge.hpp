// A cluster centred on every training row, with heights solved jointly by ridge regression:
//   heights = (K + diag(noise / weights))^-1 targets.
// Every matrix has a row for each point.
#pragma once

#include "numeric/linalg.hpp"

namespace mdplm {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowsView = Eigen::Map<const RowMatrix>;

// A cluster's shape: k = (1 - rough_share) (1 + r) exp(-r) + rough_share exp(-l), where
// r^2 = sum_j (smooth_j gap_j)^2, l = sum_j rough_j gap_j, and gap_j = min(|a_j - b_j|, caps_j).
struct Profile {
  Vector smooth, rough, caps;
  double rough_share, noise;
};

// The fit at some places, and at each the sum over the points of (noise + 2 - 2 k)^-4
struct RidgeValues {
  RowMatrix fit;
  Vector crowding;
};

struct RidgeFit {
  RowMatrix heights;
  RidgeValues left_out;  // at each point, without that point
};

// The negative log marginal likelihood, with the overall variance at its best value. Its
// derivatives are in log smooth, log rough, logit rough_share and log noise, in that order.
struct RidgeEvidence {
  double misfit;
  Vector gradient;
};

RidgeFit fit_ridge(const Profile& profile, RowsView points, RowsView targets,
                   ConstVectorView weights);
RidgeEvidence ridge_evidence(const Profile& profile, RowsView points, RowsView targets,
                             ConstVectorView weights);
RidgeValues predict_ridge(const Profile& profile, RowsView points, RowsView heights,
                          RowsView queries);

}  // namespace mdplm
