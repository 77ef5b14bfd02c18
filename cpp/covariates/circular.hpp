// One circular covariate, whose columns are its sine and cosine:
//   x ~ von Mises(mu_k, kappa_k),  mu_k uniform,  kappa_k as in gamma_hierarchy.hpp,
// with each row's likelihood multiplied by exp(-E kappa_k / 2) for a floor E.
// theta: mu, kappa, and the coefficients of sin x, cos x and 1 in the log density.
#pragma once

#include "numeric/laplace.hpp"
#include "priors/gamma_hierarchy.hpp"
#include "random/slice.hpp"

namespace mdplm {

class CircularKernel final : public Kernel {
 public:
  explicit CircularKernel(const Settings& settings)
      : columns_(settings.columns("columns", 2)),
        floor_(settings.number("floor")),
        prior_(settings, "concentration_") {}

  Index size() const override { return 5; }

  void draw_prior(Rng& rng, double* theta) override {
    const double location = draw_von_mises(rng, 0);
    set(location, prior_.draw(rng), theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    total += theta[2] * tile[columns_[0]] + theta[3] * tile[columns_[1]] + theta[4];
  }

  double log_floor_factor(const double* theta) const override { return -floor_ * theta[1] / 2; }

  void update(Members& members, Rng& rng, double* theta) override {
    read_resultant(members);
    const auto target = [&](double x) { return log_marginal(x); };
    draw_location(rng, std::exp(slice_update(rng, target, std::log(theta[1]), 4)), theta);
  }

  void fit_proposal(Members& members) override {
    read_resultant(members);
    const double guess =
        (prior_.shape() + count_ / 2) / (prior_.rate() + count_ - length_ + count_ * floor_ / 2);
    proposal_ = approximate_normal([&](double x) { return log_marginal(x); }, std::log(guess));
  }

  void draw_proposal(Noise noise, double* theta) override {
    draw_location(noise, std::exp(proposal_.mean + noise.normal() / std::sqrt(proposal_.precision)),
                  theta);
  }

  // mu comes from its exact conditional, and so cancels.
  double log_importance(Members&, const double* theta) override {
    const double x = std::log(theta[1]);
    return log_marginal(x) - log_normal_density(x, proposal_.mean, proposal_.precision);
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    prior_.update(thetas, 1, rng);
  }
  void append_hyperparameters(std::vector<double>& values) const override { prior_.append(values); }

  double fill(const double* theta, const Gap& gap, Rng& rng) override {
    if (!gap.is_missing(columns_[0])) return 0;
    require(theta[1] >= 0 && theta[1] < 1e12, "the concentration of an angle");
    const double deviation = gap.direction * draw_von_mises(rng, theta[1]);
    gap[columns_[0]] = std::sin(theta[0] + deviation);
    gap[columns_[1]] = std::cos(theta[0] + deviation);
    return theta[1] * std::cos(deviation) + theta[4];
  }

  void centre(const double* row, double* theta) const override {
    set(std::atan2(row[columns_[0]], row[columns_[1]]), theta[1], theta);
  }

 private:
  static void set(double location, double concentration, double* theta) {
    theta[0] = location;
    theta[1] = concentration;
    theta[2] = concentration * std::sin(location);
    theta[3] = concentration * std::cos(location);
    theta[4] = -log_bessel_i0(concentration) - 2 * kHalfLogTwoPi;
  }

  void read_resultant(const Members& members) {
    const double sine = members.sum(columns_[0]), cosine = members.sum(columns_[1]);
    count_ = members.size();
    length_ = std::hypot(sine, cosine);
    direction_ = std::atan2(sine, cosine);
  }

  // The posterior of log kappa, with mu integrated out
  double log_marginal(double log_concentration) const {
    const double kappa = std::exp(log_concentration);
    return prior_.log_density(kappa) + log_concentration + log_bessel_i0(kappa * length_) -
           count_ * (log_bessel_i0(kappa) + floor_ * kappa / 2);
  }

  void draw_location(Noise noise, double concentration, double* theta) const {
    set(direction_ + noise.von_mises(concentration * length_), concentration, theta);
  }

  std::vector<int> columns_;
  double floor_;
  GammaHierarchy prior_;
  double count_ = 0, length_ = 0, direction_ = 0;
  NormalApproximation proposal_{0, 1};
};

}  // namespace mdplm
