// y ~ Gamma, with mean exp(eta) and shape phi
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Gamma final : public Family {
 public:
  bool has_precision() const override { return true; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, double phi) const override {
    const Lane log_ratio = outcome.extra - *eta;
    return phi * (log_ratio - exp_lane(log_ratio)) + (phi * std::log(phi) - log_gamma(phi));
  }

  void differentiate(const Lane* eta, int, Outcome outcome, double phi, Lane& slope,
                     Lane& curvature) const override {
    curvature = phi * exp_lane(outcome.extra - *eta);
    slope = curvature - phi;
  }

  void to_means(Lane* values, double) const override { *values = exp_lane(*values); }
};

}  // namespace mdplm
