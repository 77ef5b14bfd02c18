// The rows of one cluster, with their sums of products computed once for all blocks.
#pragma once

#include <bitset>
#include <utility>

#include "data/products.hpp"

namespace mdplm {

class Members {
 public:
  // Column 0 of the table is all ones, so the moments of the leading columns include their sums.
  Members(Tile& shared_tile, Index moment_columns) : tile(shared_tile), products_(moment_columns) {}

  // Where these are all that the blocks need, and lie far apart, the moments skip the others.
  void need_only(const std::vector<int>& columns) {
    if (3 * padded(static_cast<Index>(columns.size()) + 1) <= 2 * products_.sums.rows())
      products_ = Products(columns);
  }

  // Of one of the table's columns, in moments()
  int place(int column) const { return products_.place(column); }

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
    if (!std::exchange(has_moments_, true) && (remembers_ ? recall() : add_afresh())) {
      products_.finish();
      mirror_lower(products_.sums);
      tile.work.add(products_.sums.size() / 2);
    }
    return products_.sums;
  }

  // Lets the moments start from those of a recent set with nearly the same rows, for as long as the
  // table does not change. Taking a gross row away would leave only rounding error.
  void remember() {
    const Table& table = tile.table;
    const Eigen::Map<const Matrix> values(table.values, table.n_columns, table.n_rows);
    remembers_ = products_.sums.rows() >= kWide && values.cwiseAbs().maxCoeff() < kGross;
  }

  void forget() { remembers_ = false; }

  Tile& tile;

 private:
  static constexpr Index kWide = 12, kGross = 1000, kMostMemories = 16, kMostBytes = 1 << 25;
  using RowSet = std::vector<std::uint64_t>;
  struct Memory {
    RowSet rows;
    Matrix sums;
    Index changes = 0, last_use = 0;  // the first bounds the rounding error
  };

  template <int kSign>
  void add_rows(const int* rows, Index count) {
    for (Index first = 0; first < count; first += kTileRows) {
      products_.add(tile, rows + first, std::min<Index>(kTileRows, count - first),
                    [](Index) { return double{kSign}; });
    }
  }

  bool add_afresh() {
    products_.sums.setZero();
    add_rows<1>(rows_, count_);
    return true;
  }

  // Those in the first set alone
  template <int kSign>
  void add_difference(const RowSet& first, const RowSet& second) {
    changed_.clear();
    for (size_t w = 0; w < first.size(); ++w) {
      for (auto word = first[w] & ~second[w]; word; word &= word - 1)
        changed_.push_back(static_cast<int>(64 * w) + __builtin_ctzll(word));
    }
    add_rows<kSign>(changed_.data(), static_cast<Index>(changed_.size()));
  }

  // Returns whether the sums have changed.
  bool recall() {
    // A small set is quicker to add up than to look for.
    if (count_ < kTileRows || count_ * 8 * products_.sums.rows() < tile.table.n_rows) {
      own_.clear();
      return add_afresh();
    }
    std::swap(own_, previous_);
    own_.assign(tile.table.n_rows / 64 + 1, 0);
    for (const unsigned row : *this) own_[row / 64] |= std::uint64_t{1} << row % 64;
    tile.work.add(count_ / 2 + static_cast<Index>(own_.size() * memories_.size()) / 4);
    if (own_ == previous_) return false;
    Memory* nearest = nullptr;
    Index fewest = count_;
    for (Memory& memory : memories_) {
      Index differences = 0;
      for (size_t w = 0; w < own_.size(); ++w)
        differences += std::bitset<64>(own_[w] ^ memory.rows[w]).count();
      if (differences < fewest && memory.changes < 20 * count_)
        nearest = &memory, fewest = differences;
    }
    if (nearest) {
      products_.sums = nearest->sums;
      nearest->last_use = ++uses_;
      add_difference<1>(own_, nearest->rows);
      add_difference<-1>(nearest->rows, own_);
    } else {
      add_afresh();
    }
    if (fewest > 0) memorize(nearest ? nearest->changes + fewest : 0);
    return true;
  }

  void memorize(Index changes) {
    const auto kept = static_cast<Index>(memories_.size());
    if (kept < kMostMemories && 8 * kept * products_.sums.size() < kMostBytes)
      memories_.emplace_back();
    Memory& oldest =
        *std::min_element(memories_.begin(), memories_.end(),
                          [](const Memory& a, const Memory& b) { return a.last_use < b.last_use; });
    oldest.rows = own_;
    oldest.sums = products_.sums;
    oldest.changes = changes;
    oldest.last_use = ++uses_;
  }

  const int* rows_ = nullptr;
  Index count_ = 0, uses_ = 0;
  Products products_;
  bool has_moments_ = false, remembers_ = false;
  std::vector<Memory> memories_;
  RowSet own_, previous_;
  std::vector<int> changed_;
};

}  // namespace mdplm
