// A split-merge move for any base measure, in the manner of Jain and Neal (2007).
//
// Two random anchors pick one cluster to split or two to merge. A split allocates the pooled units
// in one of two ways: independently, from a launch state of two fitted clusters; or blindly, from
// the prior. The blind way rarely finds a split, but it is the reverse of merging two clusters
// that overlap, which no launch state would reproduce. Parameters come from each block's proposal
// given the allocation. The launch state depends only on the anchors, the pooled units and the
// hyperparameters, so it is an auxiliary variable, and is computed only if the decision needs it.
#pragma once

#include "sampler/split_prior.hpp"
#include "sampler/unit_scorer.hpp"

namespace mdplm {

class SplitMerge {
 public:
  SplitMerge(State& state, std::unique_ptr<SplitPrior> prior)
      : state_(state), prior_(std::move(prior)), scorer_(state), pooled_theta_(state.model.size()) {
    for (Vector& theta : thetas_) theta.resize(state.model.size());
    // Enough units to estimate two clusters roughly
    launch_size_ = std::max<Index>(128, 4 * state.model.size());
  }

  // One sweep's moves: `rate` of them, or if that is NaN about `budget` of work. The rate follows
  // the measured work only during warm-up: afterwards it is a constant.
  void run(double rate, double budget, bool is_warmup) {
    due_ += is_sampled(rate) ? std::min(budget * recent_moves_ / recent_work_, 20.0) : rate;
    for (; due_ >= 1; due_ -= 1) {
      const Index before = state_.tile.work.total();
      attempt();
      if (!is_warmup) continue;
      constexpr double kMemory = 0.97;
      recent_work_ =
          kMemory * recent_work_ + static_cast<double>(state_.tile.work.total() - before);
      recent_moves_ = kMemory * recent_moves_ + 1;
    }
  }

  // `pressure` is added to the log prior odds of one more cluster.
  void attempt(double pressure = 0) {
    const int n = state_.units.count();
    if (n < 2) return;
    anchors_[0] = state_.rng.below(n);
    anchors_[1] = (anchors_[0] + 1 + state_.rng.below(n - 1)) % n;
    const int first = state_.labels[anchors_[0]], second = state_.labels[anchors_[1]];
    gather_pool(first, second);
    prior_->begin(first, second);
    for (int side = 0; side < 2; ++side) sides_[side].assign(1, anchors_[side]);
    anchor_counts_ = count_sides();
    if (first == second) {
      try_split(first, pressure);
    } else {
      try_merge(first, second, pressure);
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

  void try_split(int slot, double pressure) {
    launch();
    const bool is_blind = state_.rng.uniform() < kBlindShare;
    const Vector blind_shares = is_blind ? prior_->draw_blind(anchor_counts_) : Vector();
    const double log_guided = allocate(pool_, [&](int unit, double probability) {
      return state_.rng.uniform() < (is_blind ? blind_shares[class_of(unit)] : probability);
    });
    const SideCounts counts = count_sides();
    if (!is_blind) prior_->complete_guided(counts);
    double log_ratio = pressure + prior_->log_odds(counts) - log_proposal(counts, log_guided);
    for (int side = 0; side < 2; ++side) log_ratio += propose(sides_[side], thetas_[side]);
    log_ratio -= evaluate(pool_, state_.clusters[slot].theta);
    if (!(std::log(state_.rng.uniform()) < log_ratio)) return;
    const int other = state_.free_slot();
    install(slot, sides_[0], thetas_[0]);
    install(other, sides_[1], thetas_[1]);
    prior_->accept_split(slot, other);
  }

  void try_merge(int first, int second, double pressure) {
    const auto is_second = [&](int unit, double) { return state_.labels[unit] == second; };
    for (auto& side : sides_) side.clear();
    for (const int unit : pool_) sides_[is_second(unit, 0)].push_back(unit);
    const SideCounts counts = count_sides();
    double needed = std::log(state_.rng.uniform()) + pressure + prior_->log_odds(counts);
    needed += evaluate(sides_[0], state_.clusters[first].theta);
    needed += evaluate(sides_[1], state_.clusters[second].theta);
    needed -= propose(pool_, pooled_theta_);
    // The proposal's density must exceed `needed`, and its guided allocation has probability 0
    // to 1.
    if (!(needed < log_proposal(counts, 0))) return;
    if (log_proposal(counts, kImpossible) <= needed) {
      launch();
      if (!(log_proposal(counts, allocate(pool_, is_second)) > needed)) return;
    }
    state_.clusters[second].count = 0;
    install(first, pool_, pooled_theta_);
    prior_->accept_merge(first, second);
  }

  int class_of(int unit) const { return classes_ ? classes_[unit] : 0; }

  SideCounts count_sides() {
    classes_ = prior_->classes();
    SideCounts counts = SideCounts::Zero(prior_->n_classes(), 2);
    for (int side = 0; side < 2; ++side) {
      if (classes_) {
        for (const int unit : sides_[side]) counts(classes_[unit], side) += 1;
      } else {
        counts(0, side) = static_cast<double>(sides_[side].size());
      }
    }
    return counts;
  }

  double log_proposal(const SideCounts& counts, double log_guided) const {
    const double blind = std::log(kBlindShare) + prior_->log_blind(counts, anchor_counts_),
                 guided = std::log1p(-kBlindShare) + log_guided + prior_->log_completion(counts);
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
    log_odds_ = prior_->launch_odds(count_sides());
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
      Lane odds = Lane::Constant(log_odds_[0]);
      for (Index i = 0; classes_ && i < std::min<Index>(kTileRows, n - first); ++i)
        odds[i] = log_odds_[classes_[units[first + i]]];
      // The bound keeps both probabilities well clear of rounding error.
      const Lane second = logistic_lane((scores[1] - scores[0] + odds).max(-20.0).min(20.0));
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
  std::unique_ptr<SplitPrior> prior_;
  UnitScorer scorer_;
  Index launch_size_;
  int anchors_[2] = {0, 0};
  std::vector<int> pool_, subsample_, sides_[2];
  Vector thetas_[2], pooled_theta_;
  const int* classes_ = nullptr;
  SideCounts anchor_counts_;
  Vector log_odds_;  // by class
  double due_ = 0, recent_work_ = 1, recent_moves_ = 1;
};

}  // namespace mdplm
