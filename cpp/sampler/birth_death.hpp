// The birth of a population within a host, and its death.
//
// Two near copies share their units in a way that suits their small difference. No split in
// split_merge.hpp would propose that allocation, so they would seldom merge. A birth draws the
// newcomer's parameters first, from a fit to a few random units, and its shares from the prior;
// then the allocation that suits them; and last the host's parameters. In effect the allocation is
// summed out. The few units and the host's trial fit are auxiliary variables.
#pragma once

#include "sampler/division.hpp"

namespace mdplm {

class BirthDeath final : public Division {
 public:
  using Division::Division;

  // Clusters are picked whatever their size, so that a small one is soon offered its death.
  bool attempt() override {
    Rng& rng = state_.rng;
    const int count = state_.n_occupied(), place = rng.below(count), host = occupied_slot(place);
    const bool is_birth = rng.uniform() < kBirthProbability;
    if (!is_birth && count == 1) return false;
    const int other = is_birth ? host : occupied_slot((place + 1 + rng.below(count - 1)) % count);
    gather_pool(host, other);
    if (pool_.size() < 2) return false;
    do {
      for (int side = 0; side < 2; ++side) {
        do anchors_[side] = pool_[rng.below(static_cast<int>(pool_.size()))];
        while (state_.labels[anchors_[side]] != (side ? other : host));
      }
    } while (anchors_[0] == anchors_[1]);
    begin(host, other);
    const int fewer = count - !is_birth;
    const double log_choice = std::log((1 - kBirthProbability) / kBirthProbability / (fewer + 1));
    is_birth ? try_birth(host, log_choice) : try_death(host, other, log_choice);
    return true;
  }

 private:
  // Most births fail, and deaths are what a chain waits for.
  static constexpr double kBirthProbability = 0.2;

  int occupied_slot(int place) const {
    int slot = 0;
    while (state_.clusters[slot].count == 0 || place-- > 0) ++slot;
    return slot;
  }

  void try_birth(int slot, double log_choice) {
    double log_ratio = log_choice - evaluate(pool_, state_.clusters[slot].theta);
    state_.model.draw_proposal(Noise::none(), thetas_[0].data());
    prior_->complete_blind();
    log_odds_ = prior_->draw_blind_odds(anchor_counts_);
    draw_few();
    log_ratio += propose(subsample_, thetas_[1]) - log_likelihood(subsample_, thetas_[1]);
    refit_host();
    log_ratio -= allocate_freely(pool_);
    log_ratio += log_birth_prior(count_sides()) + log_likelihood(sides_[1], thetas_[1]);
    log_ratio += propose(sides_[0], thetas_[0]);
    if (std::log(state_.rng.uniform()) < log_ratio) accept_split(slot);
  }

  void try_death(int first, int second, double log_choice) {
    const auto is_second = [&](int unit, double) { return state_.labels[unit] == second; };
    const SideCounts counts = read_sides(second);
    thetas_[1] = state_.clusters[second].theta;
    log_odds_ = prior_->draw_blind_odds(counts);
    draw_few();
    double needed = std::log(state_.rng.uniform()) + log_choice + log_birth_prior(counts);
    needed += evaluate(subsample_, thetas_[1]) - log_likelihood(subsample_, thetas_[1]);
    needed +=
        evaluate(sides_[0], state_.clusters[first].theta) + log_likelihood(sides_[1], thetas_[1]);
    needed -= propose(pool_, pooled_theta_);
    if (!(needed < 0)) return;
    state_.model.draw_proposal(Noise::none(), thetas_[0].data());
    refit_host();
    if (allocate(pool_, is_second) > needed) accept_merge(first, second);
  }

  // Their number varies, and with it how far the newcomer strays from the pool's fit.
  void draw_few() {
    const double count =
        static_cast<double>(state_.model.size()) * std::exp2(5 * state_.rng.uniform() - 1);
    draw_subsample(std::min(0.5, count / static_cast<double>(pool_.size())), 1);
  }

  // A step of stochastic EM, in which the host makes room for the newcomer
  void refit_host() {
    allocate_freely(pool_);
    fit(sides_[0]);
    state_.model.draw_proposal(Noise::none(), thetas_[0].data());
  }

  // The prior odds of the sides, with log_odds_ and the anchors as auxiliary variables
  double log_birth_prior(const SideCounts& counts) const {
    const SideCounts others = counts - anchor_counts_;
    const Eigen::ArrayXd odds = log_odds_, remainder = (-odds.abs()).exp().log1p();
    const double n = counts.sum(), choices = n * (n - 1) / counts.colwise().sum().prod();
    return std::log(choices) + prior_->log_odds(counts) -
           prior_->log_blind(counts, anchor_counts_) -
           (others.col(0) * (odds.max(0.0) + remainder) +
            others.col(1) * (remainder - odds.min(0.0)))
               .sum();
  }

  double log_likelihood(const std::vector<int>& units, const Vector& theta) {
    Lane scores;
    const UnitScorer::Request request{theta.data(), state_.model.log_floor_factor(theta.data()),
                                      &scores};
    const auto n = static_cast<Index>(units.size());
    double total = 0;
    for (Index first = 0; first < n; first += kTileRows) {
      scorer_.select(&units[first], n - first);
      scorer_.score(&request, 1);
      total += scores.head(std::min<Index>(kTileRows, n - first)).sum();
    }
    return total;
  }
};

}  // namespace mdplm
