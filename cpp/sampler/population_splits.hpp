// The priors that split-merge needs under populations.hpp: for cells given the units' populations,
// and for populations given their cells.
#pragma once

#include "sampler/populations.hpp"
#include "sampler/split_prior.hpp"

namespace mdplm {

class CellSplitPrior final : public SplitPrior {
 public:
  explicit CellSplitPrior(const Populations& populations)
      : SplitPrior(populations.cells), populations_(populations) {}

  int n_classes() const override { return populations_.state.n_slots(); }
  const int* classes() const override { return populations_.state.labels.data(); }

  Vector launch_odds(const SideCounts& counts) const override {
    const double gamma = populations_.mixing,
                 sizes = (counts.col(0).sum() + gamma) / (counts.col(1).sum() + gamma);
    Vector odds = SplitPrior::launch_odds(counts);
    for (int j = 0; j < n_classes(); ++j) {
      const double mass = populations_.mass(j);
      odds[j] += std::log(sizes * (counts(j, 1) + mass) / (counts(j, 0) + mass));
    }
    return odds;
  }

  double log_odds(const SideCounts& counts) const override {
    return SplitPrior::log_odds(counts) + populations_.log_cell_probability(counts.col(0)) +
           populations_.log_cell_probability(counts.col(1)) -
           populations_.log_cell_probability(counts.col(0) + counts.col(1));
  }

 private:
  const Populations& populations_;
};

// A split is a reversible jump that gives side 1 a fraction u of the population's pi_0. In each
// cell, the sides are then beta-binomial, whatever the other populations do. A blind split draws u
// and the sides from that prior.
class PopulationSplitPrior final : public SplitPrior {
 public:
  explicit PopulationSplitPrior(Populations& populations)
      : SplitPrior(populations.state), populations_(populations) {}

  int n_classes() const override { return populations_.cells.n_slots(); }
  const int* classes() const override { return populations_.cells.labels.data(); }

  void begin(int first, int second) override {
    const std::vector<double>& shares = populations_.base_shares;
    share_ = shares[first] + (first == second ? 0 : shares[second]);
    mass_ = populations_.mixing * share_;
    set_fraction(shares[first], shares[second]);
    merged_count_ = populations_.count() - (first != second);
  }

  // The extra unit keeps a cell that one side holds so far open to the other.
  Vector launch_odds(const SideCounts& counts) const override {
    const double pull = (mass_ + 1) / counts.sum();
    return ((counts.col(1) + pull * counts.col(1).sum()) /
            (counts.col(0) + pull * counts.col(0).sum()))
        .log();
  }

  void complete_blind() override {
    const double u = state_.rng.uniform();
    set_fraction(1 - u, u);
  }

  Vector draw_blind_odds(const SideCounts& counts) override {
    Vector odds(n_classes());
    const Noise noise(state_.rng);
    for (int c = 0; c < n_classes(); ++c) {
      const double first = noise.log_of_gamma(mass_ * fractions_[0] + counts(c, 0));
      odds[c] = noise.log_of_gamma(mass_ * fractions_[1] + counts(c, 1)) - first;
    }
    return odds;
  }

  void complete_guided(const SideCounts& counts) override {
    const double first = draw_gamma(state_.rng, shape(counts, 0));
    set_fraction(first, draw_gamma(state_.rng, shape(counts, 1)));
  }

  double log_odds(const SideCounts& counts) const override {
    const double count = merged_count_;
    return std::log(populations_.prior.odds_of_another(count) * count * (count + 1) * share_) +
           log_sides(counts);
  }

  double log_blind(const SideCounts& counts, const SideCounts& anchors) const override {
    return log_sides(counts) - log_sides(anchors);
  }

  double log_completion(const SideCounts& counts) const override {
    const double a = shape(counts, 0), b = shape(counts, 1);
    return (a - 1) * std::log(fractions_[0]) + (b - 1) * std::log(fractions_[1]) - log_beta(a, b);
  }

  void accept_split(int first, int second) override {
    populations_.base_shares.resize(state_.clusters.size());
    populations_.base_shares[first] = share_ * fractions_[0];
    populations_.base_shares[second] = share_ * fractions_[1];
  }

  void accept_merge(int first, int) override { populations_.base_shares[first] = share_; }

 private:
  void set_fraction(double first, double second) {
    fractions_ = {first / (first + second), second / (first + second)};
  }

  double log_sides(const SideCounts& counts) const {
    const double a = mass_ * fractions_[0], b = mass_ * fractions_[1], none = log_beta(a, b);
    double total = 0;
    for (const auto cell : counts.rowwise()) {
      if (cell.sum() > 0) total += log_beta(a + cell[0], b + cell[1]) - none;
    }
    return total;
  }

  // One more than about how many tables the side has
  double shape(const SideCounts& counts, int side) const {
    const double a = mass_ * counts.col(side).sum() / counts.sum();
    double total = 1;
    for (const double count : counts.col(side)) {
      if (count > 0) total += a * (digamma(a + count) - digamma(a));
    }
    return total;
  }

  Populations& populations_;
  double share_ = 1, mass_ = 1;
  std::array<double, 2> fractions_{};
  int merged_count_ = 1;
};

}  // namespace mdplm
