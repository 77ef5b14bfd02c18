// What the moves that divide a cluster, or join two, have in common. Two anchors lie on opposite
// sides of the division, and the pool is all the units of their clusters.
#pragma once

#include "sampler/split_prior.hpp"
#include "sampler/unit_scorer.hpp"

namespace mdplm {

class Division {
 public:
  Division(State& state, std::unique_ptr<SplitPrior> prior)
      : state_(state), prior_(std::move(prior)), scorer_(state), pooled_theta_(state.model.size()) {
    for (Vector& theta : thetas_) theta.resize(state.model.size());
  }
  virtual ~Division() = default;

  // One sweep's moves: `rate` of them, or if that is NaN about `budget` of work. The rate follows
  // the measured work only during warm-up: afterwards it is a constant.
  void run(double rate, double budget, bool is_warmup) {
    due_ += is_sampled(rate) ? std::min(budget * recent_moves_ / recent_work_, 20.0) : rate;
    for (; due_ >= 1; due_ -= 1) {
      const Index before = state_.tile.work.total();
      if (!attempt() || !is_warmup) continue;
      constexpr double kMemory = 0.97;
      recent_work_ =
          kMemory * recent_work_ + static_cast<double>(state_.tile.work.total() - before);
      recent_moves_ = kMemory * recent_moves_ + 1;
    }
  }

  // Whether there was anything to try
  virtual bool attempt() = 0;

 protected:
  void gather_pool(int first, int second) {
    pool_.resize(state_.units.count() + 1);
    size_t count = 0;
    int *pool = pool_.data(), unit = 0;
    for (const int label : state_.labels) {
      pool[count] = unit++;
      count += (label == first) | (label == second);
    }
    pool_.resize(count);
    state_.tile.work.add(state_.units.count() / 4 + 250 * prior_->n_classes());
  }

  void begin(int first, int second) {
    prior_->begin(first, second);
    for (int side = 0; side < 2; ++side) sides_[side].assign(1, anchors_[side]);
    anchor_counts_ = count_sides();
  }

  void accept_split(int slot) {
    const int other = state_.free_slot();
    install(slot, sides_[0], thetas_[0]);
    install(other, sides_[1], thetas_[1]);
    prior_->accept_split(slot, other);
  }

  void accept_merge(int first, int second) {
    state_.clusters[second].count = 0;
    install(first, pool_, pooled_theta_);
    prior_->accept_merge(first, second);
  }

  SideCounts read_sides(int second) {
    for (auto& side : sides_) side.resize(pool_.size());
    int *stays = sides_[0].data(), *leaves = sides_[1].data();
    for (const int unit : pool_) {  // without a branch, which would often be mispredicted
      const bool is_second = state_.labels[unit] == second;
      *stays = *leaves = unit;
      stays += !is_second;
      leaves += is_second;
    }
    sides_[0].resize(stays - sides_[0].data());
    sides_[1].resize(leaves - sides_[1].data());
    return count_sides();
  }

  // Keeps each of the pool's units with some probability, and always the anchors from `first` on.
  void draw_subsample(double probability, int first) {
    subsample_.resize(pool_.size());
    Rng rng = state_.rng;  // a copy stays in registers
    const auto limit = static_cast<std::uint64_t>(std::min(probability, 1.0) * 0x1p63);
    const int anchors[2] = {anchors_[first], anchors_[1]};
    int* next = subsample_.data();
    for (const int unit : pool_) {
      *next = unit;
      next += (rng.bits() >> 1 < limit) | (unit == anchors[0]) | (unit == anchors[1]);
    }
    subsample_.resize(next - subsample_.data());
    state_.rng = rng;
  }

  double allocate_freely(const std::vector<int>& units) {
    return allocate(units,
                    [&](int, double probability) { return state_.rng.uniform() < probability; });
  }

  int class_of(int unit) const { return classes_ ? classes_[unit] : 0; }

  SideCounts count_sides() {
    classes_ = prior_->classes();
    SideCounts counts = SideCounts::Zero(prior_->n_classes(), 2);
    for (int side = 0; side < 2; ++side) {
      if (classes_) {
        tallies_.setZero(counts.rows());
        for (const int unit : sides_[side]) ++tallies_[classes_[unit]];
        counts.col(side) = tallies_.cast<double>();
      } else {
        counts(0, side) = static_cast<double>(sides_[side].size());
      }
    }
    return counts;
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
      state_.tile.work.add(180);
    }
    for (int side = 0; side < 2; ++side) sides_[side].resize(counts[side]);
    return probability.value();
  }

  State& state_;
  std::unique_ptr<SplitPrior> prior_;
  UnitScorer scorer_;
  int anchors_[2] = {0, 0};
  std::vector<int> pool_, subsample_, sides_[2];
  Vector thetas_[2], pooled_theta_;
  SideCounts anchor_counts_;
  Vector log_odds_;  // of side 1, by class

 private:
  const int* classes_ = nullptr;
  Eigen::ArrayXi tallies_;
  double due_ = 0, recent_work_ = 1, recent_moves_ = 1;
};

}  // namespace mdplm
