// Neal's (2000) Algorithm 8, keeping the auxiliary clusters from unit to unit (Favaro and Teh
// 2013). Likelihoods come a tile at a time; the counts are always current. Most units stay where
// they are, and deciding that needs only the sum of the weights, which is kept up to date for the
// whole tile.
// Where cells share populations, a cell's likelihood is summed over them, and the unit's
// population is drawn after its cell.
// Likelihoods relative to each row's highest are held in single precision, which alters no
// probability by more than 1e-4, and typically by 1e-7.
#pragma once

#include "sampler/populations.hpp"

namespace mdplm {

class Allocator {
 public:
  Allocator(State& state, Populations* populations)
      : state_(state), all_populations_(populations), scorer_(state) {}

  // Returns the log likelihood, floor included, of the state that it leaves.
  double sweep() {
    const auto auxiliaries = static_cast<double>(state_.auxiliaries.size());
    auxiliary_weight_ = auxiliaries > 0 ? state_.concentration / auxiliaries : 0;
    populations_ =
        all_populations_ && all_populations_->state.n_slots() > 1 ? all_populations_ : nullptr;
    grow();
    for (int k = 0; k < state_.n_slots(); ++k) {
      weights_[k] = state_.is_auxiliary(k) ? auxiliary_weight_ : state_.clusters[k].count;
      if (weights_[k] > 0)
        floor_factors_[k] = state_.model.log_floor_factor(state_.clusters[k].theta.data());
    }
    double log_likelihood = 0;
    std::array<int, kTileRows> units;
    for (int first = 0; first < state_.units.count(); first += kTileRows) {
      const int count = std::min(kTileRows, state_.units.count() - first);
      std::iota(units.begin(), units.end(), first);
      scorer_.select(units.data(), count);
      if (populations_) populations_->select(units.data(), count);
      score_all();
      int* labels = &state_.labels[first];
      for (int i = 0; i < count; ++i) {
        if (!(populations_ ? populations_->state : state_).is_held(first + i)) {
          if (!stays(i, labels[i])) labels[i] = move(i, labels[i]);
          if (populations_)
            log_likelihood += populations_->reassign(i, first + i, state_.rng.uniform());
        }
        log_likelihood += scores_[labels[i]][i];
      }
      state_.tile.work.add(200);
    }
    return log_likelihood;
  }

 private:
  void grow() {
    const auto slots = state_.clusters.size();
    weights_.resize(slots);
    floor_factors_.resize(slots);
    scores_.resize(slots);
    likelihoods_.resize(slots);
    cumulative_.resize(slots);
  }

  UnitScorer::Request request(int k) {
    return {state_.clusters[k].theta.data(), floor_factors_[k], &scores_[k]};
  }

  void score_all() {
    requests_.clear();
    for (int k = 0; k < state_.n_slots(); ++k) {
      if (weights_[k] > 0) requests_.push_back(request(k));
    }
    scorer_.score(requests_.data(), static_cast<Index>(requests_.size()));
    exponentiate();
  }

  void exponentiate() {
    live_.clear();
    for (int k = 0; k < state_.n_slots(); ++k) {
      if (weights_[k] > 0) live_.push_back(k);
    }
    weigh(scores_, populations_);
    state_.tile.work.add(14 * static_cast<Index>(live_.size()));
    const double least = Populations::kScale * Populations::kLeastMix * state_.units.count();
    if (!populations_ || totals_.minCoeff() > least) return;
    // Some unit's response is all but impossible in every cell that suits its covariates.
    Lanes joint(scores_.size());
    for (const int k : live_) joint[k] = scores_[k] + populations_->log_mix(k);
    weigh(joint, nullptr);
  }

  void weigh(const Lanes& scores, Populations* populations) {
    Lane peak = scores[live_[0]];
    for (const int k : live_) peak = peak.max(scores[k]);
    totals_.setZero();
    for (const int k : live_) {
      relative_exp(scores[k], peak, likelihoods_[k]);
      if (populations) likelihoods_[k] *= populations->mix(k);
      totals_ += static_cast<float>(weights_[k]) * likelihoods_[k];
    }
  }

  // Never true for a unit that is alone in its cluster
  bool stays(int i, int own) {
    const double likelihood = likelihoods_[own][i], others = weights_[own] - 1;
    return state_.rng.uniform() * (totals_[i] - likelihood) < others * likelihood && others > 0;
  }

  int move(int i, int own) {
    const bool was_alone = --state_.clusters[own].count == 0;
    if (was_alone && !state_.auxiliaries.empty()) retire(own);
    const double remaining = was_alone ? auxiliary_weight_ : weights_[own] - 1;
    weights_[own] = was_alone ? auxiliary_weight_ : 0;
    const int chosen = choose(i, own);
    weights_[own] = remaining;
    const bool is_new = state_.clusters[chosen].count == 0;
    weights_[chosen] = ++state_.clusters[chosen].count;
    if (is_new && !state_.auxiliaries.empty()) replace_auxiliary(chosen);
    if (was_alone || is_new) {
      exponentiate();
    } else {
      totals_ += likelihoods_[chosen] - likelihoods_[own];
    }
    return chosen;
  }

  // The emptied cluster takes the place of a random auxiliary.
  void retire(int emptied) {
    int& auxiliary =
        state_.auxiliaries[state_.rng.below(static_cast<int>(state_.auxiliaries.size()))];
    weights_[auxiliary] = 0;
    auxiliary = emptied;
    exponentiate();
  }

  int choose(int i, int fallback) {
    const auto count = static_cast<int>(live_.size());
    const auto term = [&](int j) { return weights_[live_[j]] * likelihoods_[live_[j]][i]; };
    // Four terms at a time, so that each sum need not wait for the last
    double total = 0;
    int j = 0;
    for (; j + 4 <= count; j += 4)
      cumulative_[j / 4] = total += (term(j) + term(j + 1)) + (term(j + 2) + term(j + 3));
    for (; j < count; ++j) total += term(j);
    double target = state_.rng.uniform() * total;
    int passed = 0;
    for (int block = 0; block < count / 4; ++block) passed += cumulative_[block] <= target;
    if (passed) target -= cumulative_[passed - 1];
    int place = 4 * passed;
    for (j = place; j < std::min(count, 4 * passed + 4); ++j) place += (target -= term(j)) >= 0;
    state_.tile.work.add(6 + count / 3);
    return place < count && weights_[live_[place]] > 0 ? live_[place] : fallback;
  }

  void replace_auxiliary(int taken) {
    const int slot = state_.free_slot();
    *std::find(state_.auxiliaries.begin(), state_.auxiliaries.end(), taken) = slot;
    grow();
    double* theta = state_.clusters[slot].theta.data();
    state_.model.draw_prior(state_.rng, theta);
    weights_[slot] = auxiliary_weight_;
    floor_factors_[slot] = state_.model.log_floor_factor(theta);
    const UnitScorer::Request fresh = request(slot);
    scorer_.score(&fresh, 1);
    if (all_populations_) all_populations_->draw_shares(slot, false);
  }

  State& state_;
  Populations *all_populations_, *populations_ = nullptr;  // the second only if there is a choice
  UnitScorer scorer_;
  double auxiliary_weight_ = 0;
  std::vector<double> weights_, floor_factors_, cumulative_;
  std::vector<int> live_;  // the slots with any weight
  Lanes scores_;
  std::vector<SingleLane> likelihoods_;
  SingleLane totals_;
  std::vector<UnitScorer::Request> requests_;
};

}  // namespace mdplm
