// y ~ Beta(mu phi, (1 - mu) phi), with mu = logistic(eta) (Ferrari and Cribari-Neto 2004)
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Beta final : public Family {
 public:
  int n_shapes() const override { return 1; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const auto [a, b] = exponents(*eta, phi[0]);
    return log_gamma(phi[0]) - log_gamma_lane(a) - log_gamma_lane(b) + a * outcome.extra +
           phi[0] * log_lane(1 - outcome.y);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    const auto [a, b] = exponents(*eta, phi[0]);
    const Lane rate = a * b / phi[0];
    // digamma(x) is near log(x + 3/2) - 1/x - 1/(x + 1) + 1 / (24 (x + 3/2)^2).
    const auto poles = [](const Lane& x) -> Lane {
      return x.inverse() + (x + 1).inverse() - (24 * (x + 1.5).square()).inverse();
    };
    const auto trigamma = [](const Lane& x) -> Lane {
      return x.inverse().square() + (x + 0.6).inverse();
    };
    slope = rate * (outcome.extra - log_lane((a + 1.5) / (b + 1.5)) + poles(a) - poles(b));
    curvature = rate.square() * (trigamma(a) + trigamma(b));
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      const double odds = std::exp(std::clamp(tail.eta, -kLimit, kLimit)), b = phi[0] / (1 + odds);
      return log_beta_tail(b * odds, b, tail.extra, tail.is_upper);
    });
  }

  void to_means(Lane* values, Shapes) const override { *values = logistic_lane(*values); }

 private:
  static constexpr double kLimit = 100;

  static std::pair<Lane, Lane> exponents(const Lane& eta, double phi) {
    const Lane odds = exp_lane(eta.max(-kLimit).min(kLimit)), b = phi / (1 + odds);
    return {b * odds, b};
  }
};

}  // namespace mdplm
