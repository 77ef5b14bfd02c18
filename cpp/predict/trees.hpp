// Gradient boosting under squared error (Friedman 2001), with oblivious trees: all the nodes of a
// level share one split, so a row's leaf is one bit for each level.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "numeric/lanes.hpp"
#include "random/rng.hpp"

namespace mdplm {

// The first `n_fitted` rows are fitted, and the rest only predicted. Rows are in random order.
struct BinnedRows {
  const std::uint8_t* bins;  // columns by rows
  const float* weights;
  float* residuals;  // outputs by rows
  int n_rows, n_fitted, n_columns, n_outputs;
};

// A row whose value is above the cut sets that level's bit. `leaves` is trees by leaves by outputs.
struct Trees {
  std::vector<int> columns, cuts;
  std::vector<float> leaves;
};

// Each split is the best of half the columns and half their cuts, on half the rows.
class TreeGrower {
 public:
  TreeGrower(const BinnedRows& rows, int depth, std::uint64_t seed)
      : rows_(rows),
        depth_(depth),
        rng_(seed),
        columns_(rows.n_columns),
        leaf_(rows.n_rows),
        pulls_(static_cast<std::size_t>(rows.n_outputs) * rows.n_fitted),
        sums_(std::size_t{256} << depth) {
    std::iota(columns_.begin(), columns_.end(), 0);
    for (const int j : columns_) {
      last_bins_.push_back(*std::max_element(column(j), column(j) + rows.n_rows));
    }
  }

  // Adds a tree, and takes it from the residuals.
  void grow(float rate, Trees& trees) {
    const int n = rows_.n_rows, fitted = rows_.n_fitted;
    for (int c = 0; c < rows_.n_outputs; ++c) {
      const float* residual = residuals(c);
      Sums* pull = pulls(c);
      for (int i = 0; i < fitted; ++i)
        pull[i] = Sums{rows_.weights[i] * residual[i], rows_.weights[i]};
    }
    std::uint8_t* leaf = leaf_.data();
    std::fill_n(leaf, n, 0);
    window_ = std::min((fitted + 1) / 2, kMostRowsForSplits);
    first_ = rng_.below(fitted);
    for (int level = 0; level < depth_; ++level) {
      const auto [j, cut] = best_split(level);
      trees.columns.push_back(j);
      trees.cuts.push_back(cut);
      const std::uint8_t* bin = column(j);
      const auto bit = static_cast<std::uint8_t>(1 << level), top = static_cast<std::uint8_t>(cut);
      for (int i = 0; i < n; ++i) leaf[i] |= bin[i] > top ? bit : 0;
    }
    const std::size_t start = trees.leaves.size(), count = std::size_t{1} << depth_;
    trees.leaves.resize(start + count * rows_.n_outputs);
    for (int c = 0; c < rows_.n_outputs; ++c) {
      std::fill_n(sums_.begin(), count, Sums{});
      const Sums* pull = pulls(c);
      for (int i = 0; i < fitted; ++i) sums_[leaf[i]] += pull[i];
      float values[256], *residual = residuals(c);
      for (std::size_t k = 0; k < count; ++k) {
        values[k] = rate * sums_[k][0] / (sums_[k][1] + kPenalty);
        trees.leaves[start + k * rows_.n_outputs + c] = values[k];
      }
      for (int i = 0; i < n; ++i) residual[i] -= values[leaf[i]];
    }
  }

 private:
  // Of weighted residuals, and of weights
  typedef float Sums __attribute__((vector_size(8)));
  static constexpr float kPenalty = 3;  // rows at zero in every leaf
  static constexpr int kMostRowsForSplits = 8192;

  const std::uint8_t* column(int j) const {
    return rows_.bins + static_cast<std::size_t>(j) * rows_.n_rows;
  }
  float* residuals(int c) { return rows_.residuals + static_cast<std::size_t>(c) * rows_.n_rows; }
  Sums* pulls(int c) { return &pulls_[static_cast<std::size_t>(c) * rows_.n_fitted]; }

  std::pair<int, int> best_split(int level) {
    std::pair<int, int> best{0, 255};
    float best_gain = -1;
    for (int tried = 0; 2 * tried < rows_.n_columns; ++tried) {
      std::swap(columns_[tried], columns_[tried + rng_.below(rows_.n_columns - tried)]);
      const int j = columns_[tried], last = last_bins_[j];
      const int stride = last > 3 ? 2 : 1, first = rng_.below(stride);
      float gains[256];
      std::fill_n(gains, last, 0.0f);
      for (int c = 0; c < rows_.n_outputs; ++c) {
        accumulate(j, c, level);
        for (int cut = first; cut < last; cut += stride) gains[cut] += gain(cut, last, level);
      }
      for (int cut = first; cut < last; cut += stride) {
        if (gains[cut] > best_gain) best = {j, cut}, best_gain = gains[cut];
      }
    }
    return best;
  }

  // Leaves in sums_[bin << level | node] the sums of that node's rows up to that bin.
  void accumulate(int j, int c, int level) {
    const std::uint8_t *bin = column(j), *leaf = leaf_.data();
    const Sums* pull = pulls(c);
    Sums* sums = sums_.data();
    const int width = 1 << level, size = (last_bins_[j] + 1) << level;
    std::fill_n(sums, size, Sums{});
    const auto add = [=](int first, int end) {
      for (int i = first; i < end; ++i) sums[bin[i] << level | leaf[i]] += pull[i];
    };
    add(first_, std::min(first_ + window_, rows_.n_fitted));
    add(0, first_ + window_ - rows_.n_fitted);
    for (int i = width; i < size; ++i) sums[i] += sums[i - width];
  }

  float gain(int cut, int last, int level) const {
    const Sums *below = &sums_[cut << level], *whole = &sums_[last << level];
    float total = 0;
    for (int node = 0; node < 1 << level; ++node) {
      const Sums above = whole[node] - below[node];
      const Sums pull{below[node][0], above[0]}, weight{below[node][1], above[1]};
      const Sums parts = pull * pull / (weight + kPenalty);
      total += parts[0] + parts[1];
    }
    return total;
  }

  BinnedRows rows_;
  int depth_, first_ = 0, window_ = 0;
  Rng rng_;
  std::vector<int> columns_, last_bins_;
  std::vector<std::uint8_t> leaf_;
  std::vector<Sums> pulls_, sums_;
};

// The sum of some trees at each row of `values`, as rows by outputs. Cuts are now `thresholds`.
inline std::vector<double> predict_trees(const double* values, Index n_rows, Index n_columns,
                                         const int* columns, const double* thresholds,
                                         const float* leaves, Index count, Index depth,
                                         Index outputs) {
  std::vector<double> result(n_rows * outputs);
  Lanes tile(n_columns, Lane::Zero());
  for (Index first = 0; first < n_rows; first += kTileRows) {
    const Index rows = std::min<Index>(kTileRows, n_rows - first);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < n_columns; ++j) tile[j][i] = values[(first + i) * n_columns + j];
    for (Index tree = 0; tree < count; ++tree) {
      Index leaf[kTileRows] = {};
      for (Index level = 0; level < depth; ++level) {
        const Lane& lane = tile[columns[tree * depth + level]];
        const double threshold = thresholds[tree * depth + level];
        const Index step = outputs << level;
        for (int i = 0; i < kTileRows; ++i) leaf[i] += lane[i] > threshold ? step : 0;
      }
      const float* own = leaves + (tree * outputs << depth);
      for (Index c = 0; c < outputs; ++c)
        for (Index i = 0; i < rows; ++i) result[(first + i) * outputs + c] += own[leaf[i] + c];
    }
  }
  return result;
}

}  // namespace mdplm
