// y is zero with probability logistic(eta_1), and otherwise comes from another family with
// predictor eta_0. That is a hurdle model if the family is positive, and a zero-inflated one if it
// has zeros of its own (Lambert 1992). Its means are E y and the probability of the zero part.
#pragma once

#include <memory>

#include "responses/family.hpp"

namespace mdplm {

class WithZeros final : public Family {
 public:
  // If the family `has_zeros`, its log likelihood at zero must leave no term out.
  WithZeros(std::unique_ptr<Family> family, bool has_zeros)
      : family_(std::move(family)), has_zeros_(has_zeros) {}

  int n_shapes() const override { return family_->n_shapes(); }
  int n_means() const override { return 2; }
  // A widely spread count would claim every zero, and a zero part is slow to return from nothing.
  double shape_start() const override { return has_zeros_ ? 3 : 0; }
  bool needs_bounds(int which) const override { return which == 0; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const Lane own = family_->log_likelihood(eta, outcome, phi);
    if (!has_zeros_) return (outcome.y > 0).select(own, eta[1]) - softplus_lane(eta[1]);
    // log((exp(own) + exp(extra)) / (1 + exp(eta_1))), with one logarithm
    const Lane extra = (outcome.y > 0).select(kImpossible, eta[1]);
    const Lane ratio = (1 + exp_lane(-(own - extra).abs())) / (1 + exp_lane(-eta[1].abs()));
    return own.max(extra) - eta[1].max(0.0) + log_lane(ratio);
  }

  // Where a zero's source is unknown, the curvatures are positive stand-ins for the observed ones.
  void differentiate(const Lane* eta, int which, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    Lane is_extra = (outcome.y > 0).select(Lane::Zero(), 1.0);
    if (has_zeros_)
      is_extra *= logistic_lane(eta[1] - family_->log_likelihood_of_zeros(eta, outcome, phi));
    if (which == 0) {
      family_->differentiate(eta, 0, outcome, phi, slope, curvature);
      curvature = (1 - is_extra) * (curvature - is_extra * slope.square()).max(0.0);
      slope *= 1 - is_extra;
    } else {
      const Lane share = logistic_lane(eta[1]);
      slope = is_extra - share;
      curvature = has_zeros_ ? Lane(slope.square()) : Lane(share * (1 - share));
    }
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes phi) const override {
    Lane own = family_->log_tail(eta, outcome, phi);
    if (!has_zeros_) own = (outcome.y > 0).select(own, kImpossible);
    const Lane at_most = eta[1] + softplus_lane(own - eta[1]), scale = softplus_lane(eta[1]);
    return (outcome.censoring > 0).select((outcome.y > 0).select(own, scale), at_most) - scale;
  }

  void to_means(Lane* values, Shapes phi) const override {
    family_->to_means(values, phi);
    values[0] *= logistic_lane(-values[1]);
    values[1] = logistic_lane(values[1]);
  }

 private:
  std::unique_ptr<Family> family_;
  bool has_zeros_;
};

}  // namespace mdplm
