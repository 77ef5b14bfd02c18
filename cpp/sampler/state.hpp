// The state of a chain. A unit is what belongs to one cluster: a row, or a group of adjacent rows.
#pragma once

#include <numeric>

#include "model/model.hpp"

namespace mdplm {

class Units {
 public:
  // `group_starts` ends with the number of rows, or is empty where each row stands alone.
  Units(std::vector<int> group_starts, Index n_rows)
      : starts_(std::move(group_starts)),
        count_(static_cast<int>(is_grouped() ? starts_.size() - 1 : n_rows)) {
    require(count_ > 0, "no rows");
    require(!is_grouped() || (starts_[0] == 0 && starts_.back() == n_rows &&
                              std::adjacent_find(starts_.begin(), starts_.end(),
                                                 std::greater_equal<>()) == starts_.end()),
            "groups");
  }

  bool is_grouped() const { return !starts_.empty(); }
  int count() const { return count_; }
  int first_row(int unit) const { return is_grouped() ? starts_[unit] : unit; }

  // The rows of some units; `buffer` holds them if they differ from the units.
  std::pair<const int*, Index> rows(const int* units, Index count, std::vector<int>& buffer) const {
    if (!is_grouped()) return {units, count};
    buffer.clear();
    for (Index i = 0; i < count; ++i) {
      for (int row = starts_[units[i]]; row < starts_[units[i] + 1]; ++row) buffer.push_back(row);
    }
    return {buffer.data(), static_cast<Index>(buffer.size())};
  }

 private:
  std::vector<int> starts_;
  int count_;
};

struct Cluster {
  Vector theta;
  int count = 0;  // of units
};

struct State {
  State(const std::vector<Settings>& blocks, const Table& table, std::vector<int> group_starts,
        std::uint64_t seed)
      : model(blocks, table),
        units(std::move(group_starts), table.n_rows),
        tile(table),
        members(tile, model.moment_columns()),
        rng(seed),
        labels(units.count()) {
    tile.allows_single = true;
  }

  // Points `members` at the rows of some units, until the next call.
  Members& members_of(const int* some_units, Index count) {
    const auto [rows, n_rows] = units.rows(some_units, count, row_buffer);
    members.assign(rows, n_rows);
    return members;
  }

  // A slot for a new cluster: one that is empty and not an auxiliary, or else a new one
  int free_slot() {
    for (int k = 0; k < n_slots(); ++k) {
      if (clusters[k].count == 0 && !is_auxiliary(k)) return k;
    }
    clusters.push_back({Vector(model.size())});
    return n_slots() - 1;
  }

  int n_slots() const { return static_cast<int>(clusters.size()); }
  bool is_auxiliary(int k) const {
    return std::find(auxiliaries.begin(), auxiliaries.end(), k) != auxiliaries.end();
  }

  Model model;
  Units units;
  Tile tile;
  Members members;
  Rng rng;
  std::vector<Cluster> clusters;  // slots, some of them empty
  std::vector<int> auxiliaries;   // the empty slots that hold draws from the base measure
  std::vector<int> labels;        // each unit's slot
  double concentration = 1;
  std::vector<int> row_buffer;
};

}  // namespace mdplm
