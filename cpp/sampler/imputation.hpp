// Missing covariates, by Metropolis-Hastings: the cluster's kernels propose them given the row's
// other covariates, so the ratio is that of the response's likelihoods.
#pragma once

#include "sampler/state.hpp"

namespace mdplm {

// `values` is the writable storage of the state's table.
inline void impute(State& state, const double* theta, const std::vector<int>& rows,
                   double* values) {
  Tile& tile = state.tile;
  const Index width = tile.table.n_columns;
  tile.for_each(rows.data(), static_cast<Index>(rows.size()), [&](Index) {
    Lane before = Lane::Zero(), after = Lane::Zero();
    state.model.score_response(theta, tile, before);
    for (int i = 0; i < tile.size(); ++i) state.model.fill(theta, {tile, i, 1}, state.rng);
    state.model.score_response(theta, tile, after);
    for (int i = 0; i < tile.size(); ++i) {
      if (!(std::log(state.rng.uniform()) < after[i] - before[i])) continue;
      for (Index j = 0; j < width; ++j) values[tile.row(i) * width + j] = tile[j][i];
    }
  });
}

}  // namespace mdplm
