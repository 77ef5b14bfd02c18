// Logarithms of tail probabilities, accurate far out, where the probabilities would underflow.
// The continued fractions are Abramowitz and Stegun's 6.5.31 and 26.5.8.
#pragma once

#include <algorithm>
#include <utility>

#include "numeric/special.hpp"

namespace mdplm {

// log(1 - p), from log p
inline double log_complement(double log_p) {
  return std::log(std::max(-std::expm1(log_p), 1e-300));
}

inline double log_logistic(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

// log P(Z > z) for a standard normal Z
inline double log_normal_tail(double z) {
  if (z < 30) return std::log(std::erfc(z * 0.70710678118654752440) / 2);
  const double r = 1 / (z * z);
  return -z * z / 2 - std::log(z) - kHalfLogTwoPi + std::log1p(r * (-1 + r * (3 - 15 * r)));
}

constexpr int kMostTailTerms = 20000;

// first + a_1 / (b_1 + a_2 / (b_2 + ...)) by Lentz's method, where term(k) gives a_k and b_k
template <class Term>
double continued_fraction(double first, const Term& term) {
  const auto nonzero = [](double x) { return std::abs(x) < 1e-300 ? 1e-300 : x; };
  double value = nonzero(first), ratio = value, inverse = 0;
  for (int k = 1; k < kMostTailTerms; ++k) {
    const auto [a, b] = term(k);
    inverse = 1 / nonzero(b + a * inverse);
    ratio = nonzero(b + a / ratio);
    value *= ratio * inverse;
    if (!(std::abs(ratio * inverse - 1) > 1e-14)) break;
  }
  return value;
}

// log P(X > x), or log P(X < x), for X ~ Gamma(shape, 1)
inline double log_gamma_tail(double shape, double log_x, bool is_upper) {
  const double x = std::exp(std::min(log_x, 600.0)), front = shape * log_x - x - log_gamma(shape);
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int k = 1; term > 1e-15 * sum && k < kMostTailTerms; ++k) sum += term *= x / (shape + k);
    const double lower = front + std::log(sum);
    return is_upper ? log_complement(lower) : lower;
  }
  const auto term = [=](int k) { return std::pair(k * (shape - k), x + 2 * k + 1 - shape); };
  const double upper = front - std::log(continued_fraction(x + 1 - shape, term));
  return is_upper ? upper : log_complement(upper);
}

// Likewise for X ~ Beta(a, b), at x = logistic(log_odds)
inline double log_beta_tail(double a, double b, double log_odds, bool is_upper) {
  // The fraction converges quickly below the mean, and the other side is its mirror image.
  if (log_odds > std::log((a + 1) / (b + 1))) {
    std::swap(a, b);
    log_odds = -log_odds;
    is_upper = !is_upper;
  }
  const double log_x = log_logistic(log_odds), x = std::exp(log_x);
  const auto term = [=](int k) {
    const int m = k / 2;
    const double top = k % 2 ? -(a + m) * (a + b + m) : m * (b - m);
    return std::pair(top * x / ((a + k - 1) * (a + k)), 1.0);
  };
  const double lower = a * log_x + b * (log_x - log_odds) - log_beta(a, b) -
                       std::log(a * continued_fraction(1, term));
  return is_upper ? log_complement(lower) : lower;
}

}  // namespace mdplm
