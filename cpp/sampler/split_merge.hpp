// A split-merge move for any base measure, in the manner of Jain and Neal (2007).
//
// Two random anchors pick one cluster to split or two to merge. A split allocates the pooled units
// in one of two ways: independently, from a launch state of two fitted clusters; or blindly, with a
// uniform share. The blind way rarely finds a split, but it is the reverse of merging two clusters
// that overlap, which no launch state would reproduce. Parameters come from each block's proposal
// given the allocation. The launch state depends only on the anchors, the pooled units and the
// hyperparameters, so it is an auxiliary variable, and is computed only if the decision needs it.
#pragma once

#include "sampler/unit_scorer.hpp"

namespace mdplm {

class SplitMerge {
 public:
  explicit SplitMerge(State& state)
      : state_(state), scorer_(state), pooled_theta_(state.model.size()) {
    for (Vector& theta : thetas_) theta.resize(state.model.size());
    // Enough units to estimate two clusters roughly
    launch_size_ = std::max<Index>(128, 4 * state.model.size());
  }

  void attempt() {
    const int n = state_.units.count();
    if (n < 2) return;
    anchors_[0] = state_.rng.below(n);
    anchors_[1] = (anchors_[0] + 1 + state_.rng.below(n - 1)) % n;
    const int first = state_.labels[anchors_[0]], second = state_.labels[anchors_[1]];
    gather_pool(first, second);
    if (first == second) {
      try_split(first);
    } else {
      try_merge(first, second);
    }
  }

 private:
  static constexpr double kBlindShare = 0.05;
  static constexpr int kLaunchSteps = 4;

  void gather_pool(int first, int second) {
    pool_.resize(state_.units.count() + 1);
    size_t count = 0;
    int *pool = pool_.data(), unit = 0;
    for (const int label : state_.labels) {
      pool[count] = unit++;
      count += (label == first) | (label == second);
    }
    pool_.resize(count);
    state_.tile.work.add(1 + state_.units.count() / 256);
  }

  void try_split(int slot) {
    launch();
    const bool is_blind = state_.rng.uniform() < kBlindShare;
    const double blind_share = state_.rng.uniform();
    const double log_guided = allocate(pool_, [&](int, double probability) {
      return state_.rng.uniform() < (is_blind ? blind_share : probability);
    });
    double log_ratio = log_prior_odds() - log_allocation(log_guided);
    for (int side = 0; side < 2; ++side) log_ratio += propose(sides_[side], thetas_[side]);
    log_ratio -= evaluate(pool_, state_.clusters[slot].theta);
    if (!(std::log(state_.rng.uniform()) < log_ratio)) return;
    install(slot, sides_[0], thetas_[0]);
    install(state_.free_slot(), sides_[1], thetas_[1]);
  }

  void try_merge(int first, int second) {
    const auto is_second = [&](int unit, double) { return state_.labels[unit] == second; };
    for (auto& side : sides_) side.clear();
    for (const int unit : pool_) sides_[is_second(unit, 0)].push_back(unit);
    double needed = std::log(state_.rng.uniform()) + log_prior_odds();
    needed += evaluate(sides_[0], state_.clusters[first].theta);
    needed += evaluate(sides_[1], state_.clusters[second].theta);
    needed -= propose(pool_, pooled_theta_);
    // The allocation's probability must exceed `needed`, and lies between its blind part and 1.
    if (!(needed < 0)) return;
    if (log_allocation(kImpossible) <= needed) {
      launch();
      if (!(log_allocation(allocate(pool_, is_second)) > needed)) return;
    }
    state_.clusters[second].count = 0;
    install(first, pool_, pooled_theta_);
  }

  // log((n1 - 1)! (n2 - 1)! / (n - 1)!), the probability of an allocation under the blind way
  double log_blind() const {
    const auto n1 = static_cast<double>(sides_[0].size()),
               n2 = static_cast<double>(sides_[1].size());
    return log_gamma(n1) + log_gamma(n2) - log_gamma(n1 + n2);
  }

  // Of the split against the merged partition, under the Chinese restaurant process
  double log_prior_odds() const { return std::log(state_.concentration) + log_blind(); }

  double log_allocation(double log_guided) const {
    const double blind = std::log(kBlindShare) + log_blind(),
                 guided = std::log1p(-kBlindShare) + log_guided;
    return std::max(blind, guided) + std::log1p(std::exp(-std::abs(blind - guided)));
  }

  Members& fit(const std::vector<int>& units) {
    Members& members = state_.members_of(units.data(), static_cast<Index>(units.size()));
    state_.model.fit_proposal(members);
    return members;
  }

  double propose(const std::vector<int>& units, Vector& theta) {
    Members& members = fit(units);
    state_.model.draw_proposal(state_.rng, theta.data());
    return state_.model.log_importance(members, theta.data());
  }

  double evaluate(const std::vector<int>& units, const Vector& theta) {
    return state_.model.log_importance(fit(units), theta.data());
  }

  void install(int slot, const std::vector<int>& units, const Vector& theta) {
    state_.clusters[slot].theta = theta;
    state_.clusters[slot].count = static_cast<int>(units.size());
    for (const int unit : units) state_.labels[unit] = slot;
  }

  // Stochastic EM from the anchors: on a subsample, and then once on the whole pool
  void launch() {
    const double kept = static_cast<double>(launch_size_) / static_cast<double>(pool_.size());
    subsample_.clear();
    for (const int unit : pool_) {
      if (kept >= 1 || is_anchor(unit) || state_.rng.uniform() < kept) subsample_.push_back(unit);
    }
    for (int side = 0; side < 2; ++side) sides_[side].assign(1, anchors_[side]);
    fit_sides();
    const int steps = kLaunchSteps << state_.rng.below(2);
    for (int step = 0; step < steps; ++step) {
      const bool is_first = step == 0;
      allocate(step + 1 < steps ? subsample_ : pool_, [&](int, double probability) {
        return (is_first ? 0.5 : state_.rng.uniform()) < probability;
      });
      fit_sides();
    }
  }

  void fit_sides() {
    for (int side = 0; side < 2; ++side) {
      fit(sides_[side]);
      state_.model.draw_proposal(Noise::none(), thetas_[side].data());
    }
    log_odds_ =
        std::log(static_cast<double>(sides_[1].size()) / static_cast<double>(sides_[0].size()));
  }

  bool is_anchor(int unit) const { return (unit == anchors_[0]) | (unit == anchors_[1]); }

  // Fills sides_ by `choose(unit, probability of side 1)`, and returns the log probability of those
  // choices under the launch state.
  template <class Chooser>
  double allocate(const std::vector<int>& units, const Chooser& choose) {
    Lane scores[2];
    UnitScorer::Request requests[2];
    size_t counts[2] = {0, 0};
    for (int side = 0; side < 2; ++side) {
      requests[side] = {thetas_[side].data(), state_.model.log_floor_factor(thetas_[side].data()),
                        &scores[side]};
      sides_[side].resize(units.size());
    }
    LogProduct probability;
    const auto n = static_cast<Index>(units.size());
    for (Index first = 0; first < n; first += kTileRows) {
      scorer_.select(&units[first], n - first);
      scorer_.score(requests, 2);
      // The bound keeps both probabilities well clear of rounding error.
      const Lane second = logistic_lane((scores[1] - scores[0] + log_odds_).max(-20.0).min(20.0));
      for (Index i = 0; i < std::min<Index>(kTileRows, n - first); ++i) {
        const int unit = units[first + i];
        const int side = is_anchor(unit) ? unit == anchors_[1] : choose(unit, second[i]);
        sides_[side][counts[side]++] = unit;
        if (!is_anchor(unit)) probability.multiply(std::abs(1 - side - second[i]));
      }
      state_.tile.work.add(2);
    }
    for (int side = 0; side < 2; ++side) sides_[side].resize(counts[side]);
    return probability.value();
  }

  State& state_;
  UnitScorer scorer_;
  Index launch_size_;
  int anchors_[2] = {0, 0};
  std::vector<int> pool_, subsample_, sides_[2];
  Vector thetas_[2], pooled_theta_;
  double log_odds_ = 0;
};

}  // namespace mdplm
