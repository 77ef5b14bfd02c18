// The concentration alpha given K clusters of n units, under alpha ~ inverse chi-squared(1),
// truncated. The conditional is log-concave in log alpha.
#pragma once

#include "random/adaptive_rejection.hpp"

namespace mdplm {

inline double draw_concentration(Rng& rng, double clusters, double units, double limit,
                                 double current) {
  const auto tangent = [&](double x) {
    const double alpha = std::exp(x);
    return Tangent{
        x, (clusters - 0.5) * x - 0.5 / alpha + log_gamma(alpha) - log_gamma(units + alpha),
        clusters - 0.5 + 0.5 / alpha + alpha * (digamma(alpha) - digamma(units + alpha))};
  };
  constexpr double kLowest = -8;  // the prior has no mass below exp(-8), to rounding error
  return std::exp(draw_log_concave(rng, tangent, kLowest, std::log(limit), std::log(current),
                                   1 / std::sqrt(clusters)));
}

}  // namespace mdplm
