// log y ~ N(eta, 1 / phi)
#pragma once

#include "responses/normal.hpp"

namespace mdplm {

class LogNormal final : public Family {
 public:
  int n_shapes() const override { return 1; }
  bool is_quadratic() const override { return true; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return normal_.log_likelihood(eta, logged(outcome), phi);
  }

  void differentiate(const Lane* eta, int which, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    normal_.differentiate(eta, which, logged(outcome), phi, slope, curvature);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return normal_.log_tail(eta, logged(outcome), phi);
  }

  void to_means(Lane* values, Shapes phi) const override {
    *values = exp_lane(*values + 0.5 / phi[0]);
  }

 private:
  static Outcome logged(Outcome outcome) {
    return {outcome.extra, outcome.extra, outcome.censoring, outcome.size};
  }

  Normal normal_;
};

}  // namespace mdplm
