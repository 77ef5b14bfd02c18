// y ~ N(eta, 1 / phi), for the models in which gaussian.hpp's conjugate updates do not hold
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Normal final : public Family {
 public:
  int n_shapes() const override { return 1; }
  bool is_quadratic() const override { return true; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return (std::log(phi[0]) / 2 - kHalfLogTwoPi) - phi[0] / 2 * (outcome.y - *eta).square();
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    slope = phi[0] * (outcome.y - *eta);
    curvature.setConstant(phi[0]);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return log_normal_tail(outcome.censoring * (outcome.y - *eta) * std::sqrt(phi[0]));
  }

  void to_means(Lane*, Shapes) const override {}
};

}  // namespace mdplm
