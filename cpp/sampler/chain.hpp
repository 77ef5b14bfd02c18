// One Markov chain: its start, its sweeps and the draws it keeps.
#pragma once

#include <utility>

#include "sampler/allocation.hpp"
#include "sampler/split_merge.hpp"

namespace mdplm {

struct ChainOptions {
  std::uint64_t seed = 0;
  int start_clusters = 1;
  std::vector<double> start_parameters, start_weights;  // clusters to start from instead
  double concentration = NAN;  // sampled if NaN; zero holds the chain to one cluster
  double concentration_limit = 1e4;
  bool gibbs = true;
  double split_merge_rate = NAN;  // moves a sweep; set during warm-up if NaN
  Index label_stride = 1;         // labels are kept for every this many draws
  Index memory_limit = Index{1} << 32;
};

// Each draw's components are its clusters, then draws from the base measure that share alpha.
struct Draws {
  std::vector<double> parameters, weights, concentration, log_likelihood, hyperparameters;
  std::vector<std::int64_t> n_clusters, n_components;
  std::vector<std::uint16_t> labels;
};

class Chain {
 public:
  Chain(const std::vector<Settings>& blocks, const Table& table, std::vector<int> group_starts,
        const ChainOptions& options);

  // `poll` is called a few times a second with the sweeps done, and may throw to stop the run.
  void run(Index warmup, Index draws, Index thin, const std::function<void(Index)>& poll);

  // Replaces the data, for tests that alternate between simulating data and sampling.
  void set_values(const double* values);

  Draws take_draws() { return std::exchange(draws_, {}); }
  const Table& table() const { return table_; }
  const Model& model() const { return state_.model; }

 private:
  int n_auxiliaries() const;
  void fill_placeholders();
  void start_dispersed(int count);
  void start_from_clusters();
  void draw_auxiliaries();
  void sweep(bool is_warmup);
  void split_and_merge(bool is_warmup);
  void sort_units();
  void update_clusters();
  void update_shared();
  void record();

  ChainOptions options_;
  Table table_;
  std::vector<double> own_values_;  // a copy of the table, once the chain has to write to it
  std::vector<std::uint8_t> is_incomplete_;
  State state_;
  Allocator allocator_;
  SplitMerge split_merge_;
  std::vector<int> sorted_units_, cluster_starts_, incomplete_rows_, renumbered_;
  Thetas occupied_;
  bool is_started_ = false, is_settling_ = false;
  double log_likelihood_ = 0;
  double moves_due_ = 0, sweep_work_ = 1, move_work_ = 1, recent_moves_ = 1;
  Draws draws_;
};

}  // namespace mdplm
