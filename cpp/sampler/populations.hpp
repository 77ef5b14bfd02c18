// Populations own the regressions, and cells, which describe x, share them:
//   p(K + 1) / p(K) = odds 3^(K - 1), up to 1/2;  pi_0 ~ Dirichlet(1, ..., 1) on K populations;
//   a cell's shares pi_c ~ Dirichlet(gamma pi_0),  log gamma ~ N(mean, sd^2);
//   a unit's population ~ pi_c of its cell.
// A large gamma gives a plain mixture of regressions, and a small one gives each cell a single
// population. This mixture of finite mixtures (Miller and Harrison 2018) makes no trail of tiny
// clusters, as a Dirichlet process would. Its empty populations are kept as the state's auxiliaries
// (Fruhwirth-Schnatter, Malsiner-Walli and Grun 2021). The pi_c are drawn just before allocation,
// and are integrated out of every other move.
#pragma once

#include "random/slice.hpp"
#include "sampler/unit_scorer.hpp"

namespace mdplm {

struct PopulationPrior {
  double odds = 0.1;
  double log_mixing_mean = 0, log_mixing_sd = 3;  // an sd of zero fixes gamma

  // A second or third population needs strong evidence. Data that have needed several, as a curve
  // does, may have more cheaply.
  double odds_of_another(double count) const {
    return std::min(odds * std::pow(3, count - 1), std::max(odds, 0.5));
  }
};

class Populations {
 public:
  Populations(const Settings& response, const Table& table, Units units, State& cell_state,
              const PopulationPrior& population_prior)
      : state({response}, table, std::move(units), cell_state.rng, cell_state.tile.work),
        cells(cell_state),
        prior(population_prior),
        mixing(std::exp(prior.log_mixing_mean)),
        scorer_(state) {
    require(state.model.response(), "populations need a response");
  }

  Response& response() { return *state.model.response(); }
  int count() const { return state.n_occupied() + static_cast<int>(state.auxiliaries.size()); }
  double mass(int j) const { return mixing * base_shares[j]; }

  // The log probability of one cell's populations, given how many of its units are in each
  template <class Counts>
  double log_cell_probability(const Counts& counts) const {
    double total = log_gamma(mixing) - log_gamma(mixing + counts.sum());
    for (int j = 0; j < counts.size(); ++j) {
      if (counts[j] > 0) total += log_gamma(mass(j) + counts[j]) - log_gamma(mass(j));
    }
    return total;
  }

  // Drops the empty populations, whose shares update_shares() replaces.
  void pack() {
    const std::vector<int> former = state.pack();
    for (size_t j = 0; j < former.size(); ++j) base_shares[j] = base_shares[former[j]];
    base_shares.resize(former.size());
  }

  // gamma, K and pi_0, then the empty populations and every cell's shares
  void update_shares() {
    counts_.setZero(state.n_slots(), cells.n_slots());
    for (size_t unit = 0; unit < state.labels.size(); ++unit)
      counts_(state.labels[unit], cells.labels[unit]) += 1;
    if (prior.log_mixing_sd > 0) update_mixing();
    const Vector tables = draw_tables();
    if (state.fixed_count == 0) add_empty_populations(tables.sum());
    base_shares.resize(state.n_slots());
    double total = 0;
    for (int j = 0; j < state.n_slots(); ++j)
      total += base_shares[j] = draw_gamma(state.rng, 1 + (j < tables.size() ? tables[j] : 0));
    for (double& share : base_shares) share /= total;
    for (int c = 0; c < cells.n_slots(); ++c) draw_shares(c, cells.clusters[c].count > 0);
  }

  void draw_shares(int cell, bool is_occupied) {
    Vector logs(state.n_slots());
    for (int j = 0; j < logs.size(); ++j) {
      const double count = is_occupied && j < counts_.rows() ? counts_(j, cell) : 0;
      logs[j] = Noise(state.rng).log_of_gamma(mass(j) + count);
    }
    set_shares(cell, logs);
  }

  // From logarithms that need not be normalized
  void set_shares(int cell, const Vector& logs) {
    if (cell >= static_cast<int>(shares_.size()))
      shares_.resize(cell + 1), log_shares_.resize(cell + 1);
    log_shares_[cell] = logs;
    shares_[cell] = from_logs(logs);
  }

  // Among the occupied populations alone
  Vector occupied_shares(int cell) const {
    std::vector<int> occupied;
    for (int j = 0; j < state.n_slots(); ++j) {
      if (state.clusters[j].count > 0) occupied.push_back(j);
    }
    return from_logs(log_shares_[cell](occupied));
  }

  // Allocation draws a unit's cell with its population summed out, and then its population. It
  // takes a tile of units at a time, and these three steps.
  void select(const int* units, int n_units) {
    likelihoods_.resize(state.clusters.size());
    requests_.clear();
    for (int j = 0; j < state.n_slots(); ++j) {
      const double* theta = state.clusters[j].theta.data();
      requests_.push_back({theta, state.model.log_floor_factor(theta), &likelihoods_[j]});
    }
    scorer_.select(units, n_units);
    scorer_.score(requests_.data(), state.n_slots());
    Lane peak = likelihoods_[0];
    for (const Lane& scores : likelihoods_) peak = peak.max(scores);
    for (Lane& scores : likelihoods_) scores = exp_lane((scores - peak).max(kLeastLog));
  }

  void add_score(int cell, Lane& scores) const {
    Lane total = Lane::Zero();
    for (int j = 0; j < state.n_slots(); ++j) total += shares_[cell][j] * likelihoods_[j];
    scores += log_lane(total);
  }

  void reassign(int place, int unit) {
    const double* shares = shares_[cells.labels[unit]].data();
    const int n = state.n_slots();
    cumulative_.resize(n);
    double total = 0;
    for (int j = 0; j < n; ++j) cumulative_[j] = total += shares[j] * likelihoods_[j][place];
    const double target = state.rng.uniform() * total;
    int chosen = 0;
    for (int j = 0; j + 1 < n; ++j) chosen += cumulative_[j] <= target;
    --state.clusters[state.labels[unit]].count;
    ++state.clusters[state.labels[unit] = chosen].count;
  }

  // After allocation, the empty populations are whichever it left so.
  void find_empty() {
    state.auxiliaries.clear();
    for (int j = 0; j < state.n_slots() && state.fixed_count == 0; ++j) {
      if (state.clusters[j].count == 0) state.auxiliaries.push_back(j);
    }
  }

  State state;
  State& cells;
  PopulationPrior prior;
  double mixing;                    // gamma
  std::vector<double> base_shares;  // pi_0, by slot

 private:
  // A share times a likelihood then stays clear of slow subnormal numbers.
  static constexpr double kLeastLog = -300;

  static Vector from_logs(const Vector& logs) {
    const Vector shares = (logs.array() - logs.maxCoeff()).max(kLeastLog).exp();
    return shares / shares.sum();
  }

  void update_mixing() {
    const auto posterior = [&](double x) {
      mixing = std::exp(x);
      double total = -std::pow((x - prior.log_mixing_mean) / prior.log_mixing_sd, 2) / 2;
      for (Index c = 0; c < counts_.cols(); ++c) total += log_cell_probability(counts_.col(c));
      return total;
    };
    mixing =
        std::exp(slice_update(state.rng, posterior, std::log(mixing), 2 * prior.log_mixing_sd));
  }

  // Each population's tables in the Chinese restaurant franchise (Teh et al. 2006), given which
  // pi_0 is Dirichlet
  Vector draw_tables() {
    Vector tables = Vector::Zero(counts_.rows());
    for (int j = 0; j < counts_.rows(); ++j) {
      const double a = mass(j);
      for (const double count : counts_.row(j)) {
        int opened = 0;
        for (double seated = 0; seated < count; ++seated)
          opened += state.rng.uniform() * (a + seated) < a;
        tables[j] += opened;
      }
    }
    return tables;
  }

  // p(K) is proportional to odds^K K! / (K - occupied)! Gamma(K) / Gamma(K + tables).
  void add_empty_populations(double tables) {
    const double occupied = state.n_slots();
    cumulative_.assign(1, 1.0);
    double total = 1;
    for (double k = occupied; cumulative_.back() > 1e-12 * total; ++k) {
      cumulative_.push_back(cumulative_.back() * prior.odds_of_another(k) * (k + 1) /
                            (k + 1 - occupied) * k / (k + tables));
      total += cumulative_.back();
    }
    const int empty = draw_index(state.rng, static_cast<int>(cumulative_.size()), total,
                                 [&](int k) { return cumulative_[k]; });
    for (int j = 0; j < empty; ++j) state.add_auxiliary();
  }

  UnitScorer scorer_;
  Matrix counts_;                            // populations by cells
  std::vector<Vector> shares_, log_shares_;  // by the cell's slot
  Lanes likelihoods_;
  std::vector<UnitScorer::Request> requests_;
  std::vector<double> cumulative_;
};

}  // namespace mdplm
