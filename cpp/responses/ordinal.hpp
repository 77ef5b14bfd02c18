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
    const Classes own = classes_of(outcome, gaps);
    const Lane lower = own.lower - *eta, upper = own.upper - *eta;
    return own.log_width + upper.min(0.0) - lower.max(0.0) -
           log_lane((1 + exp_lane(-upper.abs())) * (1 + exp_lane(-lower.abs())));
  }

  void differentiate(const Lane* eta, int, Outcome outcome, Shapes gaps, Lane& slope,
                     Lane& curvature) const override {
    const Classes own = classes_of(outcome, gaps);
    const Lane below = logistic_lane(own.lower - *eta), above = logistic_lane(*eta - own.upper);
    slope = below - above;
    curvature = below * (1 - below) + above * (1 - above);
  }

  Lane log_tail(const Lane* eta, Outcome outcome, Shapes gaps) const override {
    const Classes own = classes_of(outcome, gaps);
    return -softplus_lane((outcome.censoring > 0).select(own.lower - *eta, *eta - own.upper));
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
  // Of each row's class
  struct Classes {
    Lane lower, upper, log_width;
  };

  Classes classes_of(Outcome outcome, Shapes gaps) const {
    set_cuts(gaps);
    const Eigen::Array<int, kTileRows, 1> places = outcome.y.cast<int>().max(0).min(classes_ - 1);
    const double *cuts = cuts_.data(), *log_widths = log_widths_.data();
    Classes result;
    for (int i = 0; i < kTileRows; ++i) {
      result.lower[i] = cuts[places[i]];
      result.upper[i] = cuts[places[i] + 1];
      result.log_width[i] = log_widths[places[i]];
    }
    return result;
  }

  // Class c lies from cuts_[c] to cuts_[c + 1]. Successive tiles mostly have the same gaps.
  void set_cuts(Shapes gaps) const {
    if (cuts_.back() > 0 && std::equal(gaps_.begin(), gaps_.end(), gaps)) return;
    gaps_.assign(gaps, gaps + n_shapes());
    for (int c = 1; c + 1 < classes_; ++c) log_widths_[c] = log_complement(-gaps[c - 1]);
    const int middle = classes_ / 2;
    cuts_.front() = kImpossible;
    cuts_.back() = -kImpossible;
    for (int c = middle + 1; c < classes_; ++c) cuts_[c] = cuts_[c - 1] + gaps[c - 2];
    for (int c = middle - 1; c > 0; --c) cuts_[c] = cuts_[c + 1] - gaps[c - 1];
  }

  int classes_;
  mutable std::vector<double> gaps_, cuts_, log_widths_;
};

}  // namespace mdplm
