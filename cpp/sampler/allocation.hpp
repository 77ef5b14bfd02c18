// Neal's (2000) Algorithm 8, keeping the auxiliary clusters from unit to unit (Favaro and Teh
// 2013). Likelihoods come a tile at a time; the counts are always current. Most units stay where
// they are, and deciding that needs only the sum of the weights, which is kept up to date for the
// whole tile.
#pragma once

#include "sampler/unit_scorer.hpp"

namespace mdplm {

class Allocator {
 public:
  explicit Allocator(State& state) : state_(state), scorer_(state) {}

  // Returns the log likelihood, floor included, of the state that it leaves.
  double sweep() {
    auxiliary_weight_ = state_.concentration / static_cast<double>(state_.auxiliaries.size());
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
      score_all();
      int* labels = &state_.labels[first];
      for (int i = 0; i < count; ++i) {
        if (!stays(i, labels[i])) labels[i] = move(i, labels[i]);
        log_likelihood += scores_[labels[i]][i];
      }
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
    Lane peak = Lane::Constant(kImpossible);
    for (int k = 0; k < state_.n_slots(); ++k) {
      if (weights_[k] > 0) peak = peak.max(scores_[k]);
    }
    totals_.setZero();
    for (int k = 0; k < state_.n_slots(); ++k) {
      if (weights_[k] > 0) {
        likelihoods_[k] = exp_lane(scores_[k] - peak);
        totals_ += weights_[k] * likelihoods_[k];
      } else {
        likelihoods_[k].setZero();
      }
    }
  }

  // Never true for a unit that is alone in its cluster
  bool stays(int i, int own) {
    const double likelihood = likelihoods_[own][i], others = weights_[own] - 1;
    return state_.rng.uniform() * (totals_[i] - likelihood) < others * likelihood && others > 0;
  }

  int move(int i, int own) {
    const bool was_alone = --state_.clusters[own].count == 0;
    if (was_alone) retire(own);
    const double remaining = was_alone ? auxiliary_weight_ : weights_[own] - 1;
    weights_[own] = was_alone ? auxiliary_weight_ : 0;
    const int chosen = choose(i, own);
    weights_[own] = remaining;
    const bool is_new = state_.clusters[chosen].count == 0;
    weights_[chosen] = ++state_.clusters[chosen].count;
    if (is_new) replace_auxiliary(chosen);
    if (was_alone || is_new) {
      exponentiate();
    } else {
      const double *gained = likelihoods_[chosen].data(), *lost = likelihoods_[own].data();
      for (int j = i / kPacketSize * kPacketSize; j < kTileRows; j += kPacketSize) {
        store_packet(&totals_[j],
                     load_packet(&totals_[j]) + (load_packet(gained + j) - load_packet(lost + j)));
      }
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
    const int slots = state_.n_slots();
    double total = 0;
    for (int k = 0; k < slots; ++k) cumulative_[k] = total += weights_[k] * likelihoods_[k][i];
    const double target = state_.rng.uniform() * total;
    int chosen = 0;
    for (int k = 0; k < slots; ++k) chosen += cumulative_[k] <= target;
    return chosen < slots && weights_[chosen] > 0 ? chosen : fallback;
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
  }

  State& state_;
  UnitScorer scorer_;
  double auxiliary_weight_ = 0;
  std::vector<double> weights_, floor_factors_, cumulative_;
  Lanes scores_, likelihoods_;
  Lane totals_;
  std::vector<UnitScorer::Request> requests_;
};

}  // namespace mdplm
