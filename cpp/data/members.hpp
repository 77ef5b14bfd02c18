// The rows of one cluster, with their sums of products computed once for all blocks.
#pragma once

#include <bitset>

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

inline Index products_work(const Matrix& total) {
  return 30 + total.rows() * (total.rows() + 4) / 2;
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
    if (remembers_) {
      recall();
    } else {
      moments_.setZero();
      add_rows(rows_, count_, 1);
    }
    mirror_lower(moments_);
    has_moments_ = true;
    return moments_;
  }

  // Lets the moments of a wide table start from those of a recent set with nearly the same rows.
  // The table must not change afterwards. Taking a gross row away would leave only rounding error.
  void remember() {
    const Table& table = tile.table;
    const Eigen::Map<const Matrix> values(table.values, table.n_columns, table.n_rows);
    remembers_ = moments_.rows() >= kWide && values.cwiseAbs().maxCoeff() < kGross;
  }

  void forget() { remembers_ = false; }

  Tile& tile;

 private:
  static constexpr Index kWide = 20, kGross = 1000, kMostMemories = 16, kMostBytes = 1 << 25;
  using Bits = std::bitset<64>;
  struct Memory {
    std::vector<Bits> rows;
    Matrix moments;
    Index changes = 0, last_use = 0;  // the first bounds the rounding error
  };

  void add_rows(const int* rows, Index count, double sign) {
    for (Index first = 0; first < count; first += kTileRows) {
      const Index size = std::min<Index>(kTileRows, count - first);
      if (sign > 0) {
        add_products(tile.table, rows + first, size, [](Index) { return 1.0; }, moments_);
      } else {
        add_products(tile.table, rows + first, size, [](Index) { return -1.0; }, moments_);
      }
      tile.work.add(products_work(moments_) * (size + 8) / kTileRows);
    }
  }

  void recall() {
    bits_.assign(tile.table.n_rows / 64 + 1, {});
    for (const int row : *this) bits_[row / 64][row % 64] = true;
    Memory* nearest = nullptr;
    Index fewest = count_;
    for (Memory& memory : memories_) {
      Index differences = 0;
      for (size_t w = 0; w < bits_.size(); ++w) differences += (bits_[w] ^ memory.rows[w]).count();
      if (differences < fewest && memory.changes < 20 * count_)
        nearest = &memory, fewest = differences;
    }
    const Index changes = nearest ? nearest->changes + fewest : 0;
    if (nearest) {
      moments_ = nearest->moments;
      nearest->last_use = ++uses_;
      for (const bool is_added : {true, false}) {
        changed_.clear();
        for (size_t w = 0; w < bits_.size(); ++w) {
          const Bits& own = is_added ? bits_[w] : nearest->rows[w];
          for (auto word = (own & (bits_[w] ^ nearest->rows[w])).to_ullong(); word;
               word &= word - 1)
            changed_.push_back(static_cast<int>(64 * w) + __builtin_ctzll(word));
        }
        add_rows(changed_.data(), static_cast<Index>(changed_.size()), is_added ? 1 : -1);
      }
    } else {
      moments_.setZero();
      add_rows(rows_, count_, 1);
    }
    tile.work.add(count_ / 2 + moments_.size() / 2);
    if (fewest == 0 || count_ < kTileRows) return;
    const auto kept = static_cast<Index>(memories_.size());
    if (kept == 0 || (kept < kMostMemories && 8 * kept * moments_.size() < kMostBytes))
      memories_.emplace_back();
    Memory& oldest =
        *std::min_element(memories_.begin(), memories_.end(),
                          [](const Memory& a, const Memory& b) { return a.last_use < b.last_use; });
    oldest.rows = bits_;
    oldest.moments = moments_;
    oldest.changes = changes;
    oldest.last_use = ++uses_;
  }

  const int* rows_ = nullptr;
  Index count_ = 0;
  Matrix moments_;
  bool has_moments_ = false, remembers_ = false;
  std::vector<Memory> memories_;
  std::vector<Bits> bits_;
  std::vector<int> changed_;
  Index uses_ = 0;
};

}  // namespace mdplm
