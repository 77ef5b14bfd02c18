// Tail probabilities. Their logarithms are accurate far out, where they would underflow.
// The continued fractions are Abramowitz and Stegun's 6.5.31 and 26.5.8.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "numeric/lanes.hpp"

namespace mdplm {

// log(1 - p), from log p
inline double log_complement(double log_p) {
  return std::log(std::max(-std::expm1(log_p), 1e-300));
}

inline double log_logistic(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

// exp(z^2 / 2) P(Z > z) for a standard normal Z and z >= 0. Times z + 4 it is smooth in
// t = 4 / (z + 4), so a Chebyshev series in t gives it to 1e-13.
inline Lane scaled_normal_tail(const Lane& z) {
  constexpr int kTerms = 20;
  static const auto series = [] {
    std::array<double, kTerms> result{};
    for (int node = 0; node < kTerms; ++node) {
      const double angle = kPi * (node + 0.5) / kTerms, t = (1 + std::cos(angle)) / 2;
      const double x = 4 / t - 4;
      double ratio = x;  // Laplace's continued fraction, where erfc would underflow
      for (int k = 20; k > 0; --k) ratio = x + k / ratio;
      const double value = x < 20 ? std::exp(x * x / 2) * std::erfc(x / std::sqrt(2.0)) / 2
                                  : std::exp(-kHalfLogTwoPi) / ratio;
      for (int k = 0; k < kTerms; ++k) result[k] += 2 * value / t * std::cos(k * angle) / kTerms;
    }
    return result;
  }();
  const Lane t = 4 / (z + 4), twice = 4 * t - 2;
  Lane odd = Lane::Constant(series[kTerms - 1]), even = Lane::Zero();
  for (int k = kTerms - 2; k > 0; k -= 2) {  // Clenshaw's recurrence
    even = twice * odd - even + series[k];
    odd = twice * even - odd + series[k - 1];
  }
  return t * (twice / 2 * odd - even + series[0] / 2);
}

// log P(Z > z)
inline Lane log_normal_tail(const Lane& z) {
  const Lane size = z.abs().min(1e100), scaled = scaled_normal_tail(size);
  const Lane tail = (z > 0).select(scaled, 1 - scaled * exp_lane(-size.square() / 2));
  return log_lane(tail) - z.max(0.0).min(1e100).square() / 2;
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

// The two below suit a lane of similar values. They are accurate to 1e-11 or so, and NaN where that
// would take too long.
constexpr int kMostLaneTerms = 400;

// P(X < x) for X ~ Gamma(shape, 1), given front = x^shape exp(-x) / Gamma(shape)
inline Lane incomplete_gamma(const Lane& shape, const Lane& x, const Lane& front) {
  const auto is_past = x > shape && front < 1e-16;
  const Lane near = is_past.select(0.0, x);
  Lane term = is_past.select(1.0, front / shape), sum = term;
  for (int k = 1; k < kMostLaneTerms; k += 2) {
    // The floor keeps terms from turning subnormal.
    const Lane next = term.max(1e-200) * near / ((shape + k) * (shape + (k + 1)));
    term = next * near;
    sum += next * (shape + (k + 1)) + term;
    if ((term - 1e-12 * sum).maxCoeff() < 1e-190) return sum;
  }
  return Lane::Constant(NAN);
}

// P(X < x) for X ~ Beta(a, b), given rest = 1 - x and front = x^a rest^b / B(a, b)
inline Lane incomplete_beta(const Lane& first, const Lane& second, const Lane& point,
                            const Lane& rest, const Lane& front) {
  const Lane excess = point * (second + 1) - rest * (first + 1);  // as in log_beta_tail
  const Lane a = (excess > 0).select(second, first), b = (excess > 0).select(first, second);
  const Lane x = (excess > 0).select(rest, point);
  // The last two convergents, scaled so that the later one's denominator is one
  Lane value = (1 - (a + b) * x / (a + 1)).inverse(), top = value, bottom = value, change;
  for (int m = 1; m < kMostLaneTerms; ++m) {
    for (int i = 0; i < kTileRows; i += kPacketSize) {
      const Packet p = load_packet(&a[i]), q = load_packet(&b[i]), old = load_packet(&value[i]);
      const double k = m;
      const Packet middle = p + 2 * k;
      const Packet shared = load_packet(&x[i]) / ((middle - 1) * middle * (middle + 1));
      const Packet even = k * (q - k) * (middle + 1) * shared;
      const Packet odd = -(p + k) * (p + q + k) * (middle - 1) * shared;
      const Packet above = old + even * load_packet(&top[i]);
      const Packet under = 1 + even * load_packet(&bottom[i]), scale = 1 / (under + odd);
      const Packet now = (above + odd * old) * scale;
      store_packet(&top[i], above * scale);
      store_packet(&bottom[i], under * scale);
      store_packet(&value[i], now);
      store_packet(&change[i], now - old);
    }
    if ((change.abs() - 1e-11 * value).maxCoeff() < 0) {
      const Lane tail = front * value / a;
      return (excess > 0).select(1 - tail, tail);
    }
  }
  return Lane::Constant(NAN);
}

}  // namespace mdplm
