// The partition that minimizes an expected loss over label draws, by greedy search (as in Dahl,
// Johnson and Mueller 2022). Up to a constant, the loss is
//   sum_k f(n_k) - (2 / D) sum_d sum_kl f(n_dkl),
// where n_dkl counts the units in cluster k here and l in draw d; f(n) = n log n gives the
// variation of information and n^2 Binder's loss. Contingency tables replace the n-by-n matrix.
#pragma once

#include <cstdint>
#include <vector>

#include "model/settings.hpp"

namespace mdplm {

class PartitionSearch {
 public:
  // `labels` is units x draws. The search starts from one draw, and makes no more clusters
  // than `most` or that draw has.
  PartitionSearch(const std::uint16_t* labels, Index n_units, Index n_draws, bool is_binder,
                  Index start, Index most)
      : labels_(labels),
        n_draws_(n_draws),
        partition_(n_units),
        f_(n_units + 2),
        first_cells_(n_draws + 1) {
    require(start >= 0 && start < n_draws && n_units > 0, "the starting draw");
    for (size_t n = 1; n < f_.size(); ++n) {
      const auto size = static_cast<double>(n);
      f_[n] = size * (is_binder ? size : std::log(size));
    }
    std::vector<Index> counts(n_draws);
    for (Index unit = 0; unit < n_units; ++unit) {
      for (Index d = 0; d < n_draws; ++d)
        counts[d] = std::max<Index>(counts[d], labels[unit * n_draws + d] + 1);
    }
    for (Index d = 0; d < n_draws; ++d) first_cells_[d + 1] = first_cells_[d] + counts[d];
    n_clusters_ = std::max(counts[start], most);
    sizes_.setZero(n_clusters_);
    tables_.setZero(n_clusters_, first_cells_.back());
    for (Index unit = 0; unit < n_units; ++unit)
      count(unit, partition_[unit] = labels[unit * n_draws + start], 1);
  }

  void improve() {
    for (int round = 0; round < 10; ++round) {
      const Index moved = move_units();
      if (!merge_clusters() && moved <= static_cast<Index>(partition_.size()) / 10000) return;
    }
  }

  const std::vector<std::int64_t>& partition() const { return partition_; }

  double loss() const {
    const auto f = [&](int n) { return f_[n]; };
    return sizes_.unaryExpr(f).sum() - cross_weight() * tables_.unaryExpr(f).sum();
  }

 private:
  double cross_weight() const { return 2 / static_cast<double>(n_draws_); }
  Index cell(Index unit, Index d) const { return first_cells_[d] + labels_[unit * n_draws_ + d]; }

  void count(Index unit, Index cluster, int change) {
    sizes_[cluster] += change;
    for (Index d = 0; d < n_draws_; ++d) tables_(cluster, cell(unit, d)) += change;
  }

  Index move_units() {
    Index moved = 0;
    for (Index unit = 0; unit < static_cast<Index>(partition_.size()); ++unit) {
      const Index own = partition_[unit];
      count(unit, own, -1);
      Index best = own;
      double lowest = joining_cost(unit, own) - 1e-9;
      bool has_tried_empty = false;
      for (Index k = 0; k < n_clusters_; ++k) {
        if (k == own || (sizes_[k] == 0 && has_tried_empty)) continue;
        has_tried_empty |= sizes_[k] == 0;
        const double cost = joining_cost(unit, k);
        if (cost < lowest) best = k;
        lowest = std::min(lowest, cost);
      }
      count(unit, partition_[unit] = best, 1);
      moved += best != own;
    }
    return moved;
  }

  double joining_cost(Index unit, Index k) const {
    const auto rise = [&](int n) { return f_[n + 1] - f_[n]; };
    double shared = 0;
    for (Index d = 0; d < n_draws_; ++d) shared += rise(tables_(k, cell(unit, d)));
    return rise(sizes_[k]) - cross_weight() * shared;
  }

  bool merge_clusters() {
    bool has_merged = false;
    const auto rise = [&](int a, int b) { return f_[a + b] - f_[a] - f_[b]; };
    for (Index a = 0; a < n_clusters_; ++a) {
      for (Index b = a + 1; b < n_clusters_ && sizes_[a] > 0; ++b) {
        if (sizes_[b] == 0) continue;
        if (rise(sizes_[a], sizes_[b]) >=
            cross_weight() * tables_.row(a).binaryExpr(tables_.row(b), rise).sum())
          continue;
        tables_.row(a) += tables_.row(b);
        tables_.row(b).setZero();
        sizes_[a] += sizes_[b];
        sizes_[b] = 0;
        std::replace(partition_.begin(), partition_.end(), std::int64_t{b}, std::int64_t{a});
        has_merged = true;
      }
    }
    return has_merged;
  }

  const std::uint16_t* labels_;
  Index n_draws_, n_clusters_ = 0;
  std::vector<std::int64_t> partition_;
  std::vector<double> f_;
  std::vector<Index> first_cells_;
  Eigen::VectorXi sizes_;
  Eigen::MatrixXi tables_;
};

}  // namespace mdplm
