// The Wishart and multivariate normal distributions.
#pragma once

#include "numeric/arrow.hpp"
#include "random/variates.hpp"

namespace mdplm {

// The packed factor F of S = F' F ~ Wishart(degrees, rate^-1). Bartlett's decomposition, taken from
// the last row upwards, keeps F triangular with no inverse and no second factorization.
inline void draw_wishart_factor(Noise noise, double degrees, const Cholesky& rate, double* factor) {
  const Index d = rate.size();
  for (Index row = 0; row < d; factor += ++row) {
    for (Index j = 0; j < row; ++j) factor[j] = noise.normal();
    factor[row] = std::sqrt(2 * noise.gamma((degrees - static_cast<double>(d - 1 - row)) / 2));
    rate.solve_upper(factor, row + 1);
  }
}

// A Wishart draw as a symmetric matrix
inline void draw_wishart(Noise noise, double degrees, const Cholesky& rate, Vector& factor,
                         Matrix& result) {
  draw_wishart_factor(noise, degrees, rate, factor.data());
  result.setZero();
  add_precision(factor.data(), 1, result);
  mirror_lower(result);
}

// Up to a term that depends on the dimension alone
inline double log_wishart_density(const double* factor, double degrees, const Cholesky& rate) {
  const int d = static_cast<int>(rate.size());
  return (degrees - d - 1) * half_log_determinant(factor, d) - trace_product(rate, factor) / 2 +
         degrees * (rate.half_log_determinant() - d * kLogTwo / 2) - log_multi_gamma(degrees, d);
}

// N(P^-1 b, P^-1). Fill in the lower triangle of P and b (`shift`), then call factorize().
class CanonicalNormal {
 public:
  explicit CanonicalNormal(Index size) : precision(size), shift(size) {}

  // Leaves L^-1 b in `shift`
  void factorize() {
    precision.factorize();
    precision.solve_lower(shift.data());
  }

  void draw(Noise noise, double* x, double spread = 1) const {
    for (Index j = 0; j < shift.size(); ++j) x[j] = shift[j] + spread * noise.normal();
    precision.solve_upper(x);
  }

  double log_density(const double* x, double spread = 1) const {
    const Index n = shift.size();
    double squares = 0;
    precision.upper_products(x, [&](Index j, double product) {
      squares += (product - shift[j]) * (product - shift[j]);
    });
    squares /= spread * spread;
    const double log_spread = spread == 1 ? 0 : std::log(std::abs(spread));
    return precision.half_log_determinant() - squares / 2 -
           static_cast<double>(n) * (kHalfLogTwoPi + log_spread);
  }

  ArrowCholesky precision;
  Vector shift;
};

}  // namespace mdplm
