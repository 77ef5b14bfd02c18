// One categorical covariate, whose first column holds the level's number:
//   x ~ Categorical(p_k),  p_k ~ Dirichlet(gamma f),  gamma ~ Exponential(mean scale), truncated,
// where f holds the overall frequencies. A large gamma means that the column does not separate
// the clusters. theta: log p.
#pragma once

#include "covariates/level_table.hpp"
#include "random/adaptive_rejection.hpp"

namespace mdplm {

class CategoricalKernel final : public Kernel {
 public:
  explicit CategoricalKernel(const Settings& settings)
      : levels_(settings),
        column_(levels_.columns[0]),
        fixed_(settings.number("smoothing")),
        scale_(settings.number("smoothing_scale")),
        range_(settings.numbers("smoothing_range", 2)),
        smoothing_(is_sampled(fixed_) ? std::clamp<double>(levels_.count, range_[0], range_[1])
                                      : fixed_) {
    for (int level = 0; level < levels_.count; ++level) {
      require(levels_.cells[level * static_cast<Index>(levels_.columns.size())] == level,
              "level numbers");
    }
  }

  Index size() const override { return levels_.count; }
  size_t n_scored_columns() const override { return 1; }

  void check(const Table& table) const override {
    for (Index i = 0; i < table.n_rows; ++i) {
      require(table.row(i)[column_] >= 0 && table.row(i)[column_] < levels_.count,
              "a level's number");
    }
  }

  void draw_prior(Rng& rng, double* theta) override {
    shapes_ = smoothing_ * levels_.frequencies;
    draw_proposal(rng, theta);
  }

  void score(const double* theta, const Tile& tile, Lane& total) override {
    const Lane& codes = tile[column_];
    if (levels_.count == 2) {
      total += theta[0] * (1 - codes) + theta[1] * codes;
      return;
    }
    for (int i = 0; i < kTileRows; ++i) total[i] += theta[static_cast<int>(codes[i])];
  }

  void update(Members& members, Rng& rng, double* theta) override {
    fit_proposal(members);
    draw_proposal(rng, theta);
  }

  void fit_proposal(Members& members) override {
    shapes_ = smoothing_ * levels_.frequencies;
    for (const int row : members)
      shapes_[static_cast<int>(members.tile.table.row(row)[column_])] += 1;
    members.tile.work.add((members.end() - members.begin()) / 2);
  }

  void draw_proposal(Noise noise, double* theta) override {
    VectorView logs(theta, levels_.count);
    for (int level = 0; level < levels_.count; ++level)
      logs[level] = noise.log_of_gamma(shapes_[level]);
    logs.array() -= logs.maxCoeff();
    logs.array() -= std::log(logs.array().max(-600.0).exp().sum());
  }

  // The proposal is the posterior, so this is the marginal likelihood.
  double log_importance(Members& members, const double*) override {
    double total = log_gamma(smoothing_) - log_gamma(smoothing_ + members.size());
    for (int level = 0; level < levels_.count; ++level) {
      const double prior = smoothing_ * levels_.frequencies[level];
      if (shapes_[level] > prior + 0.5) total += log_gamma(shapes_[level]) - log_gamma(prior);
    }
    return total;
  }

  void update_hyperparameters(const Thetas& thetas, Rng& rng) override {
    if (!is_sampled(fixed_)) return;
    const auto clusters = static_cast<double>(thetas.size());
    double slope = -1 / scale_;
    for (const double* theta : thetas)
      slope += levels_.frequencies.dot(ConstVectorView(theta, levels_.count));
    const auto tangent = [&](double x) {
      Tangent point{x, clusters * log_gamma(x) + slope * x, clusters * digamma(x) + slope};
      for (const double frequency : levels_.frequencies) {
        point.height -= clusters * log_gamma(x * frequency);
        point.slope -= clusters * frequency * digamma(x * frequency);
      }
      return point;
    };
    const double width = smoothing_ * std::sqrt(2 / (clusters * (levels_.count - 1) + 2));
    smoothing_ = draw_log_concave(rng, tangent, range_[0], range_[1], smoothing_, width);
  }

  void append_hyperparameters(std::vector<double>& values) const override {
    values.push_back(smoothing_);
  }

  double fill(const double* theta, const Gap& gap, Rng& rng) override {
    if (!gap.is_missing(column_)) return 0;
    const int level = draw_index(rng, levels_.count, 1, [&](int k) { return std::exp(theta[k]); });
    levels_.write(level, gap);
    return theta[level];
  }

  // Half of the probability moves to the row's level.
  void centre(const double* row, double* theta) const override {
    for (int level = 0; level < levels_.count; ++level) {
      theta[level] =
          (level == row[column_] ? std::log1p(std::exp(theta[level])) : theta[level]) - kLogTwo;
    }
  }

 private:
  LevelTable levels_;
  int column_;
  double fixed_, scale_;
  Vector range_;
  double smoothing_;
  Vector shapes_;
};

}  // namespace mdplm
