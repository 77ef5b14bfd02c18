// Any ordered family, where some rows say only that the response is at least y, or at most y.
// Such a row's likelihood is that tail's probability.
#pragma once

#include <memory>

#include "responses/family.hpp"

namespace mdplm {

class Censored final : public Family {
 public:
  Censored(std::unique_ptr<Family> family, int predictors)
      : family_(std::move(family)), eta_(predictors) {}

  int n_shapes() const override { return family_->n_shapes(); }
  int n_means() const override { return family_->n_means(); }
  double shape_start() const override { return family_->shape_start(); }
  bool needs_bounds(int which) const override { return family_->needs_bounds(which); }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const override {
    const Lane exact = family_->log_likelihood(eta, outcome, phi);
    return (outcome.censoring == 0).select(exact, tails(eta, outcome, phi));
  }

  // By finite differences. They only shape proposals, so their error leaves the sampler exact.
  void differentiate(const Lane* eta, int which, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    constexpr double kStep = 1e-4;
    family_->differentiate(eta, which, outcome, phi, slope, curvature);
    std::copy_n(eta, eta_.size(), eta_.begin());
    const Lane middle = tails(eta, outcome, phi);
    eta_[which] += kStep;
    const Lane above = tails(eta_.data(), outcome, phi);
    eta_[which] -= 2 * kStep;
    const Lane below = tails(eta_.data(), outcome, phi);
    const Lane bend = (2 * middle - above - below).max(0.0) * (1 / (kStep * kStep));
    slope = (outcome.censoring == 0).select(slope, (above - below) * (0.5 / kStep));
    curvature = (outcome.censoring == 0).select(curvature, bend);
  }

  void to_means(Lane* values, Shapes phi) const override { family_->to_means(values, phi); }

 private:
  Lane tails(const Lane* eta, Outcome outcome, Shapes phi) const {
    const Lane values = family_->log_tail(eta, outcome, phi);
    return (values > -1e100).select(values, -1e100);
  }

  std::unique_ptr<Family> family_;
  mutable Lanes eta_;
};

}  // namespace mdplm
