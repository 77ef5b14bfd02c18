// A linear model in each cluster (Lee 2011, Example 2.5.3), on p columns from `first_regressor`:
//   y ~ N(x' beta_k, 1 / tau_k),  beta_k as in normal_hierarchy.hpp,  tau_k as in
//   gamma_hierarchy.hpp,
// with each row's likelihood multiplied by exp(-E tau_k / 2) for a floor E.
// theta: beta (p), tau, the log normalizer.
#pragma once

#include "priors/gamma_hierarchy.hpp"
#include "priors/normal_hierarchy.hpp"
#include "responses/design.hpp"

namespace mdplm {

class GaussianResponse final : public Response {
 public:
  explicit GaussianResponse(const Settings& settings)
      : design_(settings),
        p_(design_.size),
        outcome_(settings.column("outcome")),
        floor_(settings.number("floor")),
        coefficients_(settings, "coefficient_", p_),
        noise_(settings, "noise_"),
        conditional_(p_),
        translation_(p_),
        scratch_(p_ + 2) {}

  Index size() const override { return p_ + 2; }
  bool is_conjugate() const override { return true; }
  Index score_work() const override { return 8 + p_; }
  Index draw_work() const override { return 30 + 5 * p_; }
  Index moment_columns() const override {
    return std::max<Index>(design_.first + p_, outcome_ + 1);
  }

  void draw_prior(Rng& rng, double* theta) override {
    coefficients_.draw(rng, theta);
    set_precision(noise_.draw(rng), theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    const double *y = tile[outcome_].data(), constant = theta[p_ + 1], half = theta[p_] / 2;
    design_.combine(theta, tile, [&](int i, Packet fitted) {
      const Packet error = load_packet(y + i) - fitted;
      store_packet(&total[i], load_packet(&total[i]) + constant - half * error * error);
    });
  }

  double log_floor_factor(const double* theta) const override { return -floor_ * theta[p_] / 2; }

  void update(Members& members, Rng& rng, double* theta) override {
    members_ = &members;
    set_gamma(members.size(), theta);
    draw_proposal(rng, theta);
  }

  void update_together(Members& members, const Parts& parts, Rng& rng) override {
    const bool translates = coefficients_.has_sampled_mean();
    translation_.precision.lower = coefficients_.mean_precisions().asDiagonal();
    translation_.shift = -coefficients_.mean_precisions().cwiseProduct(coefficients_.mean());
    for (const Part& part : parts) {
      members.assign(part.rows, part.count);
      members_ = &members;
      set_gamma(members.size(), part.theta);
      // For a lone population, the translation is the better of two moves that do the same.
      if (translates && parts.size() == 1) {
        set_precision(draw_gamma(rng, shape_) / rate_, part.theta);
      } else {
        draw_proposal(rng, part.theta);
      }
      const auto products = members.moments().block(design_.first, design_.first, p_, p_);
      const double tau = part.theta[p_];
      translation_.precision.lower += tau * products;
      translation_.shift +=
          tau * (members.moments().col(outcome_).segment(design_.first, p_) -
                 products.transpose().lazyProduct(ConstVectorView(part.theta, p_)));
    }
    if (!translates) return;
    translation_.factorize();
    members.tile.work.add(translation_.precision.work() +
                          static_cast<Index>(parts.size()) * p_ * p_ / 4);
    step_.resize(p_);
    translation_.draw(rng, step_.data());
    coefficients_.translate(step_, parts, 0);
  }

  // tau from the residuals of a ridge fit, then beta given tau
  void fit_proposal(Members& members) override {
    members_ = &members;
    shape_ = noise_.shape();
    rate_ = noise_.rate();
    for (int pass = 0; pass < 2; ++pass) {
      draw_proposal(Noise::none(), scratch_.data());
      // The degrees of freedom that the fit uses, as if the columns were orthogonal
      double used = 0;
      for (Index j = 0; j < p_; ++j) {
        const double pivot = conditional_.precision.lower(j, j);
        used += std::max(0.0, 1 - coefficients_.precision(j) / (pivot * pivot));
      }
      set_gamma(std::max(0.0, members.size() - used), scratch_.data());
      if (members.size() > 20.0 * static_cast<double>(p_)) break;
    }
  }

  void draw_proposal(Noise noise, double* theta) override {
    set_precision(noise.gamma(shape_) / rate_, theta);
    condition_coefficients(theta[p_]);
    conditional_.draw(noise, theta);
  }

  double log_importance(Members& members, const double* theta) override {
    const double tau = theta[p_];
    condition_coefficients(tau);
    return members.size() * theta[p_ + 1] - tau * floored_squares(theta) / 2 +
           noise_.log_density(tau) - log_gamma_density(tau, shape_, rate_) +
           coefficients_.log_density(theta) - conditional_.log_density(theta);
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    coefficients_.update(thetas, 0, rng);
    noise_.update(thetas, p_, rng);
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    coefficients_.append(values);
    noise_.append(values);
  }

  void predict(const double* theta, const Tile& tile, double margin,
               Lane* predictors) const override {
    predictors[0] = design_.combine_bounded(theta, tile, margin);
  }
  Lane log_likelihood(const double* theta, const Tile& tile,
                      const Lane* predictors) const override {
    return theta[p_ + 1] - theta[p_] / 2 * (tile[outcome_] - predictors[0]).square();
  }
  void to_means(const double*, Lane*) const override {}

 private:
  void set_precision(double tau, double* theta) const {
    theta[p_] = tau;
    theta[p_ + 1] = std::log(tau) / 2 - kHalfLogTwoPi;
  }

  double floored_squares(const double* coefficients) const {
    const Matrix& moments = members_->moments();
    const ConstVectorView beta(coefficients, p_);
    double squares = moments(outcome_, outcome_);
    for (Index j = 0; j < p_; ++j) {
      const auto products = moments.col(design_.first + j);
      squares += beta[j] * (products.segment(design_.first, p_).dot(beta) - 2 * products[outcome_]);
    }
    return std::max(squares, 0.0) + members_->size() * floor_;
  }

  void set_gamma(double degrees, const double* coefficients) {
    shape_ = noise_.shape() + degrees / 2;
    rate_ = noise_.rate() + floored_squares(coefficients) / 2;
  }

  void condition_coefficients(double tau) {
    const Matrix& moments = members_->moments();
    conditional_.precision.lower = tau * moments.block(design_.first, design_.first, p_, p_);
    conditional_.shift = tau * moments.col(outcome_).segment(design_.first, p_);
    coefficients_.add_to(conditional_);
    conditional_.factorize();
    members_->tile.work.add(conditional_.precision.work() + p_ * p_ / 4);
  }

  Design design_;
  Index p_;
  int outcome_;
  double floor_;
  NormalHierarchy coefficients_;
  GammaHierarchy noise_;
  CanonicalNormal conditional_, translation_;
  Vector scratch_, step_;
  Members* members_ = nullptr;
  double shape_ = 1, rate_ = 1;
};

}  // namespace mdplm
