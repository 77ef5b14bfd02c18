// The encoded table, and a tile: any few of its rows, laid out by column for vector arithmetic.
#pragma once

#include <array>
#include <chrono>
#include <functional>

#include "numeric/lanes.hpp"

namespace mdplm {

// Rows are padded to a multiple of this many columns.
constexpr Index kColumnMultiple = 4;

struct Table {
  const double* values;         // by row; a missing cell holds a valid placeholder
  const std::uint8_t* missing;  // the same shape, or null
  Index n_rows, n_columns;

  const double* row(Index i) const { return values + i * n_columns; }
  const std::uint8_t* missing_in(Index i) const { return missing + i * n_columns; }
  bool is_incomplete(Index i) const {
    return missing &&
           std::any_of(missing_in(i), missing_in(i + 1), [](std::uint8_t flag) { return flag; });
  }
};

// Counts work, in rough units of one multiply-add for each row of a tile, or about 3 ns. The count,
// unlike a clock, is reproducible, so it can steer the sampler and limit a run. It also paces the
// calls that let the caller interrupt.
class WorkMeter {
 public:
  void add(Index amount) {
    total_ += amount;
    if (total_ < next_check_ || !poll) return;
    next_check_ = total_ + 50'000;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_poll_) return;
    next_poll_ = now + std::chrono::milliseconds(100);
    poll();
  }
  Index total() const { return total_; }

  std::function<void()> poll;

 private:
  Index total_ = 0, next_check_ = 0;
  std::chrono::steady_clock::time_point next_poll_;
};

class Tile {
 public:
  Tile(const Table& source, WorkMeter& meter)
      : table(source), work(meter), columns_(source.n_columns) {
    for (int j = 0; j < source.n_columns; j += kPacketSize) loaded_.push_back(j);
  }

  // The other columns are then left unset.
  void load_only(const std::vector<int>& columns) {
    loaded_.clear();
    for (const int column : columns) loaded_.push_back(column / kPacketSize * kPacketSize);
    std::sort(loaded_.begin(), loaded_.end());
    loaded_.erase(std::unique(loaded_.begin(), loaded_.end()), loaded_.end());
  }

  // Spare places repeat the last row, so that every place holds valid values.
  void load(const int* rows, Index count) {
    size_ = static_cast<int>(std::min<Index>(count, kTileRows));
    std::fill(std::copy_n(rows, size_, rows_.begin()), rows_.end(), rows[size_ - 1]);
    ++loads_;
    for (int i = 0; i < kTileRows; i += kPacketSize) transpose_rows(i);
    work.add(15 + 3 * kPacketSize * static_cast<Index>(loaded_.size()));
  }

  // Loads `rows` a tile at a time, and passes the position of each tile's first row.
  template <class Visitor>
  void for_each(const int* rows, Index count, const Visitor& visit) {
    for (Index first = 0; first < count; first += kTileRows) {
      load(rows + first, count - first);
      visit(first);
    }
  }

  int size() const { return size_; }
  // Changes with each load, so that a block can tell when its own copy is stale
  Index loads() const { return loads_; }
  int row(int place) const { return rows_[place]; }
  const Lane& operator[](Index column) const { return columns_[column]; }
  Lane& operator[](Index column) { return columns_[column]; }

  const Table& table;
  WorkMeter& work;
  // Whether blocks may score in single precision where they can bound its error
  bool allows_single = false;

 private:
  void transpose_rows(int first) {
    const double* source[kPacketSize];
    for (int i = 0; i < kPacketSize; ++i) source[i] = table.row(rows_[first + i]);
    Lane* target = columns_.data();
    for (const int j : loaded_) {
      Packet square[kPacketSize];
      for (int i = 0; i < kPacketSize; ++i) square[i] = load_packet(source[i] + j);
      transpose(square);
      for (int i = 0; i < kPacketSize; ++i) store_packet(&target[j + i][first], square[i]);
    }
  }

  Lanes columns_;
  std::vector<int> loaded_;  // the first of each packet of columns
  std::array<int, kTileRows> rows_{};
  int size_ = 0;
  Index loads_ = 0;
};

}  // namespace mdplm
