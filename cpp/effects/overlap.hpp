// A column that a factor's effects can imitate exactly: in each level it is a combination of the
// factor's z. Its coefficient and those effects can then trade places without changing the
// likelihood, and updating them in turn would barely move either. The coefficient is a fixed
// effect, or an effect of an outer factor in which this one is nested.
#pragma once

#include <optional>

#include "effects/factor.hpp"

namespace mdplm {

// For each level, a column of the combination that gives `column` of the table in predictor c
inline std::optional<Matrix> imitation(const Table& table, const Factor& factor, int column,
                                       int c) {
  const int q = factor.size;
  const auto z_of = [&](const double* row) {
    return Vector::NullaryExpr(q, [&factor, row, c](Index k) {
      return (factor.predictors[k] == c) * row[factor.columns[k]];
    });
  };
  Matrix products = Matrix::Zero(q, Index{q} * factor.n_levels),
         weights = Matrix::Zero(q, factor.n_levels);
  Vector z(q);
  for (Index i = 0; i < table.n_rows; ++i) {
    if (table.missing && table.missing_in(i)[column]) return {};
    const Index level = factor.level_of(table.row(i));
    z = z_of(table.row(i));
    products.middleCols(level * q, q) += z.lazyProduct(z.transpose());
    weights.col(level) += z * table.row(i)[column];
  }
  Cholesky system(q);
  for (Index level = 0; level < factor.n_levels; ++level) {
    system.lower = products.middleCols(level * q, q);
    system.lower.diagonal().array() += 1e-11;
    system.factorize();
    system.solve_lower(&weights(0, level));
    system.solve_upper(&weights(0, level), q);
  }
  for (Index i = 0; i < table.n_rows; ++i) {
    const double* row = table.row(i);
    if (!(std::abs(z_of(row).dot(weights.col(factor.level_of(row))) - row[column]) < 1e-8))
      return {};
  }
  return weights;
}

// The outer level that holds each inner one, if the factors are nested
inline std::optional<std::vector<int>> nesting(const Table& table, const Factor& inner,
                                               const Factor& outer) {
  std::vector<int> owners(inner.n_levels, -1);
  for (Index i = 0; i < table.n_rows; ++i) {
    int& owner = owners[inner.level_of(table.row(i))];
    if (owner >= 0 && owner != outer.level_of(table.row(i))) return {};
    owner = outer.level_of(table.row(i));
  }
  return owners;
}

struct Overlap {
  size_t inner;
  std::optional<size_t> outer;  // none for a fixed effect
  int predictor, element;       // the element of the coefficients, or of the outer effects
  std::vector<int> owners;
  Matrix weights;
};

}  // namespace mdplm
