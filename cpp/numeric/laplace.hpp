// A normal approximation to a density of one variable, by Newton's method on finite differences.
#pragma once

#include <algorithm>
#include <cmath>

namespace mdplm {

struct NormalApproximation {
  double mean, precision;
};

template <class LogDensity>
NormalApproximation approximate_normal(const LogDensity& log_density, double start) {
  constexpr double kDelta = 0.01, kLeastPrecision = 0.1, kLongestStep = 1.5;
  NormalApproximation fit{start, 1};
  for (int iteration = 0; iteration < 12; ++iteration) {
    const double below = log_density(fit.mean - kDelta), above = log_density(fit.mean + kDelta);
    const double curvature = (2 * log_density(fit.mean) - below - above) / (kDelta * kDelta);
    if (!std::isfinite(curvature)) break;
    fit.precision = std::max(curvature, kLeastPrecision);
    const double step = (above - below) / (2 * kDelta * fit.precision);
    fit.mean += std::clamp(step, -kLongestStep, kLongestStep);
    if (std::abs(step) < 0.2) break;
  }
  return fit;
}

}  // namespace mdplm
