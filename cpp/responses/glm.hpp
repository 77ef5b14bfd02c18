// A generalized linear model in each cluster (Hannah, Blei and Powell 2011), for any family:
//   eta_c = offset_c + x' beta_kc,  phi_ks = L + 1 / (exp(-lambda_ks) + E),
// with each beta_kc, and lambda_k, as in normal_hierarchy.hpp, a floor E on the dispersion,
// and a least precision L where the mean grows with the dispersion.
// Coefficients move by Metropolis-Hastings from a Newton step (Gamerman 1997) of random length, so
// there is nothing to tune; each lambda moves by slice sampling.
// theta: beta (p for each predictor), then phi and lambda (one of each for each shape).
#pragma once

#include <memory>
#include <optional>

#include "numeric/laplace.hpp"
#include "priors/normal_hierarchy.hpp"
#include "random/slice.hpp"
#include "responses/design.hpp"
#include "responses/kept_rows.hpp"

namespace mdplm {

class GlmResponse : public Response {
 public:
  GlmResponse(const Settings& settings, std::unique_ptr<Family> family)
      : family_(std::move(family)),
        design_(settings),
        p_(design_.size),
        offsets_(settings.columns("offsets")),
        q_(static_cast<int>(offsets_.size())),
        shapes_(family_->n_shapes()),
        coefficients_(q_, NormalHierarchy(settings, "coefficient_", p_)),
        eta_(q_),
        products_(design_.first + p_),
        gradient_(p_),
        outcome_(settings.column("outcome")),
        extra_(settings.column("extra")),
        censoring_(settings.has("censoring") ? settings.column("censoring") : extra_),
        floor_(settings.number("floor")),
        least_(settings.has("least_precision") ? settings.number("least_precision") : 0),
        proposals_(q_, CanonicalNormal(p_)),
        lambda_proposals_(shapes_),
        forward_(p_),
        backward_(p_) {
    if (shapes_) dispersion_.emplace(settings, "dispersion_", shapes_);
  }

  Index size() const override { return lambda_place() + shapes_; }
  Index score_work() const override { return q_ * p_ + family_work(); }
  int n_predictors() const override { return q_; }
  int n_means() const override { return family_->n_means(); }

  void draw_prior(Rng& rng, double* theta) override {
    for (int c = 0; c < q_; ++c) coefficients_[c].draw(rng, theta + c * p_);
    if (shapes_) dispersion_->draw(rng, theta + lambda_place());
    for (int s = 0; s < shapes_; ++s) set_lambda(s, theta[lambda_place() + s], theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    set_eta(theta, tile);
    total += log_likelihood(theta, tile, eta_.data());
  }

  void update(Members& members, Rng& rng, double* theta) override {
    single_.assign(1, {members.begin(), members.end() - members.begin(), theta});
    for (int c = 0; c < q_; ++c) move_coefficients(members, single_, c, false, rng);
    update_shapes(members, rng, theta);
  }

  void update_together(Members& members, const Parts& parts, Rng& rng) override {
    const bool translates = coefficients_[0].has_sampled_mean();
    for (int c = 0; c < q_; ++c) {
      // For a lone population, the translation is the better of two moves that do the same.
      for (size_t k = 0; k < parts.size() && !(translates && parts.size() == 1); ++k) {
        single_.assign(1, parts[k]);
        move_coefficients(members, single_, c, false, rng);
      }
      if (translates) move_coefficients(members, parts, c, true, rng);
    }
    update_effects(members, parts, rng);
    for (const Part& part : parts) {
      members.assign(part.rows, part.count);
      update_shapes(members, rng, part.theta);
    }
  }

  // Independent normal approximations at the posterior mode
  void fit_proposal(Members& members) override {
    mode_.resize(size());
    for (int c = 0; c < q_; ++c) mode_.segment(c * p_, p_) = coefficients_[c].mean();
    for (int s = 0; s < shapes_; ++s)
      set_lambda(s, dispersion_->mean()[s] + family_->shape_start(), mode_.data());
    for (int round = q_ > 1 ? 2 : 1; round > 0; --round) {
      for (int c = 0; c < q_; ++c) climb(members, c);
    }
    if (!shapes_) return;
    keep(members, mode_.data());
    for (int s = 0; s < shapes_; ++s) {
      const auto posterior = [&](double lambda) {
        set_lambda(s, lambda, mode_.data());
        return lambda_prior(s, lambda) + kept_marginal(members.tile.work);
      };
      lambda_proposals_[s] = approximate_normal(posterior, dispersion_->mean()[s]);
      set_lambda(s, lambda_proposals_[s].mean, mode_.data());
    }
    climb(members, 0);
  }

  void draw_proposal(Noise noise, double* theta) override {
    for (int c = 0; c < q_; ++c) proposals_[c].draw(noise, theta + c * p_);
    for (int s = 0; s < shapes_; ++s) {
      const auto [mean, precision] = lambda_proposals_[s];
      set_lambda(s, mean + noise.normal() / std::sqrt(precision), theta);
    }
  }

  double log_importance(Members& members, const double* theta) override {
    keep(members, theta);
    double total = kept_marginal(members.tile.work);
    for (int c = 0; c < q_; ++c) {
      total +=
          coefficients_[c].log_density(theta + c * p_) - proposals_[c].log_density(theta + c * p_);
    }
    for (int s = 0; s < shapes_; ++s) {
      const double lambda = theta[lambda_place() + s];
      const auto [mean, precision] = lambda_proposals_[s];
      total += lambda_prior(s, lambda) - log_normal_density(lambda, mean, precision);
    }
    return total;
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    for (int c = 0; c < q_; ++c) coefficients_[c].update(thetas, c * p_, rng);
    if (shapes_) dispersion_->update(thetas, lambda_place(), rng);
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    for (const NormalHierarchy& prior : coefficients_) prior.append(values);
    if (shapes_) dispersion_->append(values);
  }

  void predict(const double* theta, const Tile& tile, double margin,
               Lane* predictors) const override {
    for (int c = 0; c < q_; ++c) {
      const double leeway = family_->needs_bounds(c) ? margin : HUGE_VAL;
      predictors[c] = design_.combine_bounded(theta + c * p_, tile, leeway) + tile[offsets_[c]];
    }
  }

  Lane log_likelihood(const double* theta, const Tile& tile,
                      const Lane* predictors) const override {
    return family_->log_likelihood(predictors, outcome(tile), phi(theta));
  }

  void to_means(const double* theta, Lane* values) const override {
    family_->to_means(values, phi(theta));
  }

 protected:
  Outcome outcome(const Tile& tile) const {
    return {tile[outcome_], tile[extra_], tile[censoring_], tile.size()};
  }
  Index family_work() const { return family_->is_quadratic() ? 15 : 30 * (q_ + 1) + 80 * shapes_; }
  Shapes phi(const double* theta) const { return theta + q_ * p_; }

  // The hooks below are where random effects enter.
  virtual void set_eta(const double* theta, const Tile& tile) {
    for (int c = 0; c < q_; ++c)
      eta_[c] = design_.combine(theta + c * p_, tile) + tile[offsets_[c]];
  }

  virtual void update_effects(Members&, const Parts&, Rng&) {}

  // Keeps the members for kept_marginal(), which reads the shapes from `theta` as they change.
  virtual void keep(Members& members, const double* theta) { keep_as_they_are(members, theta); }
  virtual double kept_marginal(WorkMeter& work) { return kept_likelihood(work); }

  // Returns the members' log likelihood, and adds its derivatives in predictor c's coefficients to
  // gradient_ and products_.
  virtual double add_derivatives(Members& members, int c, const double* theta) {
    double total = 0;
    members.for_each_tile([&](Index first) {
      Tile& tile = members.tile;
      Lane slope, curvature;
      set_eta(theta, tile);
      total += log_likelihood(theta, tile, eta_.data()).head(tile.size()).sum();
      family_->differentiate(eta_.data(), c, outcome(tile), phi(theta), slope, curvature);
      slope.tail(kTileRows - tile.size()).setZero();
      for (Index j = 0; j < p_; ++j) gradient_[j] += (slope * tile[design_.first + j]).sum();
      products_.add(tile, members.begin() + first, tile.size(),
                    [&](Index i) { return curvature[i]; });
      tile.work.add(score_work() + family_work() + 2 * p_);
    });
    return total;
  }

  std::unique_ptr<Family> family_;
  Design design_;
  Index p_;
  std::vector<int> offsets_;
  int q_, shapes_;
  std::vector<NormalHierarchy> coefficients_;
  Lanes eta_;
  KeptRows kept_;
  Products products_;
  Matrix eliminated_;  // what random effects take from those, if there are any
  Vector gradient_;

 private:
  Index lambda_place() const { return q_ * p_ + shapes_; }

  void set_lambda(int s, double lambda, double* theta) const {
    theta[q_ * p_ + s] = least_ + 1 / (std::exp(std::min(-lambda, 200.0)) + (s == 0 ? floor_ : 0));
    theta[lambda_place() + s] = lambda;
  }

  double lambda_prior(int s, double lambda) const {
    return log_normal_density(lambda, dispersion_->mean()[s], dispersion_->precision(s));
  }

  void keep_as_they_are(Members& members, const double* theta) {
    kept_.clear();
    members.for_each_tile([&](Index) {
      set_eta(theta, members.tile);
      kept_.add(members.tile, eta_, outcome(members.tile), phi(theta));
    });
  }

  double kept_likelihood(WorkMeter& work) {
    double total = 0;
    for (const KeptTile& tile : kept_) {
      total +=
          family_->log_likelihood(tile.eta.data(), tile.outcome(), tile.phi).head(tile.size).sum();
      work.add(family_work());
    }
    return total;
  }

  void update_shapes(Members& members, Rng& rng, double* theta) {
    if (shapes_) keep_as_they_are(members, theta);
    for (int s = 0; s < shapes_; ++s) {
      const auto posterior = [&](double lambda) {
        set_lambda(s, lambda, theta);
        return lambda_prior(s, lambda) + kept_likelihood(members.tile.work);
      };
      const double width = 10 / std::sqrt(members.size() / 2 + dispersion_->precision(s));
      set_lambda(s, slice_update(rng, posterior, theta[lambda_place() + s], width), theta);
    }
  }

  // What moves is one population's coefficients for predictor c, or else their common mean.
  ConstVectorView moving(const Parts& parts, int c, bool is_common) const {
    return {is_common ? coefficients_[c].mean().data() : parts[0].theta + c * p_, p_};
  }

  // Returns the log posterior of what moves, and sets its quadratic expansion.
  double expand(Members& members, const Parts& parts, int c, bool is_common,
                CanonicalNormal& expansion) {
    const ConstVectorView at = moving(parts, c, is_common);
    double total = 0;
    products_.sums.setZero();
    eliminated_.setZero();
    gradient_.setZero();
    for (const Part& part : parts) {
      members.assign(part.rows, part.count);
      total += add_derivatives(members, c, part.theta);
    }
    Matrix& precision = expansion.precision.lower;
    products_.finish();
    precision = products_.sums.block(design_.first, design_.first, p_, p_);
    if (eliminated_.size()) precision -= eliminated_;
    mirror_lower(precision);
    expansion.shift.noalias() = gradient_ + precision.transpose().lazyProduct(at);
    if (is_common) {
      precision.diagonal() += coefficients_[c].mean_precisions();
      total -= coefficients_[c].mean_precisions().dot(at.cwiseAbs2()) / 2;
    } else {
      coefficients_[c].add_to(expansion);
      total += coefficients_[c].log_density(at.data());
    }
    expansion.factorize();
    members.tile.work.add(expansion.precision.work() + p_ * p_ / 2);
    return total;
  }

  // Turns an expansion at `origin` into a Crank-Nicolson step, which leaves that normal invariant.
  void shorten(CanonicalNormal& expansion, const double* origin, double step) const {
    const double kept = std::sqrt(1 - step * step);
    expansion.precision.upper_products(origin, [&](Index j, double product) {
      expansion.shift[j] += kept * (product - expansion.shift[j]);
    });
  }

  void move_coefficients(Members& members, const Parts& parts, int c, bool is_common, Rng& rng) {
    const double step = family_->is_quadratic() ? 1 : std::min(1.0, 2 * rng.uniform());
    const auto move_to = [&](const Vector& place) {
      if (is_common) {
        coefficients_[c].translate(place - coefficients_[c].mean(), parts, c * p_);
      } else {
        VectorView(parts[0].theta + c * p_, p_) = place;
      }
    };
    candidate_ = origin_ = moving(parts, c, is_common);
    double log_ratio = -expand(members, parts, c, is_common, forward_);
    shorten(forward_, origin_.data(), step);
    forward_.draw(rng, candidate_.data(), step);
    // A step this long could not be undone exactly. The rule is the same in both directions.
    const double reach = 1e6 * (1 + std::min(origin_.norm(), candidate_.norm()));
    if (!((candidate_ - origin_).norm() < reach || family_->is_quadratic())) return;
    move_to(candidate_);
    if (family_->is_quadratic()) return;  // the proposal is the posterior
    log_ratio += expand(members, parts, c, is_common, backward_);
    shorten(backward_, candidate_.data(), step);
    log_ratio +=
        backward_.log_density(origin_.data(), step) - forward_.log_density(candidate_.data(), step);
    if (!(std::log(rng.uniform()) < log_ratio)) move_to(origin_);
  }

  // Newton's method with backtracking, on predictor c of mode_
  void climb(Members& members, int c) {
    single_.assign(1, {members.begin(), members.end() - members.begin(), mode_.data()});
    auto at = mode_.segment(c * p_, p_);
    double height = expand(members, single_, c, false, proposals_[c]), length = 1;
    for (int iteration = 0; iteration < 60; ++iteration) {
      candidate_ = origin_ = at;
      proposals_[c].draw(Noise::none(), candidate_.data());
      if (family_->is_quadratic()) {
        at = candidate_;
        return;
      }
      const double promised =
          proposals_[c].log_density(candidate_.data()) - proposals_[c].log_density(origin_.data());
      if (!(promised > 0.5)) return;
      at = length * candidate_ + (1 - length) * origin_;
      const double next = expand(members, single_, c, false, forward_);
      if (next > height && forward_.shift.allFinite()) {
        height = next;
        std::swap(proposals_[c], forward_);
        length = std::min(1.0, 2 * length);
      } else {
        at = origin_;
        length /= 4;
      }
    }
  }

  int outcome_, extra_, censoring_;
  double floor_, least_;
  std::optional<NormalHierarchy> dispersion_;
  std::vector<CanonicalNormal> proposals_;
  std::vector<NormalApproximation> lambda_proposals_;
  CanonicalNormal forward_, backward_;
  Vector mode_, origin_, candidate_;
  Parts single_;
};

}  // namespace mdplm
