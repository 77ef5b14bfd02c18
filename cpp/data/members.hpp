// The rows of one cluster, with their sums of products computed once for all blocks.
#pragma once

#include "data/tile.hpp"

namespace mdplm {

constexpr Index padded(Index columns) {
  return (columns + kColumnMultiple - 1) / kColumnMultiple * kColumnMultiple;
}

// Adds weighted products of `kHeight` packets of columns from i with four columns from j. Its sums
// fill the registers, and each load serves several of them.
template <int kHeight, class Weight>
void add_block(const double* const* rows, Index count, const Weight& weight, Index i, Index j,
               Matrix& total) {
  Packet sums[kColumnMultiple][kHeight] = {};
  for (Index r = 0; r < count; ++r) {
    Packet parts[kHeight];
    for (int p = 0; p < kHeight; ++p)
      parts[p] = load_packet(rows[r] + i + p * kPacketSize) * weight(r);
    for (int c = 0; c < kColumnMultiple; ++c) {
      for (int p = 0; p < kHeight; ++p) sums[c][p] += parts[p] * rows[r][j + c];
    }
  }
  for (int c = 0; c < kColumnMultiple; ++c) {
    for (int p = 0; p < kHeight; ++p) {
      double* target = &total(i + p * kPacketSize, j + c);
      store_packet(target, load_packet(target) + sums[c][p]);
    }
  }
}

// total += sum_i weight(i) row_i row_i' over the leading columns, on the lower triangle. `total`
// has a padded size, and `count` is at most a tile, so the rows stay in cache between the blocks.
template <class Weight>
void add_products(const Table& table, const int* rows, Index count, const Weight& weight,
                  Matrix& total) {
  const double* values[kTileRows];
  for (Index r = 0; r < count; ++r) {
    values[r] = table.row(rows[r]);
    // A cluster's rows are scattered, so the processor cannot foresee them.
    __builtin_prefetch(values[r]);
    __builtin_prefetch(values[r] + total.rows() - 1);
  }
  for (Index j = 0; j < total.cols(); j += kColumnMultiple) {
    Index i = j;
    for (; i + 3 * kPacketSize <= total.rows(); i += 3 * kPacketSize)
      add_block<3>(values, count, weight, i, j, total);
    if (i + 2 * kPacketSize == total.rows()) add_block<2>(values, count, weight, i, j, total);
    if (i + kPacketSize == total.rows()) add_block<1>(values, count, weight, i, j, total);
  }
}

class Members {
 public:
  // Column 0 of the table is all ones, so the moments of the leading columns include their sums.
  Members(Tile& shared_tile, Index moment_columns)
      : tile(shared_tile), moments_(padded(moment_columns), padded(moment_columns)) {}

  void assign(const int* rows, Index count) {
    rows_ = rows;
    count_ = count;
    has_moments_ = false;
  }

  double size() const { return static_cast<double>(count_); }
  const int* begin() const { return rows_; }
  const int* end() const { return rows_ + count_; }

  template <class Visitor>
  void for_each_tile(const Visitor& visit) {
    tile.for_each(rows_, count_, visit);
  }

  double sum(Index column) const {
    double total = 0;
    for (const int row : *this) total += tile.table.row(row)[column];
    return total;
  }

  const Matrix& moments() {
    if (has_moments_) return moments_;
    moments_.setZero();
    for (Index first = 0; first < count_; first += kTileRows) {
      const Index count = std::min<Index>(kTileRows, count_ - first);
      add_products(tile.table, rows_ + first, count, [](Index) { return 1.0; }, moments_);
      tile.work.add(2);
    }
    mirror_lower(moments_);
    has_moments_ = true;
    return moments_;
  }

  Tile& tile;

 private:
  const int* rows_ = nullptr;
  Index count_ = 0;
  Matrix moments_;
  bool has_moments_ = false;
};

}  // namespace mdplm
