// y ~ Gamma, with mean exp(eta) and shape phi
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Gamma final : public Family {
 public:
  int n_shapes() const override { return 1; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const Lane log_ratio = outcome.extra - *eta;
    return phi[0] * (log_ratio - exp_lane(log_ratio)) +
           (phi[0] * std::log(phi[0]) - log_gamma(phi[0]));
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    curvature = phi[0] * exp_lane(outcome.extra - *eta);
    slope = curvature - phi[0];
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      return log_gamma_tail(phi[0], tail.extra - tail.eta + std::log(phi[0]), tail.is_upper);
    });
  }

  void to_means(Lane* values, Shapes) const override { *values = exp_lane(*values); }
};

}  // namespace mdplm
