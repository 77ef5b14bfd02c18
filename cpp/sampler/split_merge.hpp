// A split-merge move for any base measure, in the manner of Jain and Neal (2007).
//
// Two random anchors pick one cluster to split or two to merge. A split allocates the pooled units
// in one of two ways: independently, from a launch state of two fitted clusters; or blindly, from
// the prior. The blind way rarely finds a split, but it is the reverse of merging two clusters
// that overlap, which no launch state would reproduce. Parameters come from each block's proposal
// given the allocation. The launch state depends only on the anchors, the pooled units and the
// hyperparameters, so it is an auxiliary variable, and is computed only if the decision needs it.
#pragma once

#include "sampler/division.hpp"

namespace mdplm {

class SplitMerge final : public Division {
 public:
  using Division::Division;

  bool attempt() override {
    attempt_under(0);
    return true;
  }

  // `pressure` is added to the log prior odds of one more cluster.
  void attempt_under(double pressure) {
    const int n = state_.units.count();
    if (n < 2) return;
    anchors_[0] = state_.rng.below(n);
    anchors_[1] = (anchors_[0] + 1 + state_.rng.below(n - 1)) % n;
    const int first = state_.labels[anchors_[0]], second = state_.labels[anchors_[1]];
    gather_pool(first, second);
    begin(first, second);
    first == second ? try_split(first, pressure) : try_merge(first, second, pressure);
  }

 private:
  static constexpr double kBlindShare = 0.2;
  static constexpr int kLaunchSteps = 4;

  void try_split(int slot, double pressure) {
    launch();
    const bool is_blind = state_.rng.uniform() < kBlindShare;
    Vector blind_shares;
    if (is_blind) {
      prior_->complete_blind();
      blind_shares = (1 + (-prior_->draw_blind_odds(anchor_counts_)).array().exp()).inverse();
    }
    const double log_guided = allocate(pool_, [&](int unit, double probability) {
      return state_.rng.uniform() < (is_blind ? blind_shares[class_of(unit)] : probability);
    });
    const SideCounts counts = count_sides();
    if (!is_blind) prior_->complete_guided(counts);
    double log_ratio = pressure + prior_->log_odds(counts) - log_proposal(counts, log_guided);
    for (int side = 0; side < 2; ++side) log_ratio += propose(sides_[side], thetas_[side]);
    log_ratio -= evaluate(pool_, state_.clusters[slot].theta);
    if (std::log(state_.rng.uniform()) < log_ratio) accept_split(slot);
  }

  void try_merge(int first, int second, double pressure) {
    const auto is_second = [&](int unit, double) { return state_.labels[unit] == second; };
    const SideCounts counts = read_sides(second);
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
    accept_merge(first, second);
  }

  double log_proposal(const SideCounts& counts, double log_guided) const {
    const double blind = std::log(kBlindShare) + prior_->log_blind(counts, anchor_counts_),
                 guided = std::log1p(-kBlindShare) + log_guided + prior_->log_completion(counts);
    return std::max(blind, guided) + std::log1p(std::exp(-std::abs(blind - guided)));
  }

  // Stochastic EM from the anchors: on a subsample, and then once on the whole pool
  void launch() {
    // Enough units to estimate two clusters roughly
    const Index size = std::max<Index>(128, 4 * state_.model.size());
    draw_subsample(static_cast<double>(size) / static_cast<double>(pool_.size()), 0);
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
};

}  // namespace mdplm
