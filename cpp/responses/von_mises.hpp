// y ~ von Mises(eta, phi), in radians. Its means are E sin y and E cos y.
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class VonMises final : public Family {
 public:
  bool has_precision() const override { return true; }
  int n_means() const override { return 2; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, double phi) const override {
    return phi * cos_lane(outcome.y - *eta) - log_bessel_i0(phi);
  }

  void differentiate(const Lane* eta, int, Outcome outcome, double phi, Lane& slope,
                     Lane& curvature) const override {
    slope = phi * cos_lane(outcome.y - *eta - kPi / 2);
    curvature.setConstant(phi * mean_resultant(phi));
  }

  void to_means(Lane* values, double phi) const override {
    const double length = mean_resultant(phi);
    values[1] = length * cos_lane(values[0]);
    values[0] = length * cos_lane(values[0] - kPi / 2);
  }
};

}  // namespace mdplm
