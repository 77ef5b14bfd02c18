// (y - eta) sqrt(phi_0) ~ Student's t, with 2 + phi_1 degrees of freedom so that it has a variance
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Student final : public Family {
 public:
  int n_shapes() const override { return 2; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const double nu = degrees(phi), ratio = phi[0] / nu;
    return (std::log(ratio) / 2 - log_beta(nu / 2, 0.5)) -
           (nu + 1) / 2 * log_lane(1 + ratio * (outcome.y - *eta).square());
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    const double nu = degrees(phi);
    const Lane errors = outcome.y - *eta;
    slope = (nu + 1) * errors / (nu / phi[0] + errors.square());
    curvature.setConstant(phi[0] * (nu + 1) / (nu + 3));
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      const double nu = degrees(phi), error = tail.y - tail.eta;
      const double log_odds = std::log(nu / (phi[0] * error * error + 1e-200));
      const double outer = log_beta_tail(nu / 2, 0.5, log_odds, false) - kLogTwo;
      return tail.is_upper == (error > 0) ? outer : log_complement(outer);
    });
  }

  void to_means(Lane*, Shapes) const override {}

 private:
  // Beyond the limit it is a normal distribution, and the constant would lose its digits.
  static double degrees(Shapes phi) { return 2 + std::min(phi[1], 1e6); }
};

}  // namespace mdplm
