// P(y = c) proportional to exp(eta_c). Every class has a predictor, so the prior favours no order
// of the labels; only differences between classes are identified.
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Multinomial final : public Family {
 public:
  explicit Multinomial(int classes) : classes_(classes), probabilities_(classes) {}

  int n_means() const override { return classes_; }

  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes) const override {
    Lane result = -softmax(eta);
    for (int c = 0; c < classes_; ++c) result += is_class(outcome, c) * eta[c];
    return result;
  }

  void differentiate(const Lane* eta, int which, Outcome outcome, Shapes, Lane& slope,
                     Lane& curvature) const override {
    softmax(eta);
    slope = is_class(outcome, which) - probabilities_[which];
    curvature = probabilities_[which] * (1 - probabilities_[which]);
  }

  void to_means(Lane* values, Shapes) const override { normalize(values, classes_); }

 private:
  static Lane is_class(Outcome outcome, int c) { return (1 - (outcome.y - c).abs()).max(0.0); }

  Lane softmax(const Lane* eta) const {
    std::copy_n(eta, classes_, probabilities_.begin());
    return normalize(probabilities_.data(), classes_);
  }

  int classes_;
  mutable Lanes probabilities_;
};

}  // namespace mdplm
