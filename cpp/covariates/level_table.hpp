// The levels of a variable: how common each is, and what it puts in each of the variable's columns.
#pragma once

#include "model/block.hpp"

namespace mdplm {

struct LevelTable {
  explicit LevelTable(const Settings& settings)
      : columns(settings.columns("columns")),
        frequencies(settings.numbers("frequencies")),
        count(static_cast<int>(frequencies.size())),
        cells(settings.numbers("cells", count * static_cast<Index>(columns.size()))) {
    require(count > 0, "frequencies");
  }

  void write(int level, const Gap& gap) const {
    const double* cell = cells.data() + level * columns.size();
    for (const int column : columns) gap[column] = *cell++;
  }

  std::vector<int> columns;
  Vector frequencies;
  int count;
  Vector cells;  // by level
};

}  // namespace mdplm
