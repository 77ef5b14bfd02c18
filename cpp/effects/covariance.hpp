// The covariance of one factor's effects. Each block has Huang and Wand's (2013) prior:
//   Sigma^-1 ~ Wishart(nu + q - 1, (2 nu diag c)^-1),  c_k ~ Gamma(1 / 2, rate scale^-2),
// so each standard deviation is half-t with nu degrees, and at nu = 2 correlations are uniform.
#pragma once

#include "effects/factor.hpp"
#include "random/multivariate.hpp"

namespace mdplm {

class EffectCovariance {
 public:
  EffectCovariance(const Settings& settings, const Factor& factor)
      : starts_(factor.block_starts),
        fixed_spread_(settings.number("effect_spread")),
        scale_(settings.number("effect_spread_scale")),
        nu_(settings.number("effect_tail_degrees")) {
    const double spread = is_fixed() ? fixed_spread_ : scale_ / 30;
    precision = Matrix::Identity(factor.size, factor.size) / (spread * spread);
  }

  bool is_fixed() const { return !is_sampled(fixed_spread_); }
  double scale() const { return scale_; }

  Matrix covariance() const {
    return precision.llt().solve(Matrix::Identity(precision.rows(), precision.rows()));
  }

  // `effects` has a column for each level.
  void update(const Matrix& effects, Rng& rng) {
    for (size_t block = 0; block + 1 < starts_.size(); ++block) {
      const int first = starts_[block], q = starts_[block + 1] - first;
      Cholesky rate(q);
      rate.lower =
          effects.middleRows(first, q).lazyProduct(effects.middleRows(first, q).transpose());
      for (int k = 0; k < q; ++k)
        rate.lower(k, k) += 2 * nu_ * draw_gamma(rng, (nu_ + q) / 2) / rate_of(first + k);
      rate.factorize();
      Vector factor(packed_size(q));
      Matrix drawn(q, q);
      draw_wishart(rng, nu_ + q - 1 + static_cast<double>(effects.cols()), rate, factor, drawn);
      precision.block(first, first, q, q) = drawn;
    }
  }

  // The move b <- A b, Sigma <- A Sigma A' adds t b_l to b_k, or if k = l multiplies it by exp(t).
  // This is the log prior after it, with c integrated out, times the Jacobian of Sigma. The
  // effects' own prior and Jacobian cancel.
  double log_prior_after(int k, int l, double t, int block_size) const {
    const double power = -(nu_ + block_size) / 2;
    if (k == l)
      return -(nu_ + block_size - 1) * t +
             power * std::log(rate_of(k, precision(k, k) * std::expm1(-2 * t)));
    return power * std::log(rate_of(l, t * (t * precision(k, k) - 2 * precision(k, l))));
  }

  void transform(int k, int l, double t) {
    const double change = k == l ? std::expm1(-t) : -t;
    precision.col(l) += change * precision.col(k);
    precision.row(l) += change * precision.row(k);
  }

  Matrix precision;

 private:
  // Of c_k, given the precision with `change` added to its diagonal
  double rate_of(int k, double change = 0) const {
    return nu_ * (precision(k, k) + change) + 1 / (scale_ * scale_);
  }

  std::vector<int> starts_;
  double fixed_spread_, scale_, nu_;
};

}  // namespace mdplm
