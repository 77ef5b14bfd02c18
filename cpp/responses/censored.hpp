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
    Lane result = family_->log_likelihood(eta, outcome, phi);
    for_each_tail(eta, outcome, [&](int i, Tail tail) { result[i] = at(tail, phi); });
    return result;
  }

  // By finite differences. They only shape proposals, so their error leaves the sampler exact.
  void differentiate(const Lane* eta, int which, Outcome outcome, Shapes phi, Lane& slope,
                     Lane& curvature) const override {
    constexpr double kStep = 1e-4;
    family_->differentiate(eta, which, outcome, phi, slope, curvature);
    for_each_tail(eta, outcome, [&](int i, Tail tail) {
      const double middle = at(tail, phi);
      eta_[which] += kStep;
      const double above = at(tail, phi);
      eta_[which] -= 2 * kStep;
      const double below = at(tail, phi);
      slope[i] = (above - below) / (2 * kStep);
      curvature[i] = std::max((2 * middle - above - below) / (kStep * kStep), 0.0);
    });
  }

  void to_means(Lane* values, Shapes phi) const override { family_->to_means(values, phi); }

 private:
  double at(Tail tail, Shapes phi) const {
    const double value = family_->log_tail(eta_.data(), tail, phi);
    return value > -1e100 ? value : -1e100;
  }

  // Visits each censored row, with its predictors in eta_.
  template <class Visitor>
  void for_each_tail(const Lane* eta, Outcome outcome, const Visitor& visit) const {
    for (int i = 0; i < outcome.size; ++i) {
      if (outcome.censoring[i] == 0) continue;
      for (size_t c = 0; c < eta_.size(); ++c) eta_[c] = eta[c][i];
      visit(i, Tail{outcome.y[i], outcome.extra[i], outcome.censoring[i] > 0});
    }
  }

  std::unique_ptr<Family> family_;
  mutable std::vector<double> eta_;
};

}  // namespace mdplm
