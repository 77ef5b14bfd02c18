// A generalized linear mixed model in each population:
//   eta = offset + x' beta_k + sum_r z_r' b_r[level],  b_r[level] ~ N(0, Sigma_r),
// with each Sigma_r common to all populations. The levels of the first factor are the groups that
// share a population, and every move of beta or of a group holds that factor's whitened effects
// fixed (level_effects.hpp). theta is as in glm.hpp.
#pragma once

#include "effects/level_effects.hpp"
#include "effects/overlap.hpp"
#include "responses/glm.hpp"

namespace mdplm {

class MixedResponse final : public GlmResponse, public GroupEffects {
 public:
  MixedResponse(const Settings& settings, std::unique_ptr<Family> family)
      : GlmResponse(settings, std::move(family)) {
    eliminated_.resize(p_, p_);
    for (const Factor& factor : read_factors(settings))
      factors_.emplace_back(settings, factor, *family_);
  }

  GroupEffects* effects() override { return this; }

  void prepare(const Table& table) override {
    overlaps_.clear();
    for (LevelEffects& each : factors_) {
      each.factor.check(table, 0);
      each.allocate();
    }
    for (size_t inner = 0; inner < factors_.size(); ++inner) find_overlaps(table, inner);
  }

  void score_groups(Members& members, const double* theta, double* scores) override {
    keep(members, theta);
    own().approximate();
    const Vector& weights = own().weigh();
    for (const int level : own().levels()) *scores++ = weights[level];
  }

  void whiten(Members& members, const Parts& parts) override {
    approximate(members, parts, 0).whiten();
  }

  void colour(Members& members, const Parts& parts) override {
    approximate(members, parts, 0).colour();
  }

  void append(std::vector<float>& effects, std::vector<double>& covariances) const override {
    for (const LevelEffects& each : factors_) {
      const Matrix covariance = each.prior.covariance();
      covariances.insert(covariances.end(), covariance.data(),
                         covariance.data() + covariance.size());
      effects.insert(effects.end(), each.values.data(), each.values.data() + each.values.size());
    }
  }

 private:
  static constexpr int kTradingRounds = 10;

  LevelEffects& own() { return factors_[0]; }

  void set_eta(const double* theta, const Tile& tile) override {
    set_eta_without(factors_.size(), theta, tile);
  }

  void set_eta_without(size_t skipped, const double* theta, const Tile& tile) {
    GlmResponse::set_eta(theta, tile);
    for (size_t r = 0; r < factors_.size(); ++r) {
      if (r != skipped) factors_[r].factor.add_to(eta_.data(), tile, factors_[r].values.data());
    }
  }

  void add_rows(Members& members, const double* theta, size_t skipped) {
    members.for_each_tile([&](Index) {
      set_eta_without(skipped, theta, members.tile);
      kept_.add(members.tile, eta_, outcome(members.tile), phi(theta));
    });
  }

  void keep(Members& members, const double* theta) override {
    kept_.clear();
    add_rows(members, theta, 0);
    own().select(kept_, members.tile.table, members.tile.work);
  }

  double kept_marginal(WorkMeter&) override {
    own().approximate();
    const Vector& weights = own().weigh();
    double total = 0;
    for (const int level : own().levels()) total += weights[level];
    return total;
  }

  LevelEffects& approximate(Members& members, const Parts& parts, size_t r) {
    kept_.clear();
    for (const Part& part : parts) {
      members.assign(part.rows, part.count);
      add_rows(members, part.theta, r);
    }
    factors_[r].select(kept_, members.tile.table, members.tile.work);
    factors_[r].approximate();
    return factors_[r];
  }

  // The derivatives allow for the effects following the coefficients: Henderson's equations with
  // each group's effects eliminated. A group's rows are adjacent.
  double add_derivatives(Members& members, int c, const double* theta) override {
    keep(members, theta);
    const double total = kept_marginal(members.tile.work);
    const Table& table = members.tile.table;
    const Factor& factor = own().factor;
    const int q = factor.size;
    Cholesky system(q);
    Matrix cross(p_ + 1, q);  // X'WZ, then the slope in the effects
    Vector z(q);
    int level = -1;
    const auto eliminate = [&] {
      system.factorize();
      for (int k = 0; k < q; ++k) {
        for (int l = 0; l < k; ++l) cross.col(k) -= system.lower(k, l) * cross.col(l);
        cross.col(k) /= system.lower(k, k);
        const double* column = &cross(0, k);
        for (Index j = 0; j < p_; ++j) {
          gradient_[j] -= column[j] * column[p_];
          double* target = &eliminated_(0, j);
          for (Index i = j; i < p_; ++i) target[i] += column[i] * column[j];
        }
      }
    };
    for (size_t t = 0; t < kept_.size(); ++t) {
      const KeptTile& tile = kept_[t];
      Lane slope, curvature;
      family_->differentiate(own().eta(t).data(), c, tile.outcome(), tile.phi, slope, curvature);
      products_.add(members.tile, tile.rows.data(), tile.size,
                    [&](Index i) { return curvature[i]; });
      for (int i = 0; i < tile.size; ++i) {
        const double *row = table.row(tile.rows[i]), *x = row + design_.first;
        if (factor.level_of(row) != level) {
          if (level >= 0) eliminate();
          level = factor.level_of(row);
          system.lower = own().prior.precision;
          cross.setZero();
          cross.row(p_) = -system.lower.lazyProduct(own().trial().col(level));
        }
        for (Index j = 0; j < p_; ++j) gradient_[j] += slope[i] * x[j];
        for (int k = 0; k < q; ++k) {
          z[k] = (factor.predictors[k] == c) * row[factor.columns[k]];
          const double weighted = curvature[i] * z[k];
          double* column = &cross(0, k);
          for (Index j = 0; j < p_; ++j) column[j] += weighted * x[j];
          column[p_] += slope[i] * z[k];
          for (int l = 0; l <= k; ++l) system.lower(k, l) += weighted * z[l];
        }
      }
      members.tile.work.add(family_work() + (q + 1) * p_ * p_ / 4 + (q + 1) * (300 + 10 * p_));
    }
    eliminate();
    return total;
  }

  void update_effects(Members& members, const Parts& parts, Rng& rng) override {
    for (size_t r = 0; r < factors_.size(); ++r) {
      LevelEffects& each = approximate(members, parts, r);
      if (r == 0) {
        each.colour();
      } else {
        each.whiten();
      }
      each.refresh(rng);
      if (!holds_covariances) each.update_covariance(rng);
    }
    if (holds_covariances) return;
    // Only the priors say how overlapping effects share their sum, and these steps read no rows.
    for (int round = 0; round < kTradingRounds && !overlaps_.empty(); ++round) {
      for (const Overlap& overlap : overlaps_) trade(overlap, parts, rng);
      for (LevelEffects& each : factors_) {
        if (!each.prior.is_fixed()) each.prior.update(each.values, rng);
      }
    }
  }

  void find_overlaps(const Table& table, size_t inner) {
    const Factor& factor = factors_[inner].factor;
    const auto add = [&](Overlap overlap, int column) {
      if (auto weights = imitation(table, factor, column, overlap.predictor)) {
        overlap.weights = std::move(*weights);
        overlaps_.push_back(std::move(overlap));
      }
    };
    // The first factor's effects already follow the coefficients.
    for (int c = 0; inner > 0 && c < q_ && coefficients_[c].has_sampled_mean(); ++c) {
      for (int j = 0; j < p_; ++j)
        add({inner, {}, c, j, std::vector<int>(factor.n_levels), {}},
            static_cast<int>(design_.first) + j);
    }
    for (size_t r = 0; r < factors_.size(); ++r) {
      const Factor& outer = factors_[r].factor;
      const auto owners = r == inner ? std::nullopt : nesting(table, factor, outer);
      for (int k = 0; owners && k < outer.size; ++k)
        add({inner, r, outer.predictors[k], k, *owners, {}}, outer.columns[k]);
    }
  }

  // A Gibbs step along the overlap, where only the priors change
  void trade(const Overlap& overlap, const Parts& parts, Rng& rng) {
    LevelEffects& inner = factors_[overlap.inner];
    NormalHierarchy& fixed = coefficients_[overlap.predictor];
    const int k = overlap.element;
    Vector precisions, steps;
    if (overlap.outer) {
      const LevelEffects& outer = factors_[*overlap.outer];
      precisions.setConstant(outer.factor.n_levels, outer.prior.precision(k, k));
      steps = -outer.values.transpose().lazyProduct(outer.prior.precision.col(k));
    } else {
      precisions.setConstant(1, fixed.mean_precisions()[k]);
      steps = -precisions * fixed.mean()[k];
    }
    const Matrix pulls = inner.prior.precision.lazyProduct(overlap.weights);
    const auto for_each_level = [&](const auto& visit) {
      for (int level = 0; level < inner.factor.n_levels; ++level) {
        if (overlap.owners[level] >= 0) visit(level, overlap.owners[level]);
      }
    };
    for_each_level([&](int level, int owner) {
      precisions[owner] += pulls.col(level).dot(overlap.weights.col(level));
      steps[owner] += pulls.col(level).dot(inner.values.col(level));
    });
    for (Index o = 0; o < steps.size(); ++o)
      steps[o] = steps[o] / precisions[o] + rng.normal() / std::sqrt(precisions[o]);
    for_each_level([&](int level, int owner) {
      inner.values.col(level) -= steps[owner] * overlap.weights.col(level);
    });
    if (overlap.outer) {
      factors_[*overlap.outer].values.row(k) += steps.transpose();
    } else {
      fixed.translate(steps[0] * Vector::Unit(p_, k), parts, overlap.predictor * p_);
    }
  }

  std::vector<LevelEffects> factors_;
  std::vector<Overlap> overlaps_;
};

}  // namespace mdplm
