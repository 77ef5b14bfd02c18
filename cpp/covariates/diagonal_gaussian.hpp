// Gaussian covariates that are independent within a cluster:
//   x_j ~ N(mu_kj, 1 / s_kj),  mu_k as in normal_hierarchy.hpp (diagonal),
//   s_kj as in gamma_hierarchy.hpp, with hyperparameters for each column,
// with each row's likelihood multiplied by exp(-E_j s_kj / 2) for a floor E_j.
// theta: mu (d), s (d), the log normalizer.
#pragma once

#include "priors/gamma_hierarchy.hpp"
#include "priors/normal_hierarchy.hpp"

namespace mdplm {

class DiagonalGaussianKernel final : public Kernel {
 public:
  explicit DiagonalGaussianKernel(const Settings& settings)
      : columns_(settings.columns("columns")),
        d_(static_cast<int>(columns_.size())),
        floors_(settings.numbers("floors", d_)),
        location_(settings, "location_", d_),
        precisions_(d_, GammaHierarchy(settings, "covariance_")) {
    require(settings.number("location_full") == 0, "a diagonal kernel has a diagonal prior");
  }

  Index size() const override { return 2 * d_ + 1; }
  Index score_work() const override { return 3 * d_; }

  void draw_prior(Rng& rng, double* theta) override {
    location_.draw(rng, theta);
    for (int j = 0; j < d_; ++j) theta[d_ + j] = precisions_[j].draw(rng);
    finish(theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    for (int j = 0; j < d_; ++j)
      total -= (theta[d_ + j] / 2) * (tile[columns_[j]] - theta[j]).square();
    total += theta[2 * d_];
  }

  double log_floor_factor(const double* theta) const override {
    return -floors_.dot(ConstVectorView(theta + d_, d_)) / 2;
  }

  void update(Members& members, Rng& rng, double* theta) override {
    fit_proposal(members);
    for (int j = 0; j < d_; ++j) draw_column(rng, j, count_, squares_about(j, theta[j]), theta);
    finish(theta);
  }

  void fit_proposal(Members& members) override {
    count_ = members.size();
    const Table& table = members.tile.table;
    row_sum_.setZero(table.n_columns);
    row_squares_.setZero(table.n_columns);
    for (const int row : members) {
      const ConstVectorView values(table.row(row), table.n_columns);
      row_sum_ += values;
      row_squares_ += values.cwiseAbs2();
    }
    members.tile.work.add(static_cast<Index>(count_) * table.n_columns / 8);
    means_ = row_sum_(columns_) / count_;
    squares_ =
        (row_squares_(columns_) - count_ * means_.cwiseAbs2()).cwiseMax(0) + count_ * floors_;
  }

  void draw_proposal(Noise noise, double* theta) override {
    for (int j = 0; j < d_; ++j) draw_column(noise, j, count_ - 1, squares_[j], theta);
    finish(theta);
  }

  double log_importance(Members&, const double* theta) override {
    double total = count_ * theta[2 * d_] + location_.log_density(theta);
    for (int j = 0; j < d_; ++j) {
      const double s = theta[d_ + j];
      const GammaHierarchy& prior = precisions_[j];
      const auto [mean, precision] = condition_location(j, s);
      total +=
          prior.log_density(s) - s * squares_about(j, theta[j]) / 2 -
          log_normal_density(theta[j], mean, precision) -
          log_gamma_density(s, prior.shape() + (count_ - 1) / 2, prior.rate() + squares_[j] / 2);
    }
    return total;
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    location_.update(thetas, 0, rng);
    for (int j = 0; j < d_; ++j) precisions_[j].update(thetas, d_ + j, rng);
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    location_.append(values);
    for (const GammaHierarchy& prior : precisions_) prior.append(values);
  }

  double fill(const double* theta, const Gap& gap, Rng& rng) override {
    double total = 0;
    for (int j = 0; j < d_; ++j) {
      if (!gap.is_missing(columns_[j])) continue;
      gap[columns_[j]] =
          std::clamp(theta[j] + gap.direction * rng.normal() / std::sqrt(theta[d_ + j]), -gap.reach,
                     gap.reach);
      total += log_normal_density(gap[columns_[j]], theta[j], theta[d_ + j]);
    }
    return total;
  }

  void centre(const double* row, double* theta) const override {
    for (int j = 0; j < d_; ++j) theta[j] = row[columns_[j]];
  }

 private:
  void finish(double* theta) const {
    LogProduct determinant;
    for (int j = 0; j < d_; ++j) determinant.multiply(theta[d_ + j]);
    theta[2 * d_] = determinant.value() / 2 - d_ * kHalfLogTwoPi;
  }

  double squares_about(int j, double origin) const {
    return squares_[j] + count_ * (means_[j] - origin) * (means_[j] - origin);
  }

  std::pair<double, double> condition_location(int j, double s) const {
    const double prior = location_.precision(j), precision = prior + count_ * s;
    return {(prior * location_.mean()[j] + count_ * s * means_[j]) / precision, precision};
  }

  void draw_column(Noise noise, int j, double degrees, double squares, double* theta) const {
    theta[d_ + j] =
        noise.gamma(precisions_[j].shape() + degrees / 2) / (precisions_[j].rate() + squares / 2);
    const auto [mean, precision] = condition_location(j, theta[d_ + j]);
    theta[j] = mean + noise.normal() / std::sqrt(precision);
  }

  std::vector<int> columns_;
  int d_;
  Vector floors_;
  NormalHierarchy location_;
  std::vector<GammaHierarchy> precisions_;
  double count_ = 0;
  Vector row_sum_, row_squares_, means_, squares_;  // squares_ are about the means, with the floor
};

}  // namespace mdplm
