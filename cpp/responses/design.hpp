// The regressors: adjacent columns of the table, from the column of ones or just after it.
#pragma once

#include "model/block.hpp"

namespace mdplm {

struct Design {
  explicit Design(const Settings& settings)
      : first(settings.column("first_regressor")),
        size(settings.column("last_regressor") + 1 - first),
        bounds(settings.numbers("predictor_bounds", 2)) {
    require(size > 0, "regressors");
  }

  template <class Consumer>
  void combine(const double* coefficients, const Tile& tile, const Consumer& consume) const {
    const Lane* columns = &tile[first];
    combine_columns(
        tile.size(), [=](Index j) { return columns[j].data(); }, coefficients, size, 0.0, consume);
  }

  Lane combine(const double* coefficients, const Tile& tile) const {
    Lane result;
    if (tile.size() <= kPacketSize) result.setZero();
    combine(coefficients, tile, [&](int i, Packet sum) { store_packet(&result[i], sum); });
    return result;
  }

  Lane combine_bounded(const double* coefficients, const Tile& tile, double margin) const {
    return combine(coefficients, tile).max(bounds[0] - margin).min(bounds[1] + margin);
  }

  Index first, size;
  Vector bounds;
};

}  // namespace mdplm
