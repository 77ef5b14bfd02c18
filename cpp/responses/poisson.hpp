// y ~ Poisson(exp(eta))
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Poisson final : public Family {
 public:
  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes) const override {
    return outcome.y * *eta - exp_lane(*eta);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes, Lane& slope,
                     Lane& curvature) const override {
    curvature = exp_lane(*eta);
    slope = outcome.y - curvature;
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes) const override {
    return each_tail(eta, outcome, [&](Tail tail) {
      const double count = tail.y + !tail.is_upper;
      return count > 0 ? log_gamma_tail(count, tail.eta, !tail.is_upper) : 0;
    });
  }

  void to_means(Lane* values, Shapes) const override { *values = exp_lane(*values); }
};

}  // namespace mdplm
