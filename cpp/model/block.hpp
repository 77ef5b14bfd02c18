// A cluster is a product of blocks: covariate kernels and at most one response. The sampler knows
// only this interface. A block holds its hyperparameters; each cluster's parameters are a stretch
// of doubles, `theta`, whose layout the block's header states.
#pragma once

#include "data/members.hpp"
#include "model/settings.hpp"
#include "random/variates.hpp"

namespace mdplm {

// The parameters of one block in every cluster
using Thetas = std::vector<const double*>;

class Block {
 public:
  virtual ~Block() = default;

  virtual Index size() const = 0;
  // How many leading columns it needs in Members::moments()
  virtual Index moment_columns() const { return 0; }
  // The work of score(), and of drawing one cluster's parameters from its members' sums
  virtual Index score_work() const { return 15; }
  virtual Index draw_work() const { return 30 + 15 * size(); }
  virtual void check(const Table&) const {}

  virtual void draw_prior(Rng& rng, double* theta) = 0;

  // Adds each row's log likelihood.
  virtual void score(const double* theta, const Tile& tile, Lane& total) = 0;
  // The variance floor multiplies the likelihood of every row by the exponential of this.
  virtual double log_floor_factor(const double*) const { return 0; }

  // A move that leaves the cluster's posterior invariant
  virtual void update(Members& members, Rng& rng, double* theta) = 0;

  // For split-merge. The proposal depends on the members and hyperparameters alone; the two
  // methods after it use the one last fitted.
  virtual void fit_proposal(Members& members) = 0;
  virtual void draw_proposal(Noise noise, double* theta) = 0;
  // log(prior * floored likelihood / proposal). Terms that depend only on a row may be left out.
  virtual double log_importance(Members& members, const double* theta) = 0;

  virtual void update_hyperparameters(const Thetas& thetas, Rng& rng) = 0;
  virtual void append_hyperparameters(std::vector<double>& values) const = 0;
};

// One incomplete row of a tile
struct Gap {
  Tile& tile;
  int place;
  double direction;  // -1 mirrors normal noise, for antithetic pairs
  // A continuous value stays within this of the row's farthest known one.
  double reach = HUGE_VAL;

  bool is_missing(Index column) const { return tile.table.missing_in(tile.row(place))[column]; }
  double& operator[](Index column) const { return tile[column][place]; }
};

class Kernel : public Block {
 public:
  // How many of its first columns score() may read
  virtual size_t n_scored_columns() const { return SIZE_MAX; }
  // Draws the row's missing cells given its others, and returns the log density of that draw.
  virtual double fill(const double* theta, const Gap& gap, Rng& rng) = 0;
  // Moves the kernel onto a row, keeping its spread.
  virtual void centre(const double* row, double* theta) const = 0;
};

// The rows and parameters of one population
struct Part {
  const int* rows;
  Index count;
  double* theta;
};
using Parts = std::vector<Part>;

// What the sampler needs of a response with random effects. A group's own effects have two forms:
// as they are, and whitened by their approximate posterior in the group's population. Moves between
// populations hold the whitened form fixed, which in effect integrates them out.
class GroupEffects {
 public:
  virtual ~GroupEffects() = default;
  virtual void prepare(const Table& table) = 0;
  // Each group's log likelihood given its whitened effects, in the order of the members
  virtual void score_groups(Members& members, const double* theta, double* scores) = 0;
  virtual void whiten(Members& members, const Parts& parts) = 0;
  virtual void colour(Members& members, const Parts& parts) = 0;
  virtual void append(std::vector<float>& effects, std::vector<double>& covariances) const = 0;

  // While this is set, the covariances keep their values.
  bool holds_covariances = false;
};

class Response : public Block {
 public:
  virtual int n_predictors() const { return 1; }
  virtual int n_means() const { return 1; }
  virtual bool is_conjugate() const { return false; }
  virtual GroupEffects* effects() { return nullptr; }

  // Updates every population, and then moves them all with their common mean. Where the prior
  // holds populations close together, none could move far alone.
  virtual void update_together(Members& members, const Parts& parts, Rng& rng) = 0;

  // For prediction: the linear predictors, held within `margin` of their bounds
  virtual void predict(const double* theta, const Tile& tile, double margin,
                       Lane* predictors) const = 0;
  virtual Lane log_likelihood(const double* theta, const Tile& tile,
                              const Lane* predictors) const = 0;
  // Replaces the predictors by the means.
  virtual void to_means(const double* theta, Lane* values) const = 0;
};

}  // namespace mdplm
