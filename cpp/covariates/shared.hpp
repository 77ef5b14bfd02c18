// A regressor that does not locate clusters. All clusters share one fixed discrete distribution
// for it, which cancels from every move and serves only to fill its missing values.
#pragma once

#include "covariates/level_table.hpp"

namespace mdplm {

class SharedKernel final : public Kernel {
 public:
  explicit SharedKernel(const Settings& settings) : levels_(settings) {}

  Index size() const override { return 0; }
  size_t n_scored_columns() const override { return 0; }
  void draw_prior(Rng&, double*) override {}
  void score(const double*, const Tile&, Lane&) override {}
  void update(Members&, Rng&, double*) override {}
  void fit_proposal(Members&) override {}
  void draw_proposal(Noise, double*) override {}
  double log_importance(Members&, const double*) override { return 0; }
  void update_hyperparameters(const Thetas&, Rng&) override {}
  void append_hyperparameters(std::vector<double>&) const override {}
  void centre(const double*, double*) const override {}

  double fill(const double*, const Gap& gap, Rng& rng) override {
    if (!gap.is_missing(levels_.columns[0])) return 0;
    const auto mirrored = [&](int k) { return gap.direction > 0 ? k : levels_.count - 1 - k; };
    const int drawn =
        draw_index(rng, levels_.count, 1, [&](int k) { return levels_.frequencies[mirrored(k)]; });
    levels_.write(mirrored(drawn), gap);
    return 0;
  }

 private:
  LevelTable levels_;
};

}  // namespace mdplm
