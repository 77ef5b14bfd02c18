// What split-merge needs to know of the prior on a partition. Units may fall into classes, which
// the prior tends to keep together: the populations when cells split, and the other way round.
#pragma once

#include "sampler/state.hpp"

namespace mdplm {

// Classes by sides: how many units of a split are in each
using SideCounts = Eigen::Array<double, Eigen::Dynamic, 2>;

// A bare Chinese restaurant process, with one class
class SplitPrior {
 public:
  explicit SplitPrior(State& state) : state_(state) {}
  virtual ~SplitPrior() = default;

  virtual int n_classes() const { return 1; }
  virtual const int* classes() const { return nullptr; }

  // The same slot twice begins a split.
  virtual void begin(int, int) {}
  // For each class, the log odds of side 1 for one more unit
  virtual Vector launch_odds(const SideCounts& counts) const {
    return Vector::Constant(n_classes(), std::log(counts.col(1).sum() / counts.col(0).sum()));
  }
  // A blind split draws whatever else a split has, and then each class's log odds of side 1 given
  // the anchors. The second also gives those odds given all the sides.
  virtual void complete_blind() {}
  virtual Vector draw_blind_odds(const SideCounts& counts) {
    const Noise noise(state_.rng);
    const double first = noise.log_of_gamma(counts.col(0).sum());
    return Vector::Constant(n_classes(), noise.log_of_gamma(counts.col(1).sum()) - first);
  }
  // Draws whatever else a split has, after the guided allocation.
  virtual void complete_guided(const SideCounts&) {}

  // Of the split against the merged partition
  virtual double log_odds(const SideCounts& counts) const {
    return std::log(state_.concentration) + log_beta(counts.col(0).sum(), counts.col(1).sum());
  }
  // The density of the blind proposal, and of what complete_guided draws
  virtual double log_blind(const SideCounts& counts, const SideCounts&) const {
    return log_beta(counts.col(0).sum(), counts.col(1).sum());
  }
  virtual double log_completion(const SideCounts&) const { return 0; }

  virtual void accept_split(int, int) {}
  virtual void accept_merge(int, int) {}

 protected:
  State& state_;
};

}  // namespace mdplm
