// y ~ negative binomial, with mean mu = exp(eta) and variance mu + mu^2 / phi
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class NegativeBinomial final : public Family {
 public:
  bool has_precision() const override { return true; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, double phi) const override {
    const Lane log_odds = *eta - std::log(phi), total = outcome.y + phi;
    return log_gamma_lane(total) - log_gamma(phi) + outcome.y * log_odds -
           total * softplus_lane(log_odds);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, double phi, Lane& slope,
                     Lane& curvature) const override {
    const Lane share = logistic_lane(*eta - std::log(phi));
    slope = outcome.y - (outcome.y + phi) * share;
    curvature = (outcome.y + phi) * share * (1 - share);
  }

  void to_means(Lane* values, double) const override { *values = exp_lane(*values); }
};

}  // namespace mdplm
