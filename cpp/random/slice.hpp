// One slice-sampling update (Neal 2003), for a scalar whose density need not be log-concave.
#pragma once

#include "random/rng.hpp"

namespace mdplm {

// `width` must not depend on `current`.
template <class LogDensity>
double slice_update(Rng& rng, const LogDensity& log_density, double current, double width) {
  const double level = log_density(current) + std::log(rng.uniform());
  double left = current - width * rng.uniform(), right = left + width;
  while (right - left > 1e-12 * width) {
    const double candidate = left + rng.uniform() * (right - left);
    if (log_density(candidate) > level) return candidate;
    (candidate < current ? left : right) = candidate;
  }
  return current;
}

}  // namespace mdplm
