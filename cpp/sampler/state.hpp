// One partition of the units with its clusters' parameters: a chain's cells, or its populations.
// A unit is what belongs to one cluster: a row, or a group of adjacent rows.
#pragma once

#include <numeric>

#include "model/model.hpp"

namespace mdplm {

class Units {
 public:
  // `group_starts` ends with the number of rows, or is empty where each row stands alone. With
  // `is_one_row`, a group's first row stands for it.
  Units(std::vector<int> group_starts, Index n_rows, bool is_one_row = false)
      : starts_(std::move(group_starts)),
        count_(static_cast<int>(is_grouped() ? starts_.size() - 1 : n_rows)),
        is_one_row_(is_one_row) {
    require(count_ > 0, "no rows");
    require(!is_grouped() || (starts_[0] == 0 && starts_.back() == n_rows &&
                              std::adjacent_find(starts_.begin(), starts_.end(),
                                                 std::greater_equal<>()) == starts_.end()),
            "groups");
  }

  bool is_grouped() const { return !starts_.empty(); }
  int count() const { return count_; }
  int first_row(int unit) const { return is_grouped() ? starts_[unit] : unit; }
  int size(int unit) const { return is_one_row_ ? 1 : first_row(unit + 1) - first_row(unit); }

  // The rows of some units; `buffer` holds them if they differ from the units.
  std::pair<const int*, Index> rows(const int* units, Index count, std::vector<int>& buffer) const {
    if (!is_grouped()) return {units, count};
    buffer.clear();
    for (Index i = 0; i < count; ++i) {
      const int first = starts_[units[i]], end = first + size(units[i]);
      for (int row = first; row < end; ++row) buffer.push_back(row);
    }
    return {buffer.data(), static_cast<Index>(buffer.size())};
  }

 private:
  std::vector<int> starts_;
  int count_;
  bool is_one_row_;
};

struct Cluster {
  Vector theta;
  int count = 0;  // of units
};

class State {
 public:
  State(const std::vector<Settings>& blocks, const Table& table, Units some_units, Rng& shared_rng,
        WorkMeter& work)
      : model(blocks, table),
        units(std::move(some_units)),
        tile(table, work),
        members(tile, model.moment_columns()),
        rng(shared_rng),
        labels(units.count()) {
    tile.allows_single = true;
  }

  // Points `members` at the rows of some units, until the next call.
  Members& members_of(const int* some_units, Index count) {
    const auto [rows, n_rows] = units.rows(some_units, count, row_buffer_);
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

  int n_occupied() const {
    return static_cast<int>(std::count_if(clusters.begin(), clusters.end(),
                                          [](const Cluster& each) { return each.count > 0; }));
  }

  bool is_auxiliary(int k) const {
    return std::find(auxiliaries.begin(), auxiliaries.end(), k) != auxiliaries.end();
  }

  // Whether the unit's cluster would vanish without it, where the number of clusters forbids that
  bool is_held(int unit) const {
    return fixed_count > 0 && clusters[labels[unit]].count == 1 && n_occupied() <= fixed_count;
  }

  // Drops the empty slots, and returns the former slot of each that is left.
  std::vector<int> pack() {
    std::vector<int> former, renumbered(clusters.size());
    auxiliaries.clear();
    for (int k = 0; k < n_slots(); ++k) {
      if (clusters[k].count == 0) continue;
      renumbered[k] = static_cast<int>(former.size());
      std::swap(clusters[k], clusters[former.size()]);
      former.push_back(k);
    }
    clusters.resize(former.size());
    if (former.back() + 1 != n_slots()) {
      for (int& label : labels) label = renumbered[label];
    }
    return former;
  }

  // The occupied clusters, until the labels or slots change
  const Parts& parts() {
    next_.assign(1, 0);
    for (const Cluster& cluster : clusters) next_.push_back(next_.back() + cluster.count);
    sorted_.resize(labels.size());
    int *next = next_.data(), *sorted = sorted_.data(), unit = 0;
    for (const int label : labels) sorted[next[label]++] = unit++;
    const int* rows = units.rows(sorted, units.count(), sorted_rows_).first;
    tile.work.add(units.count() / 2);
    parts_.clear();
    for (Cluster& cluster : clusters) {
      Index count = cluster.count;
      for (int i = 0; units.is_grouped() && i < cluster.count; ++i)
        count += units.size(*sorted++) - 1;
      if (count > 0) parts_.push_back({rows, count, cluster.theta.data()});
      rows += count;
    }
    return parts_;
  }

  // Gives each cluster a typical value of its parameters, given its members.
  void fit_clusters() {
    for (const Part& part : parts()) {
      members.assign(part.rows, part.count);
      model.fit_proposal(members);
      model.draw_proposal(Noise::none(), part.theta);
    }
  }

  void update_hyperparameters() {
    occupied_.clear();
    for (const Cluster& cluster : clusters) {
      if (cluster.count > 0) occupied_.push_back(cluster.theta.data());
    }
    model.update_hyperparameters(occupied_, rng);
    tile.work.add(1000 + (model.response() ? 30 * model.size() : 3 * model.draw_work()));
  }

  // Adds a slot with a draw from the base measure.
  void add_auxiliary() {
    auxiliaries.push_back(free_slot());
    model.draw_prior(rng, clusters[auxiliaries.back()].theta.data());
    tile.work.add(model.draw_work() / 2);
  }

  Model model;
  Units units;
  Tile tile;
  Members members;
  Rng& rng;
  std::vector<Cluster> clusters;  // slots, some of them empty
  std::vector<int> auxiliaries;   // the empty slots that hold draws from the base measure
  std::vector<int> labels;        // each unit's slot
  double concentration = 1;
  int fixed_count = 0;  // of clusters, if positive

 private:
  std::vector<int> row_buffer_, next_, sorted_, sorted_rows_;
  Parts parts_;
  Thetas occupied_;
};

}  // namespace mdplm
