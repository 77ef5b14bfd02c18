// Weighted sums of products of a table's leading columns.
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
void add_products(const double* const* values, Index count, const Weight& weight, Matrix& total) {
  for (Index j = 0; j < total.cols(); j += kColumnMultiple) {
    Index i = j;
    for (; i + 3 * kPacketSize <= total.rows(); i += 3 * kPacketSize)
      add_block<3>(values, count, weight, i, j, total);
    if (i + 2 * kPacketSize == total.rows()) add_block<2>(values, count, weight, i, j, total);
    if (i + kPacketSize == total.rows()) add_block<1>(values, count, weight, i, j, total);
  }
}

inline Index products_work(Index columns) { return 30 + columns * (columns + 4) / 2; }

// A factor's dummies hold their usual value in nearly every row. Where such columns are most of a
// table, the sums are of each row's few departures from the usual, and are shifted back at the end.
class Products {
 public:
  explicit Products(Index columns) : sums(padded(columns), padded(columns)) {}

  // Sums of these columns alone, after the column of ones
  explicit Products(const std::vector<int>& columns)
      : Products(static_cast<Index>(columns.size()) + 1) {
    chosen_.assign(1, 0);
    chosen_.insert(chosen_.end(), columns.begin(), columns.end());
    gathered_.setZero(sums.rows(), kTileRows);
  }

  // Of one of the table's columns, in `sums`
  int place(int column) const {
    if (chosen_.empty()) return column;
    return static_cast<int>(std::find(chosen_.begin(), chosen_.end(), column) - chosen_.begin());
  }

  // For at most a tile of rows
  template <class Weight>
  void add(const Tile& tile, const int* rows, Index count, const Weight& weight) {
    const Index n = sums.rows();
    if (places_.empty() && chosen_.empty()) learn(tile.table);
    if (!is_sparse_) {
      const double* values[kTileRows];
      for (Index r = 0; r < count; ++r) values[r] = row_of(tile.table, rows[r], r);
      add_products(values, count, weight, sums);
      return tile.work.add(products_work(n) * (count + 8) / kTileRows);
    }
    for (Index r = 0; r < count; ++r) {
      const double* row = tile.table.row(rows[r]);
      Index found = 0;
      for (int j = 0; j < n; ++j) {
        places_[found] = j;
        found += (departures_[found] = row[j] - usual_[j]) != 0;
      }
      for (Index a = 0; a < found; ++a) {
        double* column = &sums(0, places_[a]);
        const double scaled = weight(r) * departures_[a];
        for (Index b = a; b < found; ++b) column[places_[b]] += scaled * departures_[b];
      }
      tile.work.add(n / 3 + found * found / 10);
    }
  }

  // Turns the lower triangle of `sums` into that of the rows' own products. Column 0 is all ones.
  void finish() {
    if (!is_sparse_) return;
    const Index n = sums.rows();
    departures_ = sums.col(0) + sums(0, 0) / 2 * usual_;
    for (Index j = 0; j < n; ++j) {
      sums.col(j).tail(n - j) +=
          usual_.tail(n - j) * departures_[j] + departures_.tail(n - j) * usual_[j];
    }
  }

  Matrix sums;

 private:
  const double* row_of(const Table& table, int row, Index place) {
    const double* values = table.row(row);
    if (chosen_.empty()) {
      // A cluster's rows are scattered, so the processor cannot foresee them.
      __builtin_prefetch(values);
      __builtin_prefetch(values + sums.rows() - 1);
      return values;
    }
    double* target = &gathered_(0, place);
    for (const int column : chosen_) *target++ = values[column];
    return &gathered_(0, place);
  }

  // A column's usual value is the median of a few rows'. Any value would give the same products.
  void learn(const Table& table) {
    const Index n = sums.rows(), count = std::min<Index>(table.n_rows, 101);
    usual_ = departures_ = Vector::Zero(n);
    places_.resize(n);
    Vector values(count);
    Index departures = 0;
    for (Index j = 1; j < n; ++j) {
      for (Index i = 0; i < count; ++i) values[i] = table.row(i * table.n_rows / count)[j];
      std::nth_element(values.begin(), values.begin() + count / 2, values.end());
      departures += (values.array() != (usual_[j] = values[count / 2])).count();
    }
    is_sparse_ = n >= 32 && 3 * departures < n * count;
  }

  bool is_sparse_ = false;
  Vector usual_, departures_;
  std::vector<int> places_, chosen_;
  Matrix gathered_;
};

}  // namespace mdplm
