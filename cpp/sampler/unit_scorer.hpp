// The floored log likelihood of up to a tile of units, under any clusters.
#pragma once

#include "sampler/state.hpp"

namespace mdplm {

class UnitScorer {
 public:
  struct Request {
    const double* theta;
    double log_floor_factor;
    Lane* scores;
  };

  explicit UnitScorer(State& state) : state_(state) {}

  // Valid until the state's tile is next loaded
  void select(const int* units, Index count) {
    count = std::min<Index>(count, kTileRows);
    if (!state_.units.is_grouped()) return state_.tile.load(units, count);
    state_.units.rows(units, count, rows_);
    owners_.clear();
    for (int i = 0; i < count; ++i) {
      owners_.insert(owners_.end(), state_.units.size(units[i]), i);
    }
  }

  void score(const Request* requests, Index count) {
    if (!state_.units.is_grouped()) {
      for (Index k = 0; k < count; ++k) score_rows(requests[k], *requests[k].scores);
      return;
    }
    for (Index k = 0; k < count; ++k) requests[k].scores->setZero();
    if (Response* response = state_.model.response(); response && response->effects()) {
      state_.members.assign(rows_.data(), static_cast<Index>(rows_.size()));
      for (Index k = 0; k < count; ++k)
        response->effects()->score_groups(state_.members, requests[k].theta,
                                          requests[k].scores->data());
      return;
    }
    state_.tile.for_each(rows_.data(), static_cast<Index>(rows_.size()), [&](Index first) {
      for (Index k = 0; k < count; ++k) {
        Lane scores;
        score_rows(requests[k], scores);
        for (int i = 0; i < state_.tile.size(); ++i)
          (*requests[k].scores)[owners_[first + i]] += scores[i];
      }
    });
  }

 private:
  void score_rows(const Request& request, Lane& scores) {
    for (int i = 0; i < kTileRows; i += kPacketSize)
      store_packet(&scores[i], broadcast(request.log_floor_factor));
    state_.model.score_covariates(request.theta, state_.tile, scores);
    state_.model.score_response(request.theta, state_.tile, scores);
    state_.tile.work.add(state_.model.score_work());
  }

  State& state_;
  std::vector<int> rows_, owners_;
};

}  // namespace mdplm
