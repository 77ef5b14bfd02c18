// y ~ Binomial(trials, logistic(eta))
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Binomial final : public Family {
 public:
  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes) const override {
    return outcome.y * *eta - outcome.extra * softplus_lane(*eta);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes, Lane& slope,
                     Lane& curvature) const override {
    const Lane probability = logistic_lane(*eta);
    slope = outcome.y - outcome.extra * probability;
    curvature = outcome.extra * probability * (1 - probability);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      const double count = tail.y + !tail.is_upper;
      if (count <= 0 || count > tail.extra) return 0.0;
      return log_beta_tail(count, tail.extra - count + 1, tail.eta, !tail.is_upper);
    });
  }

  void to_means(Lane* values, Shapes) const override { *values = logistic_lane(*values); }
};

}  // namespace mdplm
