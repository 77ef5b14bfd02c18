// Special functions of a positive argument. std::lgamma writes a global, so threads cannot share
// it.
#pragma once

#include <cmath>

namespace mdplm {

constexpr double kPi = 3.14159265358979323846;
constexpr double kHalfLogTwoPi = 0.91893853320467274178;
constexpr double kLogTwo = 0.69314718055994530942;

// Stirling's series is accurate to rounding error from here on.
constexpr int kStirlingStart = 8;

// log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, from r = 1 / x
template <class T>
T stirling_remainder(const T& r) {
  const T s = r * r;
  return r * (1. / 12 +
              s * (-1. / 360 +
                   s * (1. / 1260 + s * (-1. / 1680 + s * (1. / 1188 + s * (-691. / 360360))))));
}

inline double log_gamma(double x) {
  double product = 1;
  for (; x < kStirlingStart; x += 1) product *= x;
  const double value = (x - 0.5) * std::log(x) - x + kHalfLogTwoPi + stirling_remainder(1 / x);
  return product == 1 ? value : value - std::log(product);
}

inline double log_beta(double a, double b) {
  return log_gamma(a) + log_gamma(b) - log_gamma(a + b);
}

inline double digamma(double x) {
  double shift = 0;
  for (; x < kStirlingStart; x += 1) shift += 1 / x;
  const double r = 1 / x, s = r * r;
  return std::log(x) - shift - r / 2 -
         s * (1. / 12 -
              s * (1. / 120 -
                   s * (1. / 252 - s * (1. / 240 - s * (1. / 132 - s * (691. / 32760))))));
}

// log Gamma_d(degrees / 2) without its power of pi. Legendre's duplication joins the terms in
// pairs.
inline double log_multi_gamma(double degrees, int d) {
  double total = d % 2 ? log_gamma((degrees - d + 1) / 2) : 0;
  for (int j = 1; j < d; j += 2) {
    total += log_gamma(degrees - j) + (0.5 - degrees + j) * kLogTwo + kHalfLogTwoPi;
  }
  return total;
}

// The derivative of log_multi_gamma in the degrees
inline double multi_digamma(double degrees, int d) {
  double total = d % 2 ? digamma((degrees - d + 1) / 2) / 2 : 0;
  for (int j = 1; j < d; j += 2) total += digamma(degrees - j) - kLogTwo;
  return total;
}

// exp(-x) I_order(x), for order 0 or 1
inline double scaled_bessel(int order, double x) {
  double term = 1, total = 1;
  if (x < 20) {
    for (int k = 1; term > 1e-17 * total; ++k) total += term *= x * x / (4.0 * k * (k + order));
    return total * std::exp(-x) * (order ? x / 2 : 1);
  }
  for (int k = 1; k < 30 && std::abs(term) > 1e-17; ++k) {
    total += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  }
  return total / std::sqrt(2 * kPi * x);
}

inline double log_bessel_i0(double x) { return x + std::log(scaled_bessel(0, x)); }

// E cos(angle - location) under a von Mises distribution
inline double mean_resultant(double concentration) {
  return scaled_bessel(1, concentration) / scaled_bessel(0, concentration);
}

inline double log_gamma_density(double x, double shape, double rate) {
  return shape * std::log(rate) - log_gamma(shape) + (shape - 1) * std::log(x) - rate * x;
}

inline double log_normal_density(double x, double mean, double precision) {
  return (std::log(precision) - precision * (x - mean) * (x - mean)) / 2 - kHalfLogTwoPi;
}

}  // namespace mdplm
