// y ~ von Mises(eta, phi), in radians. Its means are E sin y and E cos y.
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class VonMises final : public Family {
 public:
  int n_shapes() const override { return 1; }
  int n_means() const override { return 2; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    return phi[0] * cos_lane(outcome.y - *eta) - log_bessel_i0(phi[0]);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    slope = phi[0] * cos_lane(outcome.y - *eta - kPi / 2);
    curvature.setConstant(phi[0] * mean_resultant(phi[0]));
  }

  void to_means(Lane* values, Shapes phi) const override {
    const double length = mean_resultant(phi[0]);
    values[1] = length * cos_lane(values[0]);
    values[0] = length * cos_lane(values[0] - kPi / 2);
  }
};

}  // namespace mdplm
