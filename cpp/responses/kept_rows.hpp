// Rows with their linear predictors, kept for the moves that evaluate their likelihood many times.
#pragma once

#include "data/tile.hpp"
#include "responses/family.hpp"

namespace mdplm {

struct KeptTile {
  Lanes eta;
  Lane y, extra, censoring;
  Shapes phi;
  std::array<int, kTileRows> rows;
  int size;

  Outcome outcome() const { return {y, extra, censoring, size}; }
};

class KeptRows {
 public:
  void clear() { count_ = 0; }

  void add(const Tile& tile, const Lanes& eta, Outcome outcome, Shapes phi) {
    if (count_ == tiles_.size()) tiles_.emplace_back();
    KeptTile& kept = tiles_[count_++];
    kept.eta = eta;
    kept.y = outcome.y;
    kept.extra = outcome.extra;
    kept.censoring = outcome.censoring;
    kept.phi = phi;
    kept.size = tile.size();
    for (int i = 0; i < kTileRows; ++i) kept.rows[i] = tile.row(i);
  }

  size_t size() const { return count_; }
  KeptTile& operator[](size_t t) { return tiles_[t]; }
  KeptTile* begin() { return tiles_.data(); }
  KeptTile* end() { return tiles_.data() + count_; }

 private:
  std::vector<KeptTile> tiles_;  // never shrinks, so that their storage is reused
  size_t count_ = 0;
};

}  // namespace mdplm
