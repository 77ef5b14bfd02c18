// P(y <= c) = logistic(cut_c - eta), for classes from 0 (McCullagh 1980). The middle cut is zero,
// since eta has an intercept, and phi holds the gaps between neighbouring cuts.
#pragma once

#include "responses/family.hpp"

namespace mdplm {

class Ordinal final : public Family {
 public:
  explicit Ordinal(int classes) : classes_(classes), cuts_(classes + 1), log_widths_(classes) {}

  int n_shapes() const override { return classes_ - 2; }
  int n_means() const override { return classes_; }

  // logistic(u) - logistic(l) = logistic(u) logistic(-l) (1 - exp(l - u))
  Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes gaps) const override {
    set_cuts(gaps);
    for (int c = 1; c + 1 < classes_; ++c) log_widths_[c] = log_complement(-gaps[c - 1]);
    const Lane lower = by_class(&cuts_[0], outcome) - *eta;
    const Lane upper = by_class(&cuts_[1], outcome) - *eta;
    return by_class(&log_widths_[0], outcome) + upper.min(0.0) - lower.max(0.0) -
           log_lane((1 + exp_lane(-upper.abs())) * (1 + exp_lane(-lower.abs())));
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes gaps, Lane& slope,
                     Lane& curvature) const override {
    set_cuts(gaps);
    const Lane below = logistic_lane(by_class(&cuts_[0], outcome) - *eta);
    const Lane above = logistic_lane(*eta - by_class(&cuts_[1], outcome));
    slope = below - above;
    curvature = below * (1 - below) + above * (1 - above);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes gaps) const override {
    set_cuts(gaps);
    const Lane lower = by_class(&cuts_[0], outcome), upper = by_class(&cuts_[1], outcome);
    return -softplus_lane((outcome.censoring > 0).select(lower - *eta, *eta - upper));
  }

  void to_means(Lane* values, Shapes gaps) const override {
    set_cuts(gaps);
    const Lane eta = *values;
    Lane below = Lane::Zero();
    for (int c = 0; c < classes_; ++c) {
      const Lane through = logistic_lane(cuts_[c + 1] - eta);
      values[c] = (through - below).max(0.0);
      below = through;
    }
  }

 private:
  int class_of(double y) const {
    return y >= 1 ? static_cast<int>(std::min(y, classes_ - 1.0)) : 0;
  }

  Lane by_class(const double* values, Outcome outcome) const {
    Lane result;
    for (int i = 0; i < kTileRows; ++i) result[i] = values[class_of(outcome.y[i])];
    return result;
  }

  // Class c lies from cuts_[c] to cuts_[c + 1].
  void set_cuts(Shapes gaps) const {
    const int middle = classes_ / 2;
    cuts_.front() = kImpossible;
    cuts_.back() = -kImpossible;
    for (int c = middle + 1; c < classes_; ++c) cuts_[c] = cuts_[c - 1] + gaps[c - 2];
    for (int c = middle - 1; c > 0; --c) cuts_[c] = cuts_[c + 1] - gaps[c - 1];
  }

  int classes_;
  mutable std::vector<double> cuts_, log_widths_;
};

}  // namespace mdplm
