// Draws of one variable.
#pragma once

#include <algorithm>

#include "numeric/special.hpp"
#include "random/rng.hpp"

namespace mdplm {

// Unit rate (Marsaglia and Tsang 2000). Never zero, so its logarithm is finite.
inline double draw_gamma(Rng& rng, double shape) {
  if (shape < 1) {
    const double boosted = draw_gamma(rng, shape + 1);
    return std::max(boosted * std::pow(rng.uniform(), 1 / shape), 1e-200);
  }
  const double d = shape - 1. / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double z = rng.normal(), root = 1 + c * z;
    if (root <= 0) continue;
    const double v = root * root * root, u = rng.uniform(), z2 = z * z;
    if (u < 1 - 0.0331 * z2 * z2 || std::log(u) < z2 / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

// Centred on zero (Best and Fisher 1979)
inline double draw_von_mises(Rng& rng, double concentration) {
  if (concentration < 1e-12) return kPi * (2 * rng.uniform() - 1);
  const double half = 0.5 / concentration, r = half + std::sqrt(1 + half * half);
  while (true) {
    const double z = std::cos(kPi * rng.uniform()), f = (1 + r * z) / (r + z);
    const double c = concentration * (r - f), u = rng.uniform();
    if (c * (2 - c) > u || std::log(c / u) + 1 >= c) {
      return std::copysign(std::acos(std::clamp(f, -1.0, 1.0)), rng.uniform() - 0.5);
    }
  }
}

inline double log_poisson_mass(double count, double mean) {
  return count * std::log(mean) - mean - log_gamma(count + 1);
}

// Inversion, searching outwards from the mode
inline double draw_poisson(Rng& rng, double mean) {
  double low = std::floor(mean), high = low;
  double low_mass = std::exp(log_poisson_mass(low, mean)), high_mass = low_mass;
  double remaining = rng.uniform() - low_mass;
  while (remaining > 0 && low_mass + high_mass > 1e-18) {
    low_mass *= low / mean;
    if (low > 0) low -= 1;
    if ((remaining -= low_mass) <= 0) return low;
    high += 1;
    remaining -= high_mass *= mean / high;
  }
  return high;
}

// An index with probability proportional to weight(index); the weights sum to `total`.
template <class Weight>
int draw_index(Rng& rng, int count, double total, const Weight& weight) {
  double remaining = rng.uniform() * total;
  for (int k = 0; k < count - 1; ++k) {
    if ((remaining -= weight(k)) < 0) return k;
  }
  return count - 1;
}

// Standard variates, or with no generator their means: a draw then gives a typical value.
class Noise {
 public:
  Noise(Rng& rng) : rng_(&rng) {}
  static Noise none() { return Noise(); }

  double normal() const { return rng_ ? rng_->normal() : 0; }
  double gamma(double shape) const { return rng_ ? draw_gamma(*rng_, shape) : shape; }
  double von_mises(double concentration) const {
    return rng_ ? draw_von_mises(*rng_, concentration) : 0;
  }

  // The logarithm of a Gamma variate, which for a small shape would itself underflow
  double log_of_gamma(double shape) const {
    if (!rng_ || shape >= 1) return std::log(gamma(shape));
    const double boosted = std::log(gamma(shape + 1));
    return boosted + std::log(rng_->uniform()) / shape;
  }

 private:
  Noise() = default;
  Rng* rng_ = nullptr;
};

}  // namespace mdplm
