// y ~ negative binomial, with mean mu = exp(eta) and variance mu + mu^2 / phi
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class NegativeBinomial final : public Family {
 public:
  int n_shapes() const override { return 1; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const Lane log_odds = *eta - std::log(phi[0]), total = outcome.y + phi[0];
    return log_gamma_lane(total) - log_gamma(phi[0]) + outcome.y * log_odds -
           total * softplus_lane(log_odds);
  }

  Lane log_likelihood_of_zeros(const Lane* eta, Outcome, Shapes phi) const override {
    return -phi[0] * softplus_lane(*eta - std::log(phi[0]));
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    const Lane share = logistic_lane(*eta - std::log(phi[0]));
    slope = outcome.y - (outcome.y + phi[0]) * share;
    curvature = (outcome.y + phi[0]) * share * (1 - share);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      const double count = tail.y + !tail.is_upper;
      return count > 0 ? log_beta_tail(count, phi[0], tail.eta - std::log(phi[0]), !tail.is_upper)
                       : 0;
    });
  }

  void to_means(Lane* values, Shapes) const override { *values = exp_lane(*values); }
};

}  // namespace mdplm
