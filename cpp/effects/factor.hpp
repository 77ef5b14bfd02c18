// A grouping factor. Each level has a vector of random effects b, and effect k adds z_k b_k to one
// linear predictor. The effects fall into adjacent blocks, which are correlated only within.
#pragma once

#include "data/tile.hpp"
#include "model/settings.hpp"

namespace mdplm {

struct Factor {
  Factor(const Settings& settings, const std::string& name)
      : level_column(settings.column(name + "level")),
        n_levels(settings.indices(name + "levels", INT32_MAX, 1)[0]),
        columns(settings.columns(name + "columns")),
        size(static_cast<int>(columns.size())),
        predictors(settings.indices(name + "predictors", settings.numbers("offsets").size(), size)),
        block_starts(settings.indices(name + "blocks", size + 1)) {
    require(block_starts[0] == 0 && block_starts.back() == size &&
                std::adjacent_find(block_starts.begin(), block_starts.end(),
                                   std::greater_equal<>()) == block_starts.end(),
            "the blocks of random effects");
  }

  // A negative level is a new one, which only prediction allows.
  void check(const Table& table, int lowest) const {
    for (Index i = 0; i < table.n_rows; ++i) {
      const double level = table.row(i)[level_column];
      require(level >= lowest && level < n_levels, "the level of a grouping factor");
    }
  }

  int level_of(const double* row) const { return static_cast<int>(row[level_column]); }

  // `effects` holds each level's in turn.
  template <class Scalar>
  void add_to(Lane* eta, const Tile& tile, const Scalar* effects) const {
    const Lane& levels = tile[level_column];
    for (int k = 0; k < size; ++k) {
      Lane b;
      for (int i = 0; i < kTileRows; ++i)
        b[i] = levels[i] < 0 ? 0 : effects[static_cast<Index>(levels[i]) * size + k];
      eta[predictors[k]] += b * tile[columns[k]];
    }
  }

  int level_column, n_levels;
  std::vector<int> columns;  // of z
  int size;
  std::vector<int> predictors, block_starts;  // the latter ends with `size`
};

inline bool has_factors(const Settings& settings) { return settings.has("factor0_level"); }

// The levels of the first are the groups that share a population.
inline std::vector<Factor> read_factors(const Settings& settings) {
  std::vector<Factor> factors;
  while (true) {
    const std::string name = "factor" + std::to_string(factors.size()) + "_";
    if (!settings.has(name + "level")) return factors;
    factors.emplace_back(settings, name);
  }
}

}  // namespace mdplm
