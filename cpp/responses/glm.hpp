// A generalized linear model in each cluster (Hannah, Blei and Powell 2011), for any family:
//   eta_c = offset_c + x' beta_kc,  phi_k = 1 / (exp(-lambda_k) + E),
// with each beta_kc, and lambda_k, as in normal_hierarchy.hpp, and a floor E on the dispersion.
// Coefficients move by Metropolis-Hastings from a Newton step (Gamerman 1997) of random length, so
// there is nothing to tune; lambda moves by slice sampling.
// theta: beta (p for each predictor), then phi and lambda where the family has them.
#pragma once

#include <memory>
#include <optional>

#include "numeric/laplace.hpp"
#include "priors/normal_hierarchy.hpp"
#include "random/slice.hpp"
#include "responses/design.hpp"
#include "responses/family.hpp"

namespace mdplm {

class GlmResponse final : public Response {
 public:
  GlmResponse(const Settings& settings, std::unique_ptr<Family> family)
      : family_(std::move(family)),
        design_(settings),
        p_(design_.size),
        offsets_(settings.columns("offsets")),
        q_(static_cast<int>(offsets_.size())),
        outcome_(settings.column("outcome")),
        extra_(settings.column("extra")),
        floor_(settings.number("floor")),
        coefficients_(q_, NormalHierarchy(settings, "coefficient_", p_)),
        proposals_(q_, CanonicalNormal(p_)),
        forward_(p_),
        backward_(p_),
        eta_(q_),
        products_(padded(design_.first + p_), padded(design_.first + p_)) {
    if (family_->has_precision()) dispersion_.emplace(settings, "dispersion_", 1);
  }

  Index size() const override { return q_ * p_ + (dispersion_ ? 2 : 0); }
  int n_predictors() const override { return q_; }
  int n_means() const override { return family_->n_means(); }

  void draw_prior(Rng& rng, double* theta) override {
    for (int c = 0; c < q_; ++c) coefficients_[c].draw(rng, theta + c * p_);
    if (!dispersion_) return;
    set_lambda(dispersion_->mean()[0] + rng.normal() / std::sqrt(dispersion_->precision(0)), theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    set_eta(theta, tile);
    total += family_->log_likelihood(eta_.data(), outcome(tile), phi(theta));
  }

  void update(Members& members, Rng& rng, double* theta) override {
    for (int c = 0; c < q_; ++c) update_coefficients(members, c, rng, theta);
    if (!dispersion_) return;
    keep_predictors(members, theta);
    const double width = 10 / std::sqrt(members.size() / 2 + dispersion_->precision(0));
    const auto target = [&](double lambda) { return lambda_posterior(members, lambda); };
    set_lambda(slice_update(rng, target, theta[q_ * p_ + 1], width), theta);
  }

  // Independent normal approximations at the posterior mode
  void fit_proposal(Members& members) override {
    mode_.resize(size());
    for (int c = 0; c < q_; ++c) mode_.segment(c * p_, p_) = coefficients_[c].mean();
    if (dispersion_) set_lambda(dispersion_->mean()[0], mode_.data());
    for (int round = q_ > 1 ? 2 : 1; round > 0; --round) {
      for (int c = 0; c < q_; ++c) climb(members, c);
    }
    if (!dispersion_) return;
    keep_predictors(members, mode_.data());
    lambda_proposal_ = approximate_normal([&](double x) { return lambda_posterior(members, x); },
                                          dispersion_->mean()[0]);
    set_lambda(lambda_proposal_.mean, mode_.data());
    climb(members, 0);
  }

  void draw_proposal(Noise noise, double* theta) override {
    for (int c = 0; c < q_; ++c) proposals_[c].draw(noise, theta + c * p_);
    if (dispersion_)
      set_lambda(lambda_proposal_.mean + noise.normal() / std::sqrt(lambda_proposal_.precision),
                 theta);
  }

  double log_importance(Members& members, const double* theta) override {
    double total = 0;
    members.for_each_tile([&](Index) {
      Lane scores = Lane::Zero();
      score(theta, members.tile, scores);
      total += scores.head(members.tile.size()).sum();
    });
    for (int c = 0; c < q_; ++c) {
      total +=
          coefficients_[c].log_density(theta + c * p_) - proposals_[c].log_density(theta + c * p_);
    }
    if (!dispersion_) return total;
    const double lambda = theta[q_ * p_ + 1];
    return total + lambda_prior(lambda) -
           log_normal_density(lambda, lambda_proposal_.mean, lambda_proposal_.precision);
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    for (int c = 0; c < q_; ++c) coefficients_[c].update(thetas, c * p_, rng);
    if (dispersion_) dispersion_->update(thetas, q_ * p_ + 1, rng);
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    for (const NormalHierarchy& prior : coefficients_) prior.append(values);
    if (dispersion_) dispersion_->append(values);
  }

  void predict(const double* theta, const Tile& tile, Lane* predictors) const override {
    for (int c = 0; c < q_; ++c)
      predictors[c] = design_.combine_bounded(theta + c * p_, tile) + tile[offsets_[c]];
  }

  void to_means(const double* theta, Lane* values) const override {
    family_->to_means(values, phi(theta));
  }

 private:
  Outcome outcome(const Tile& tile) const { return {tile[outcome_], tile[extra_]}; }
  double phi(const double* theta) const { return dispersion_ ? theta[q_ * p_] : 1; }
  double phi_from(double lambda) const { return 1 / (std::exp(std::min(-lambda, 200.0)) + floor_); }

  void set_lambda(double lambda, double* theta) const {
    theta[q_ * p_] = phi_from(lambda);
    theta[q_ * p_ + 1] = lambda;
  }

  void set_eta(const double* theta, const Tile& tile) {
    for (int c = 0; c < q_; ++c)
      eta_[c] = design_.combine(theta + c * p_, tile) + tile[offsets_[c]];
  }

  // Returns the log posterior of predictor c's coefficients, and sets its quadratic expansion.
  double expand(Members& members, int c, const double* theta, CanonicalNormal& expansion) {
    double total = coefficients_[c].log_density(theta + c * p_);
    products_.setZero();
    expansion.shift.setZero();
    members.for_each_tile([&](Index first) {
      Tile& tile = members.tile;
      Lane slope, curvature;
      set_eta(theta, tile);
      total +=
          family_->log_likelihood(eta_.data(), outcome(tile), phi(theta)).head(tile.size()).sum();
      family_->differentiate(eta_.data(), c, outcome(tile), phi(theta), slope, curvature);
      Lane working = slope + curvature * (eta_[c] - tile[offsets_[c]]);
      working.tail(kTileRows - tile.size()).setZero();
      for (Index j = 0; j < p_; ++j)
        expansion.shift[j] += (working * tile[design_.first + j]).sum();
      add_products(
          tile.table, members.begin() + first, tile.size(), [&](Index i) { return curvature[i]; },
          products_);
      tile.work.add(4);
    });
    expansion.precision.lower = products_.block(design_.first, design_.first, p_, p_);
    coefficients_[c].add_to(expansion);
    expansion.factorize();
    members.tile.work.add(2);
    return total;
  }

  // Turns an expansion at `origin` into a Crank-Nicolson step, which leaves that normal invariant.
  void shorten(CanonicalNormal& expansion, const double* origin, double step) const {
    const double kept = std::sqrt(1 - step * step);
    for (Index j = 0; j < p_; ++j) {
      expansion.shift[j] +=
          kept * (expansion.precision.upper_product(origin, j, p_) - expansion.shift[j]);
    }
  }

  void update_coefficients(Members& members, int c, Rng& rng, double* theta) {
    const double step = std::min(1.0, 2 * rng.uniform());
    candidate_ = ConstVectorView(theta, size());
    double *current = theta + c * p_, *proposed = candidate_.data() + c * p_;
    double log_ratio = -expand(members, c, theta, forward_);
    shorten(forward_, current, step);
    forward_.draw(rng, proposed, step);
    if (!candidate_.allFinite()) return;
    log_ratio += expand(members, c, candidate_.data(), backward_);
    shorten(backward_, proposed, step);
    log_ratio += backward_.log_density(current, step) - forward_.log_density(proposed, step);
    if (std::log(rng.uniform()) < log_ratio) std::copy_n(proposed, p_, current);
  }

  // Newton's method with backtracking, on predictor c of mode_
  void climb(Members& members, int c) {
    double height = expand(members, c, mode_.data(), proposals_[c]), length = 1;
    for (int iteration = 0; iteration < 60; ++iteration) {
      candidate_ = mode_;
      auto proposed = candidate_.segment(c * p_, p_);
      proposals_[c].draw(Noise::none(), proposed.data());
      const double promised = proposals_[c].log_density(proposed.data()) -
                              proposals_[c].log_density(mode_.data() + c * p_);
      if (!(promised > 0.5)) return;
      proposed = length * proposed + (1 - length) * mode_.segment(c * p_, p_);
      const double next = expand(members, c, candidate_.data(), forward_);
      if (next > height && forward_.shift.allFinite()) {
        height = next;
        mode_ = candidate_;
        std::swap(proposals_[c], forward_);
        length = std::min(1.0, 2 * length);
      } else {
        length /= 4;
      }
    }
  }

  void keep_predictors(Members& members, const double* theta) {
    kept_.clear();
    members.for_each_tile([&](Index) {
      set_eta(theta, members.tile);
      kept_.push_back({eta_[0], members.tile[outcome_], members.tile[extra_], members.tile.size()});
    });
  }

  double lambda_prior(double lambda) const {
    return log_normal_density(lambda, dispersion_->mean()[0], dispersion_->precision(0));
  }

  double lambda_posterior(Members& members, double lambda) const {
    double total = lambda_prior(lambda);
    const double precision = phi_from(lambda);
    for (const KeptTile& tile : kept_) {
      total +=
          family_->log_likelihood(&tile.eta, {tile.y, tile.extra}, precision).head(tile.size).sum();
      members.tile.work.add(1);
    }
    return total;
  }

  struct KeptTile {
    Lane eta, y, extra;
    int size;
  };

  std::unique_ptr<Family> family_;
  Design design_;
  Index p_;
  std::vector<int> offsets_;
  int q_, outcome_, extra_;
  double floor_;
  std::vector<NormalHierarchy> coefficients_;
  std::optional<NormalHierarchy> dispersion_;
  std::vector<CanonicalNormal> proposals_;
  NormalApproximation lambda_proposal_{0, 1};
  CanonicalNormal forward_, backward_;
  Lanes eta_;
  Matrix products_;
  Vector mode_, candidate_;
  std::vector<KeptTile> kept_;
};

}  // namespace mdplm
