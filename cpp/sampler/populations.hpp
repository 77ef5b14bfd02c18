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
    state.tile.work.add(state.units.count() + 60 * counts_.size() + 200 * counts_.cols());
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
      shares_.resize(cell + 1), log_shares_.resize(cell + 1), mixed_.resize(cell + 1);
    const Eigen::ArrayXd relative = logs.array() - logs.maxCoeff(),
                         weights = relative.max(kLeastLog).exp();
    log_shares_[cell] = relative - std::log(weights.sum());
    shares_[cell].clear();
    for (int j = 0; j < logs.size(); ++j) {
      const double share = weights[j] / weights.sum();
      if (share > kLeastShare) shares_[cell].push_back({j, static_cast<float>(kScale * share)});
    }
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
    const int n = state.n_slots();
    scores_.resize(n);
    likelihoods_.resize(n);
    requests_.resize(n);
    for (int j = 0; j < n; ++j) {
      const double* theta = state.clusters[j].theta.data();
      requests_[j] = {theta, state.model.log_floor_factor(theta), &scores_[j]};
    }
    scorer_.select(units, n_units);
    scorer_.score(requests_.data(), n);
    peak_ = scores_[0];
    for (int j = 1; j < n; ++j) peak_ = peak_.max(scores_[j]);
    for (int j = 0; j < n; ++j) relative_exp(scores_[j], peak_, likelihoods_[j]);
    state.tile.work.add(150 + 12 * n);
  }

  // kScale times the likelihood in a cell, relative to that of each unit's best population
  const SingleLane& mix(int cell) {
    const Share* shares = shares_[cell].data();
    const auto count = static_cast<Index>(shares_[cell].size());
    for (int first = 0; first < kTileRows; first += 8 * kSinglePacketSize) {
      SinglePacket sums[8];
      for (auto& sum : sums) sum = broadcast(static_cast<float>(kScale * kLeastShare));
      for (Index k = 0; k < count; ++k) {
        const float* values = &likelihoods_[shares[k].population][first];
        for (int s = 0; s < 8; ++s)
          sums[s] += shares[k].scaled * load_packet(values + s * kSinglePacketSize);
      }
      for (int s = 0; s < 8; ++s)
        store_packet(&mixed_[cell][first + s * kSinglePacketSize], sums[s]);
    }
    state.tile.work.add(4 + count / 2);
    return mixed_[cell];
  }

  // The logarithm of that likelihood, however small it is
  Lane log_mix(int cell) {
    terms_.resize(scores_.size());
    for (int j = 0; j < state.n_slots(); ++j) terms_[j] = scores_[j] - peak_ + log_shares_[cell][j];
    state.tile.work.add(25 * state.n_slots());
    return normalize(terms_.data(), state.n_slots());
  }

  // Returns the unit's log likelihood in its new population.
  double reassign(int place, int unit, double uniform) {
    const int cell = cells.labels[unit];
    int& label = state.labels[unit];
    int chosen = 0;
    if (const float total = mixed_[cell][place]; total > kScale * kLeastMix) {
      float left = static_cast<float>(uniform) * total;
      const Share* shares = shares_[cell].data();
      for (size_t k = 0, last = shares_[cell].size() - 1; k < last; ++k) {
        left -= shares[k].scaled * likelihoods_[shares[k].population][place];
        chosen += left >= 0;
      }
      chosen = shares[chosen].population;
    } else {
      Vector logs = log_shares_[cell];
      for (int j = 0; j < logs.size(); ++j) logs[j] += scores_[j][place];
      const Vector weights = from_logs(logs);
      chosen = draw_index(state.rng, state.n_slots(), 1, [&](int j) { return weights[j]; });
    }
    if (chosen != label) {
      --state.clusters[label].count;
      ++state.clusters[label = chosen].count;
    }
    return scores_[chosen][place];
  }

  // After allocation, the empty populations are whichever it left so.
  void find_empty() {
    state.auxiliaries.clear();
    for (int j = 0; j < state.n_slots() && state.fixed_count == 0; ++j) {
      if (state.clusters[j].count == 0) state.auxiliaries.push_back(j);
    }
  }

  // Shares are held in single precision, and scaled to keep their products with likelihoods clear
  // of slow subnormal numbers. The least are left out, which a mixed likelihood of kLeastMix would
  // begin to notice.
  static constexpr double kScale = 1e12, kLeastShare = 1e-19, kLeastMix = 1e-12;

  State state;
  State& cells;
  PopulationPrior prior;
  double mixing;                    // gamma
  std::vector<double> base_shares;  // pi_0, by slot

 private:
  struct Share {
    int population;
    float scaled;
  };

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
        Rng rng = state.rng;  // a copy stays in registers
        for (double seated = 0; seated < count; ++seated)
          opened += rng.uniform() * (a + seated) < a;
        state.rng = rng;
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
  Matrix counts_;                           // populations by cells
  std::vector<std::vector<Share>> shares_;  // by the cell's slot, like the next two
  std::vector<Vector> log_shares_;
  std::vector<SingleLane> mixed_, likelihoods_;
  Lanes scores_, terms_;
  Lane peak_;
  std::vector<UnitScorer::Request> requests_;
  std::vector<double> cumulative_;
};

}  // namespace mdplm
