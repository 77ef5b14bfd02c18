// One Markov chain: its start, its sweeps and the draws it keeps.
//
// In the papers' joint mixture each cell has its own regression, and so is a cluster. Otherwise the
// cells hold the kernels, and populations.hpp the response.
#pragma once

#include <optional>
#include <utility>

#include "sampler/allocation.hpp"
#include "sampler/birth_death.hpp"
#include "sampler/imputation.hpp"
#include "sampler/population_splits.hpp"
#include "sampler/split_merge.hpp"

namespace mdplm {

// The clusters, or else the populations, come first. A joint mixture's components go on with draws
// from the base measure, which share alpha; so do the cells.
struct Draws {
  std::vector<double> parameters, weights, concentration, log_likelihood, hyperparameters;
  std::vector<std::int64_t> n_clusters, n_components;
  std::vector<std::uint16_t> labels;

  std::vector<double> cell_parameters, cell_weights, mixing;
  std::vector<double> shares;  // for each cell, of each of its draw's populations
  std::vector<std::int64_t> n_cells;
  std::vector<std::uint16_t> cell_labels;

  std::vector<float> effects;
  std::vector<double> effect_covariances;
};

struct ChainOptions {
  std::uint64_t seed = 0;
  int start_clusters = 1;
  // One draw to start from instead, as in Draws
  std::vector<double> start_parameters, start_weights, start_cell_parameters, start_cell_weights,
      start_shares;
  double concentration = NAN;  // sampled if NaN; zero holds the chain to one cell
  double concentration_limit = 1e4;
  bool has_populations = false;
  PopulationPrior population_prior;
  int fixed_count = 0;  // of clusters or populations, if positive
  // If not empty, the columns that are constant in a group, whose kernels read one row of each
  std::vector<int> group_columns;
  bool gibbs = true;
  double split_merge_rate = NAN;  // moves a sweep; set during warm-up if NaN
  double warmup_work = INFINITY;  // warm-up is cut short to take about this much
  Index label_stride = 1;         // labels are kept for every this many draws
  bool keeps_cell_labels = false;
  Index memory_limit = Index{1} << 32;
};

class Chain {
 public:
  Chain(const std::vector<Settings>& blocks, const Table& table,
        const std::vector<int>& group_starts, const ChainOptions& options);

  // `poll` is called a few times a second with the sweeps done, and may throw to stop the run.
  // A later call continues the chain. Returns the number of sweeps.
  Index run(Index warmup, Index draws, Index thin, const std::function<void(Index)>& poll);

  // Replaces the data, for tests that alternate between simulating data and sampling.
  void set_values(const double* values);

  Draws take_draws() {
    n_recorded_ = recorded_bytes_ = 0;
    return std::exchange(draws_, {});
  }
  Index work() const { return work_.total(); }
  const Table& table() const { return table_; }
  const Model& cell_model() const { return cells_.model; }
  const Model& model() const { return clusters_.model; }

  double effort = 1;  // multiplies the rate of the moves that change the number of populations

 private:
  int n_auxiliaries() const;
  GroupEffects* effects();
  void start();
  void warm_up(Index sweeps, Index& done);
  void fill_placeholders();
  void deal_units(State& state, int count);
  void start_dispersed(int count);
  void start_from_draw();
  void draw_auxiliaries();
  void sweep(bool is_warmup);
  void reach_fixed_count();
  void update_clusters();
  void update_shared();
  void repeat_lone_population(bool is_warmup);
  void allocate();
  void record();
  void record_cells();

  ChainOptions options_;
  Table table_;
  std::vector<double> own_values_;  // a copy of the table, once the chain has to write to it
  Rng rng_;
  WorkMeter work_;
  State cells_;
  std::unique_ptr<Populations> populations_;
  State& clusters_;  // the populations if there are any, or else the cells
  Allocator allocator_;
  Imputer imputer_;
  SplitMerge cell_moves_;
  std::optional<SplitMerge> population_moves_;
  std::optional<BirthDeath> births_;
  bool is_started_ = false, is_adapting_ = false, is_settling_ = false;
  double log_likelihood_ = 0, sweep_work_ = 1, lone_work_ = INFINITY;
  Index n_recorded_ = 0, recorded_bytes_ = 0;
  Draws draws_;
};

}  // namespace mdplm
