// Missing covariates, by Metropolis-Hastings: the kernels of a unit's cell propose them given the
// row's other covariates, so the ratio is that of the response's likelihoods. A column that belongs
// to the group is proposed once, for all of its rows.
#pragma once

#include "sampler/state.hpp"

namespace mdplm {

class Imputer {
 public:
  // The two states are the same in a joint mixture.
  Imputer(State& cells, State& regressions, std::vector<int> group_columns)
      : cells_(cells), regressions_(regressions), group_columns_(std::move(group_columns)) {
    const Table& table = cells.tile.table;
    for (const int column : group_columns_)
      require(column >= 0 && column < table.n_columns, "a group's column");
    for (int unit = 0; table.missing && unit < cells.units.count(); ++unit) {
      const int first = regressions.units.first_row(unit);
      for (int row = first; row < first + regressions.units.size(unit); ++row)
        unit_of_gap_.push_back(table.is_incomplete(row) ? unit : -1);
      const auto is_missing = [&](int column) { return table.missing_in(first)[column]; };
      if (std::any_of(group_columns_.begin(), group_columns_.end(), is_missing))
        incomplete_groups_.push_back(unit);
    }
  }

  // `values` is the writable storage of the states' table.
  void impute(const Parts& parts, double* values) {
    for (const Part& part : parts) {
      rows_.clear();
      std::copy_if(part.rows, part.rows + part.count, std::back_inserter(rows_),
                   [&](int row) { return unit_of_gap_[row] >= 0; });
      regressions_.tile.for_each(rows_.data(), static_cast<Index>(rows_.size()),
                                 [&](Index) { impute_tile(part.theta, values); });
    }
    for (const int unit : incomplete_groups_) impute_group(unit, values);
  }

 private:
  void fill(int unit, int place) {
    cells_.model.fill(cells_.clusters[cells_.labels[unit]].theta.data(),
                      {regressions_.tile, place, 1}, cells_.rng);
  }

  void impute_tile(const double* theta, double* values) {
    Tile& tile = regressions_.tile;
    const Index width = tile.table.n_columns;
    Lane before = Lane::Zero(), after = Lane::Zero();
    regressions_.model.score_response(theta, tile, before);
    for (int i = 0; i < tile.size(); ++i) {
      fill(unit_of_gap_[tile.row(i)], i);
      for (const int column : group_columns_) tile[column][i] = tile.table.row(tile.row(i))[column];
    }
    regressions_.model.score_response(theta, tile, after);
    tile.work.add(tile.size() * (20 + cells_.model.score_work()));
    for (int i = 0; i < tile.size(); ++i) {
      if (!(std::log(cells_.rng.uniform()) < after[i] - before[i])) continue;
      for (Index j = 0; j < width; ++j) values[tile.row(i) * width + j] = tile[j][i];
    }
  }

  void impute_group(int unit, double* values) {
    Tile& tile = regressions_.tile;
    const double* theta = regressions_.clusters[regressions_.labels[unit]].theta.data();
    Members& members = regressions_.members_of(&unit, 1);
    Vector proposed(group_columns_.size());
    double log_ratio = 0;
    members.for_each_tile([&](Index first) {
      Lane before = Lane::Zero(), after = Lane::Zero();
      regressions_.model.score_response(theta, tile, before);
      if (first == 0) {
        fill(unit, 0);
        for (Index j = 0; j < proposed.size(); ++j) proposed[j] = tile[group_columns_[j]][0];
        tile.load(members.begin(), members.end() - members.begin());
      }
      for (Index j = 0; j < proposed.size(); ++j) tile[group_columns_[j]].setConstant(proposed[j]);
      regressions_.model.score_response(theta, tile, after);
      log_ratio += (after - before).head(tile.size()).sum();
    });
    if (!(std::log(cells_.rng.uniform()) < log_ratio)) return;
    for (const int row : members)
      VectorView(values + row * tile.table.n_columns, tile.table.n_columns)(group_columns_) =
          proposed;
  }

  State &cells_, &regressions_;
  std::vector<int> group_columns_, incomplete_groups_, rows_;
  std::vector<int> unit_of_gap_;  // by row; negative for a complete one
};

}  // namespace mdplm
