// A vector parameter of each cluster, such as its location or coefficients:
//   b_k ~ N(m, V^-1),
//   V ~ Wishart(nu + p - 1, (2 nu diag c)^-1), or if diagonal V_jj ~ Gamma(nu / 2, rate nu c_j),
//   m_j ~ N(0, 1 / q_j),  q_j ~ Gamma(nu / 2, rate nu e_j),
//   c_j, e_j ~ Gamma(1 / 2, rate scale^-2).
// Each standard deviation is then half-t with nu degrees (Huang and Wand 2013), so the data decide
// which elements differ between clusters and which are near zero. Elements in one tier share c, q
// and e. The first `held_tiers` keep c at scale^2 / 2: if clusters could become identical in every
// parameter, the data would no longer limit their number. With `held_mean`, each m_j is instead
// Student's t of fixed scale, times `mean_units`, which has no spike at zero to bias a weak effect.
// `first_spread` fixes the first element's standard deviation alone, if V is diagonal.
#pragma once

#include "model/block.hpp"
#include "random/multivariate.hpp"

namespace mdplm {

class NormalHierarchy {
 public:
  NormalHierarchy(const Settings& settings, const std::string& name, Index size)
      : tiers_(settings.indices(name + "tiers", size, size)),
        held_tiers_(settings.indices(name + "held_tiers", size + 1, 1)[0]),
        is_full_(settings.number(name + "full") != 0),
        is_mean_held_(settings.has(name + "held_mean") && settings.number(name + "held_mean") != 0),
        fixed_mean_(settings.number(name + "mean")),
        fixed_spread_(settings.number(name + "spread")),
        first_spread_(settings.has(name + "first_spread") ? settings.number(name + "first_spread")
                                                          : NAN),
        mean_scale_(settings.number(name + "mean_scale")),
        spread_scale_(settings.number(name + "spread_scale")),
        nu_(settings.number(name + "tail_degrees")),
        mean_(Vector::Constant(size, is_sampled(fixed_mean_) ? 0 : fixed_mean_)),
        mean_units_(settings.has(name + "mean_units") ? settings.numbers(name + "mean_units", size)
                                                      : Vector::Ones(size)),
        tier_sizes_(Vector::Zero(*std::max_element(tiers_.begin(), tiers_.end()) + 1)),
        normal_(is_full_ ? size : 0),
        conditional_(is_full_ ? size : 0),
        rate_(is_full_ ? size : 0),
        factor_(is_full_ ? packed_size(size) : 0) {
    for (const int tier : tiers_) tier_sizes_[tier] += 1;
    // Starting wide lets clusters find their differences before they are shrunk together.
    const double spread = is_sampled(fixed_spread_) ? std::max(spread_scale_, 1.0) : fixed_spread_;
    diagonal_.setConstant(size, 1 / (spread * spread));
    if (is_full_) precision_ = diagonal_.asDiagonal();
    spread_rates_.setConstant(tier_sizes_.size(), spread * spread / 2);
    spread_rates_.head(std::min<Index>(held_tiers_, tier_sizes_.size()))
        .setConstant(spread_scale_ * spread_scale_ / 2);
    mean_precisions_.setConstant(size, 1 / (mean_scale_ * mean_scale_));
    refresh();
  }

  Index size() const { return mean_.size(); }
  const Vector& mean() const { return mean_; }
  // The conditional precision of one element
  double precision(Index j) const { return diagonal_[j]; }

  void draw(Rng& rng, double* b) const {
    if (is_full_) return normal_.draw(rng, b);
    for (Index j = 0; j < size(); ++j) b[j] = mean_[j] + rng.normal() / std::sqrt(diagonal_[j]);
  }

  double log_density(const double* b) const {
    if (is_full_) return normal_.log_density(b);
    const double squares =
        ((ConstVectorView(b, size()) - mean_).array().square() * diagonal_.array()).sum();
    return log_normalizer_ - squares / 2;
  }

  // Multiplies a normal likelihood by this prior.
  void add_to(CanonicalNormal& normal) const {
    if (is_full_) {
      normal.precision.lower += precision_;
    } else {
      normal.precision.lower.diagonal() += diagonal_;
    }
    normal.shift += shift_;
  }

  // m is normal about zero with these precisions, given the rest.
  bool has_sampled_mean() const { return is_sampled(fixed_mean_); }
  const Vector& mean_precisions() const { return mean_precisions_; }

  // Adds `step` to m and to the vector of every population, which leaves their differences alone.
  void translate(const Vector& step, const Parts& parts, Index place) {
    mean_ += step;
    for (const Part& part : parts) VectorView(part.theta + place, size()) += step;
    refresh();
  }

  void update(const Thetas& thetas, Index place, Rng& rng) {
    if (is_sampled(fixed_mean_)) update_mean(thetas, place, rng);
    if (is_sampled(fixed_spread_)) update_precision(thetas, place, rng);
    refresh();
  }

  void append(std::vector<double>& values) const {
    values.insert(values.end(), mean_.begin(), mean_.end());
    values.insert(values.end(), diagonal_.begin(), diagonal_.end());
  }

 private:
  void refresh() {
    if (is_full_) {
      shift_.noalias() = precision_.lazyProduct(mean_);
      normal_.precision.lower = precision_;
      normal_.shift = shift_;
      normal_.factorize();
      return;
    }
    if (!is_sampled(first_spread_)) diagonal_[0] = 1 / (first_spread_ * first_spread_);
    shift_ = diagonal_.cwiseProduct(mean_);
    LogProduct determinant;
    for (const double value : diagonal_) determinant.multiply(value);
    log_normalizer_ = determinant.value() / 2 - static_cast<double>(size()) * kHalfLogTwoPi;
  }

  void update_mean(const Thetas& thetas, Index place, Rng& rng) {
    const auto clusters = static_cast<double>(thetas.size());
    scratch_.setZero(size());
    for (const double* theta : thetas) scratch_ += ConstVectorView(theta + place, size());
    if (is_full_) {
      conditional_.precision.lower = clusters * precision_;
      for (Index j = 0; j < size(); ++j) conditional_.precision.lower(j, j) += mean_precisions_[j];
      conditional_.shift.noalias() = precision_.lazyProduct(scratch_);
      conditional_.factorize();
      conditional_.draw(rng, mean_.data());
    } else {
      for (Index j = 0; j < size(); ++j) {
        const double precision = clusters * diagonal_[j] + mean_precisions_[j];
        mean_[j] = diagonal_[j] * scratch_[j] / precision + rng.normal() / std::sqrt(precision);
      }
    }
    update_mean_precisions(rng);
  }

  void update_mean_precisions(Rng& rng) {
    const double variance = mean_scale_ * mean_scale_;
    if (is_mean_held_) {
      for (Index j = 0; j < size(); ++j) {
        mean_precisions_[j] =
            2 * draw_gamma(rng, (nu_ + 1) / 2) /
            (nu_ * variance * mean_units_[j] * mean_units_[j] + mean_[j] * mean_[j]);
      }
      return;
    }
    sum_by_tier([&](Index j) { return mean_[j] * mean_[j]; });
    scratch_.resize(tier_sizes_.size());
    for (Index j = 0; j < size(); ++j) scratch_[tiers_[j]] = mean_precisions_[j];
    for (Index t = 0; t < tier_sizes_.size(); ++t) {
      const double rate = draw_gamma(rng, (1 + nu_) / 2) / (1 / variance + nu_ * scratch_[t]);
      scratch_[t] = draw_gamma(rng, (nu_ + tier_sizes_[t]) / 2) / (nu_ * rate + tier_sums_[t] / 2);
    }
    for (Index j = 0; j < size(); ++j) mean_precisions_[j] = scratch_[tiers_[j]];
  }

  void update_precision(const Thetas& thetas, Index place, Rng& rng) {
    const auto clusters = static_cast<double>(thetas.size());
    const double degrees = is_full_ ? nu_ + static_cast<double>(size() - 1) : nu_;
    if (is_full_) {
      rate_.lower.setZero();
      for (Index j = 0; j < size(); ++j) rate_.lower(j, j) = 2 * nu_ * spread_rates_[tiers_[j]];
      for (const double* theta : thetas) {
        scratch_ = ConstVectorView(theta + place, size()) - mean_;
        rate_.lower.noalias() += scratch_.lazyProduct(scratch_.transpose());
      }
      rate_.factorize();
      draw_wishart(rng, degrees + clusters, rate_, factor_, precision_);
      diagonal_ = precision_.diagonal();
    } else {
      scratch_.setZero(size());
      for (const double* theta : thetas)
        scratch_ += (ConstVectorView(theta + place, size()) - mean_).cwiseAbs2();
      for (Index j = 0; j < size(); ++j) {
        diagonal_[j] = draw_gamma(rng, (nu_ + clusters) / 2) /
                       (nu_ * spread_rates_[tiers_[j]] + scratch_[j] / 2);
      }
    }
    sum_by_tier([&](Index j) { return diagonal_[j]; });
    for (Index t = held_tiers_; t < tier_sizes_.size(); ++t) {
      spread_rates_[t] = draw_gamma(rng, (1 + tier_sizes_[t] * degrees) / 2) /
                         (1 / (spread_scale_ * spread_scale_) + nu_ * tier_sums_[t]);
    }
  }

  template <class Term>
  void sum_by_tier(const Term& term) {
    tier_sums_.setZero(tier_sizes_.size());
    for (Index j = 0; j < size(); ++j) tier_sums_[tiers_[j]] += term(j);
  }

  std::vector<int> tiers_;
  int held_tiers_;
  bool is_full_, is_mean_held_;
  double fixed_mean_, fixed_spread_, first_spread_, mean_scale_, spread_scale_, nu_,
      log_normalizer_ = 0;
  Vector mean_, mean_units_, tier_sizes_, diagonal_, shift_, spread_rates_, mean_precisions_;
  Matrix precision_;
  CanonicalNormal normal_, conditional_;
  Cholesky rate_;
  Vector factor_, scratch_, tier_sums_;
};

}  // namespace mdplm
