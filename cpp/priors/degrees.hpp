// The degrees of freedom (rho, or a when d = 1) of S_k ~ Wishart(rho, (rho W)^-1), k = 1..K, under
// rho - d + 1 ~ inverse chi-squared(1), truncated. The conditional is log-concave in log rho when
// d = 1, and in rho itself otherwise.
#pragma once

#include "model/settings.hpp"
#include "random/adaptive_rejection.hpp"

namespace mdplm {

class DegreesPrior {
 public:
  DegreesPrior(const Settings& settings, const std::string& name, int d)
      : d_(d),
        fixed_(settings.number(name + "degrees")),
        range_(settings.numbers(name + "degrees_range", 2)) {}

  double start() const {
    return d_ - 1 + (is_sampled(fixed_) ? std::clamp(4.0, range_[0], range_[1]) : fixed_);
  }

  // `agreement` is the sum over clusters of log det(W S_k) - tr(W S_k).
  double draw(Rng& rng, double clusters, double agreement, double current) const {
    if (!is_sampled(fixed_)) return current;
    const auto in_excess = [&](double excess) {
      const double rho = excess + d_ - 1, log_half = std::log(rho / 2);
      return Tangent{excess,
                     clusters * (rho * d_ / 2 * log_half - log_multi_gamma(rho, d_)) +
                         rho * agreement / 2 - 1.5 * std::log(excess) - 0.5 / excess,
                     clusters * (d_ * (log_half + 1) / 2 - multi_digamma(rho, d_)) + agreement / 2 +
                         (0.5 / excess - 1.5) / excess};
    };
    const double width = std::sqrt(4 / (clusters * d_ * (d_ + 1) + 2));
    if (d_ > 1) {
      const double excess = current - d_ + 1;
      return d_ - 1 +
             draw_log_concave(rng, in_excess, range_[0], range_[1], excess, excess * width);
    }
    const auto in_logarithm = [&](double x) {
      const Tangent point = in_excess(std::exp(x));
      return Tangent{x, point.height + x, point.slope * point.x + 1};
    };
    return std::exp(draw_log_concave(rng, in_logarithm, std::log(range_[0]), std::log(range_[1]),
                                     std::log(current), width));
  }

 private:
  int d_;
  double fixed_;  // as rho - d + 1
  Vector range_;
};

}  // namespace mdplm
