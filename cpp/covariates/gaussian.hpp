// Gaussian covariates with full covariance (Lee 2011, Example 2.5.3):
//   x ~ N(mu_k, S_k^-1),  mu_k as in normal_hierarchy.hpp,
//   S_k ~ Wishart(rho, (rho W)^-1),  W ~ Wishart(d, scale I / d),
// with each row's likelihood multiplied by exp(-tr(E S_k) / 2) for a diagonal floor E.
// theta: mu (d), F mu (d), the log normalizer, the packed F of S = F' F.
#pragma once

#include "covariates/quadratic_form.hpp"
#include "priors/degrees.hpp"
#include "priors/normal_hierarchy.hpp"

namespace mdplm {

class GaussianKernel final : public Kernel {
 public:
  explicit GaussianKernel(const Settings& settings)
      : columns_(settings.columns("columns")),
        d_(static_cast<int>(columns_.size())),
        form_(columns_),
        floors_(settings.numbers("floors", d_)),
        location_(settings, "location_", d_),
        degrees_prior_(settings, "covariance_", d_),
        fixed_variance_(settings.number("covariance_variance")),
        scale_(settings.number("covariance_scale")),
        degrees_(degrees_prior_.start()),
        covariance_(Matrix::Identity(d_, d_) *
                    (is_sampled(fixed_variance_) ? scale_ / 4 : fixed_variance_)),
        prior_rate_(d_),
        rate_(d_),
        conditional_(d_),
        sum_(d_),
        scratch_(d_),
        packed_(packed_size(d_)),
        precision_sum_(d_, d_) {
    refresh();
  }

  Index size() const override { return factor_place() + packed_size(d_); }
  Index score_work() const override { return 15 + d_ * (d_ + 8) / 3; }
  Index draw_work() const override { return 3 * Cholesky::work(d_) + d_ * d_ * d_ / 8; }
  Index moment_columns() const override {
    return *std::max_element(columns_.begin(), columns_.end()) + 1;
  }

  void draw_prior(Rng& rng, double* theta) override {
    location_.draw(rng, theta);
    draw_wishart_factor(rng, degrees_, prior_rate_, theta + factor_place());
    finish(theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    form_.add_log_density(theta + d_, tile, total);
  }

  double log_floor_factor(const double* theta) const override {
    const double* factor = theta + factor_place();
    double total = 0;
    for (int row = 0; row < d_; factor += ++row) {
      double part = 0;
      for (int j = 0; j <= row; ++j) part += floors_[j] * factor[j] * factor[j];
      total += part;
    }
    return -total / 2;
  }

  void update(Members& members, Rng& rng, double* theta) override {
    read_sums(members);
    set_rate(members, theta);
    draw_given_rate(rng, degrees_ + count_, theta);
  }

  // S from its conditional with mu integrated out under a flat prior, then mu given S
  void fit_proposal(Members& members) override {
    read_sums(members);
    scratch_ = sum_ / count_;
    set_rate(members, scratch_.data());
  }

  void draw_proposal(Noise noise, double* theta) override {
    draw_given_rate(noise, degrees_ + count_ - 1, theta);
  }

  double log_importance(Members&, const double* theta) override {
    const double* factor = theta + factor_place();
    // The rate holds rho W, the scatter about the mean and the floor: the likelihood's exponent.
    double exponent = trace_product(rate_, factor) - trace_product(prior_rate_, factor);
    scratch_ = sum_ / count_ - ConstVectorView(theta, d_);
    whiten(factor, scratch_.data(), packed_.data());
    exponent += count_ * packed_.head(d_).squaredNorm();
    condition_location(factor);
    return count_ * theta[2 * d_] - exponent / 2 + location_.log_density(theta) -
           conditional_.log_density(theta) + log_wishart_density(factor, degrees_, prior_rate_) -
           log_wishart_density(factor, degrees_ + count_ - 1, rate_);
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    location_.update(thetas, 0, rng);
    const auto clusters = static_cast<double>(thetas.size());
    double log_determinants = 0;
    precision_sum_.setZero();
    for (const double* theta : thetas) {
      add_precision(theta + factor_place(), 1, precision_sum_);
      log_determinants += 2 * (theta[2 * d_] + d_ * kHalfLogTwoPi);
    }
    mirror_lower(precision_sum_);
    if (is_sampled(fixed_variance_)) {
      rate_.lower = degrees_ * precision_sum_;
      rate_.lower.diagonal().array() += d_ / scale_;
      rate_.factorize();
      draw_wishart(rng, d_ + clusters * degrees_, rate_, packed_, covariance_);
      log_determinants += 2 * clusters * half_log_determinant(packed_.data(), d_);
    } else {
      log_determinants += clusters * d_ * std::log(fixed_variance_);
    }
    const double agreement = log_determinants - covariance_.cwiseProduct(precision_sum_).sum();
    degrees_ = degrees_prior_.draw(rng, clusters, agreement, degrees_);
    refresh();
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    location_.append(values);
    values.push_back(degrees_);
    for (int j = 0; j < d_; ++j) values.push_back(covariance_(j, j));
  }

  double fill(const double* theta, const Gap& gap, Rng& rng) override {
    absent_.clear();
    double limit = gap.reach;
    for (int j = 0; j < d_; ++j) {
      const bool is_missing = gap.is_missing(columns_[j]);
      if (is_missing) absent_.push_back(j);
      scratch_[j] = is_missing ? 0 : gap[columns_[j]] - theta[j];
      if (!is_missing) limit = std::max(limit, gap.reach + std::abs(gap[columns_[j]]));
    }
    const auto m = static_cast<int>(absent_.size());
    if (m == 0) return 0;
    while (gap_normals_.size() < absent_.size()) gap_normals_.emplace_back(gap_normals_.size() + 1);
    CanonicalNormal& normal = gap_normals_[m - 1];
    const double* factor = theta + factor_place();
    whiten(factor, scratch_.data(), packed_.data());
    for (int a = 0; a < m; ++a) {
      double shift = 0;
      for (int row = absent_[a]; row < d_; ++row)
        shift -= factor[packed_size(row) + absent_[a]] * packed_[row];
      normal.shift[a] = shift;
      for (int b = 0; b <= a; ++b) {
        double product = 0;
        for (int row = absent_[a]; row < d_; ++row) {
          product += factor[packed_size(row) + absent_[a]] * factor[packed_size(row) + absent_[b]];
        }
        normal.precision.lower(a, b) = product;
      }
    }
    normal.factorize();
    normal.draw(rng, scratch_.data(), gap.direction);
    for (int a = 0; a < m; ++a) {
      const double centre = theta[absent_[a]];
      scratch_[a] = std::clamp(scratch_[a], -limit - centre, limit - centre);
      gap[columns_[absent_[a]]] = centre + scratch_[a];
    }
    return normal.log_density(scratch_.data());
  }

  void centre(const double* row, double* theta) const override {
    for (int j = 0; j < d_; ++j) theta[j] = row[columns_[j]];
    finish(theta);
  }

 private:
  Index factor_place() const { return 2 * d_ + 1; }

  void refresh() {
    prior_rate_.lower = degrees_ * covariance_;
    prior_rate_.factorize();
  }

  // result = F x
  void whiten(const double* factor, const double* x, double* result) const {
    for (int row = 0; row < d_; factor += ++row) {
      double value = 0;
      for (int j = 0; j <= row; ++j) value += factor[j] * x[j];
      result[row] = value;
    }
  }

  void finish(double* theta) const {
    whiten(theta + factor_place(), theta, theta + d_);
    theta[2 * d_] = half_log_determinant(theta + factor_place(), d_) - d_ * kHalfLogTwoPi;
  }

  void read_sums(Members& members) {
    count_ = members.size();
    const Matrix& moments = members.moments();
    places_.resize(d_);
    for (int j = 0; j < d_; ++j) sum_[j] = moments(places_[j] = members.place(columns_[j]), 0);
  }

  // rho W + the scatter about `origin` + n E
  void set_rate(Members& members, const double* origin) {
    const Matrix& moments = members.moments();
    for (int j = 0; j < d_; ++j) {
      const double offset = count_ * origin[j] - sum_[j];
      for (int i = j; i < d_; ++i) {
        const double scatter =
            moments(places_[i], places_[j]) - sum_[i] * origin[j] + origin[i] * offset;
        rate_.lower(i, j) = degrees_ * covariance_(i, j) + scatter;
      }
      rate_.lower(j, j) += count_ * floors_[j];
    }
    rate_.factorize();
  }

  void condition_location(const double* factor) {
    Matrix& precision = conditional_.precision.lower;
    precision.setZero();
    add_precision(factor, count_, precision);
    mirror_lower(precision);
    conditional_.shift.noalias() = precision.lazyProduct(sum_) / count_;
    location_.add_to(conditional_);
    conditional_.factorize();
  }

  void draw_given_rate(Noise noise, double degrees, double* theta) {
    draw_wishart_factor(noise, degrees, rate_, theta + factor_place());
    condition_location(theta + factor_place());
    conditional_.draw(noise, theta);
    finish(theta);
  }

  std::vector<int> columns_;
  int d_;
  QuadraticForm form_;
  Vector floors_;
  NormalHierarchy location_;
  DegreesPrior degrees_prior_;
  double fixed_variance_, scale_, degrees_, count_ = 0;
  Matrix covariance_;  // W
  Cholesky prior_rate_, rate_;
  CanonicalNormal conditional_;
  Vector sum_, scratch_, packed_;
  Matrix precision_sum_;
  std::vector<int> absent_, places_;          // the latter of the columns in the members' moments
  std::vector<CanonicalNormal> gap_normals_;  // one for each number of missing cells
};

}  // namespace mdplm
