// One count covariate:  x ~ Poisson(unit r_k),  r_k as in gamma_hierarchy.hpp.
// Its columns are x, log x!, and the regressor (x - origin) / spread. theta: r.
#pragma once

#include "priors/gamma_hierarchy.hpp"

namespace mdplm {

class CountKernel final : public Kernel {
 public:
  explicit CountKernel(const Settings& settings)
      : columns_(settings.columns("columns", 3)),
        unit_(settings.number("unit")),
        origin_(settings.number("origin")),
        spread_(settings.number("spread")),
        prior_(settings, "rate_") {}

  Index size() const override { return 1; }

  void draw_prior(Rng& rng, double* theta) override { theta[0] = prior_.draw(rng); }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    const double mean = unit_ * theta[0];
    total += tile[columns_[0]] * std::log(mean) - mean - tile[columns_[1]];
  }

  void update(Members& members, Rng& rng, double* theta) override {
    fit_proposal(members);
    draw_proposal(rng, theta);
  }

  void fit_proposal(Members& members) override {
    shape_ = prior_.shape() + members.sum(columns_[0]);
    rate_ = prior_.rate() + members.size() * unit_;
  }

  void draw_proposal(Noise noise, double* theta) override {
    theta[0] = noise.gamma(shape_) / rate_;
  }

  // The proposal is the posterior, so this is the marginal likelihood.
  double log_importance(Members&, const double*) override {
    return log_gamma(shape_) - shape_ * std::log(rate_) - log_gamma(prior_.shape()) +
           prior_.shape() * std::log(prior_.rate());
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    prior_.update(thetas, 0, rng);
  }
  void append_hyperparameters(std::vector<double>& values) const override { prior_.append(values); }

  double fill(const double* theta, const Gap& gap, Rng& rng) override {
    if (!gap.is_missing(columns_[0])) return 0;
    const double mean = unit_ * theta[0];
    require(mean > 0 && mean < 1e12, "the mean of a count");
    const double count = gap[columns_[0]] = draw_poisson(rng, mean);
    gap[columns_[1]] = log_gamma(count + 1);
    gap[columns_[2]] = (count - origin_) / spread_;
    return log_poisson_mass(count, mean);
  }

  void centre(const double* row, double* theta) const override {
    theta[0] = (row[columns_[0]] + 0.5) / unit_;
  }

 private:
  std::vector<int> columns_;
  double unit_, origin_, spread_;
  GammaHierarchy prior_;
  double shape_ = 1, rate_ = 1;
};

}  // namespace mdplm
