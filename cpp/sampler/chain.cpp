#include "sampler/chain.hpp"

#include "sampler/concentration.hpp"

namespace mdplm {
namespace {

// With many units one auxiliary is offered often enough, and each costs as much as a cluster.
constexpr int kManyUnits = 2000;
constexpr Index kMostSettlingSweeps = 150, kFillingSweeps = 60, kFewestWarmupSweeps = 12;
constexpr double kSettlingConcentration = 1e-3;
// The work given to each kind of move, relative to the rest of a sweep
constexpr double kSettlingShare = 0.6, kSamplingShare = 0.1, kPopulationShare = 0.3,
                 kBirthShare = 0.9;
constexpr double kLoneShare = 0.7, kMostLoneRounds = 6;
// With more rows, populations seldom come and go, and their moves get less of the work. Warm-up has
// this many times the rows at the full share.
constexpr double kFewRows = 700, kWarmupRows = 3;

std::vector<Settings> cell_blocks(std::vector<Settings> blocks, const ChainOptions& options) {
  require(!blocks.empty(), "no blocks");
  if (options.has_populations) blocks.pop_back();
  return blocks;
}

std::unique_ptr<SplitPrior> cell_prior(State& cells, const Populations* populations) {
  if (populations) return std::make_unique<CellSplitPrior>(*populations);
  return std::make_unique<SplitPrior>(cells);
}

void read_clusters(State& state, const std::vector<double>& parameters, size_t count) {
  const Index width = state.model.size();
  require(count > 0 && parameters.size() == count * width, "the starting clusters");
  for (size_t k = 0; k < count; ++k)
    state.clusters.push_back({ConstVectorView(parameters.data() + k * width, width)});
}

void deal_by_weight(State& state, const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (int& label : state.labels) {
    label = draw_index(state.rng, state.n_slots(), total, [&](int k) { return weights[k]; });
    ++state.clusters[label].count;
  }
}

template <class Values>
void append(std::vector<double>& target, const Values& values) {
  target.insert(target.end(), values.begin(), values.end());
}

void append_labels(std::vector<std::uint16_t>& target, const State& state) {
  std::vector<std::uint16_t> renumbered(state.clusters.size());
  std::uint16_t count = 0;
  for (int k = 0; k < state.n_slots(); ++k) {
    if (state.clusters[k].count > 0) renumbered[k] = count++;
  }
  const size_t first = target.size();
  target.resize(first + state.labels.size());
  std::transform(state.labels.begin(), state.labels.end(), &target[first],
                 [&](int slot) { return renumbered[slot]; });
}

// The occupied slots and then the auxiliaries, each with its weight in a Polya urn
std::vector<std::pair<int, double>> weighted_slots(const State& state) {
  std::vector<std::pair<int, double>> slots;
  for (int k = 0; k < state.n_slots(); ++k) {
    if (state.clusters[k].count > 0) slots.emplace_back(k, state.clusters[k].count);
  }
  for (const int k : state.auxiliaries)
    slots.emplace_back(k, state.concentration / static_cast<double>(state.auxiliaries.size()));
  return slots;
}

}  // namespace

Chain::Chain(const std::vector<Settings>& blocks, const Table& table,
             const std::vector<int>& group_starts, const ChainOptions& options)
    : options_(options),
      table_(table),
      rng_(options.seed),
      cells_(cell_blocks(blocks, options), table_,
             {group_starts, table.n_rows, !options.group_columns.empty()}, rng_, work_),
      populations_(options.has_populations
                       ? std::make_unique<Populations>(blocks.back(), table_,
                                                       Units(group_starts, table.n_rows), cells_,
                                                       options.population_prior)
                       : nullptr),
      clusters_(populations_ ? populations_->state : cells_),
      allocator_(cells_, populations_.get()),
      imputer_(cells_, clusters_, options.group_columns),
      cell_moves_(cells_, cell_prior(cells_, populations_.get())) {
  const PopulationPrior& prior = options.population_prior;
  require(options.label_stride > 0 && options.start_clusters > 0 && prior.odds > 0 &&
              prior.odds < 1 && options.fixed_count <= cells_.units.count() &&
              (populations_ || (options.group_columns.empty() && !effects())),
          "the chain's options");
  clusters_.fixed_count = options.fixed_count;
  if (populations_) {
    cells_.tile.load_only(cells_.model.kernel_columns());
    cells_.members.need_only(cells_.model.summed_columns());
    population_moves_.emplace(clusters_, std::make_unique<PopulationSplitPrior>(*populations_));
    births_.emplace(clusters_, std::make_unique<PopulationSplitPrior>(*populations_));
  }
  if (!is_sampled(options.concentration)) cells_.concentration = options.concentration;
  cells_.members.remember();
  clusters_.members.remember();
  if (table.missing) set_values(table.values);
}

int Chain::n_auxiliaries() const {
  if (cells_.concentration == 0 || cells_.fixed_count > 0) return 0;
  return cells_.units.count() > kManyUnits ? 1 : 2;
}

GroupEffects* Chain::effects() {
  return clusters_.model.response() ? clusters_.model.response()->effects() : nullptr;
}

void Chain::set_values(const double* values) {
  own_values_.assign(values, values + table_.n_rows * table_.n_columns);
  table_.values = own_values_.data();
  cells_.members.forget();
  clusters_.members.forget();
  if (!is_started_ || !effects()) return;
  effects()->prepare(table_);
  effects()->whiten(clusters_.members, clusters_.parts());
}

Index Chain::run(Index warmup, Index draws, Index thin, const std::function<void(Index)>& poll) {
  require(thin > 0, "thin");
  Index done = 0;
  struct Unhook {
    WorkMeter& work;
    ~Unhook() { work.poll = nullptr; }
  } unhook{work_};
  work_.poll = [&] { poll(done); };

  if (!std::exchange(is_started_, true)) start();
  warm_up(warmup, done);
  for (Index sweeps = 1; sweeps <= draws * thin; ++sweeps, ++done) {
    sweep(false);
    if (sweeps % thin == 0) record();
  }
  return done;
}

void Chain::warm_up(Index sweeps, Index& done) {
  const Index settling = std::min(sweeps / 2, kMostSettlingSweeps), work_before = work_.total();
  // If the work would run out first, every phase is shortened alike.
  const auto progress = [&] {
    const double spent = static_cast<double>(work_.total() - work_before) / options_.warmup_work;
    const double most = static_cast<double>(done * sweeps) / kFewestWarmupSweeps;
    return std::max(done, static_cast<Index>(std::min(spent * static_cast<double>(sweeps), most)));
  };
  // Alpha starts small, so that the redundant clusters of the start die instead of raising it.
  is_settling_ = true;
  for (;; ++done) {
    const Index place = progress();
    // Until the priors have learned which columns differ, every population would seem needless.
    is_adapting_ = place < settling / 3;
    // Effects start small and stay so until populations have formed, or would absorb their
    // differences.
    if (effects()) effects()->holds_covariances = is_adapting_ && options_.start_weights.empty();
    if (place >= settling && std::exchange(is_settling_, false)) reach_fixed_count();
    if (place >= sweeps) return;
    sweep(true);
  }
}

void Chain::start() {
  if (effects()) {
    const Units& units = clusters_.units;
    require(units.is_grouped(), "random effects need groups");
    effects()->prepare(table_);
  }
  if (table_.missing) fill_placeholders();
  if (options_.start_weights.empty()) {
    start_dispersed(std::max(options_.start_clusters, options_.fixed_count));
  } else {
    start_from_draw();
  }
}

// Rows that share a placeholder would form a cluster and keep it, so one cluster imputes them
// first.
void Chain::fill_placeholders() {
  start_dispersed(1);
  for (int sweep = 0; sweep < kFillingSweeps; ++sweep) update_clusters();
  cells_.clusters.clear();
  clusters_.clusters.clear();
}

// Each unit joins the nearest of a few random ones. Chains differ in their number and choice.
void Chain::deal_units(State& state, int count) {
  const int n = state.units.count();
  count = std::min(count, n);
  const auto row_of = [&](int unit) {
    return ConstVectorView(table_.row(state.units.first_row(unit)), table_.n_columns);
  };
  Vector mean = Vector::Zero(table_.n_columns), weights = mean;
  for (int unit = 0; unit < n; ++unit) mean += row_of(unit) / n;
  for (int unit = 0; unit < n; ++unit) weights += (row_of(unit) - mean).cwiseAbs2() / n;
  weights = (weights.array() + 1e-8).inverse();
  Matrix seeds(table_.n_columns, count);
  for (int k = 0; k < count; ++k) seeds.col(k) = row_of(rng_.below(n));

  state.clusters.assign(count, {Vector(state.model.size())});
  for (int unit = 0; unit < n; ++unit) {
    double nearest = INFINITY;
    for (int k = 0; k < count; ++k) {
      const double distance = (seeds.col(k) - row_of(unit)).cwiseAbs2().dot(weights);
      if (distance < nearest) state.labels[unit] = k;
      nearest = std::min(nearest, distance);
    }
    ++state.clusters[state.labels[unit]].count;
    if (unit % kTileRows == 0) work_.add(count * (50 + 8 * table_.n_columns));
  }
}

// Each cell starts with a population of its own.
void Chain::start_dispersed(int count) {
  const bool is_one_cell = cells_.concentration == 0;
  deal_units(cells_, is_one_cell ? 1 : count);
  cells_.fit_clusters();
  if (!populations_) return;
  if (is_one_cell || options_.fixed_count == 1) {
    deal_units(clusters_, options_.fixed_count == 1 ? 1 : count);
  } else {
    clusters_.labels = cells_.labels;
    for (const Cluster& cell : cells_.clusters)
      clusters_.clusters.push_back({Vector(clusters_.model.size()), cell.count});
  }
  clusters_.pack();
  populations_->base_shares.assign(clusters_.n_slots(), 1.0 / clusters_.n_slots());
  clusters_.fit_clusters();
}

// Units are dealt out in proportion to the weights, and one pass then puts them where they belong.
void Chain::start_from_draw() {
  read_clusters(clusters_, options_.start_parameters, options_.start_weights.size());
  deal_by_weight(clusters_, options_.start_weights);
  if (populations_) {
    read_clusters(cells_, options_.start_cell_parameters, options_.start_cell_weights.size());
    deal_by_weight(cells_, options_.start_cell_weights);
    const int count = clusters_.n_slots();
    require(options_.start_shares.size() == cells_.clusters.size() * count, "the starting shares");
    populations_->base_shares.assign(count, 1.0 / count);
    for (int c = 0; c < cells_.n_slots(); ++c) {
      const ConstVectorView shares(&options_.start_shares[c * count], count);
      populations_->set_shares(c, shares.array().log());
    }
  } else {
    draw_auxiliaries();
  }
  allocate();
}

void Chain::sweep(bool is_warmup) {
  cells_.auxiliaries.clear();
  const double budget = (is_settling_ ? kSettlingShare : kSamplingShare) * sweep_work_;
  const auto may_change_count = [&](const State& state) {
    return state.fixed_count == 0 || (is_settling_ && state.fixed_count > 1);
  };
  if (cells_.concentration > 0 && may_change_count(cells_))
    cell_moves_.run(options_.split_merge_rate, budget, is_warmup);
  if (populations_ && may_change_count(clusters_) && !is_adapting_) {
    const double few = kFewRows * (is_warmup ? kWarmupRows : 1),
                 work = sweep_work_ * std::min(1.0, few / static_cast<double>(table_.n_rows));
    population_moves_->run(options_.split_merge_rate, kPopulationShare * work * effort, is_warmup);
    births_->run(options_.split_merge_rate, kBirthShare * work * effort, is_warmup);
  }

  if (populations_) repeat_lone_population(is_warmup);

  const Index work_before = work_.total();
  update_clusters();
  update_shared();
  draw_auxiliaries();
  if (populations_) populations_->update_shares();
  if (options_.gibbs) allocate();
  if (is_warmup) sweep_work_ = static_cast<double>(work_.total() - work_before);
}

// A lone GLM's Metropolis steps are what such a chain waits for, while most of a sweep may go to
// cells on which it does not depend. So it takes more of them.
void Chain::repeat_lone_population(bool is_warmup) {
  if (populations_->response().is_conjugate() || effects() || clusters_.n_occupied() > 1) return;
  const double rounds = std::min(kLoneShare * sweep_work_ / lone_work_, kMostLoneRounds);
  const bool is_measured = std::isfinite(lone_work_);
  populations_->pack();
  for (int round = 1; round <= rounds || (is_warmup && !is_measured && round == 1); ++round) {
    const Index before = work_.total();
    populations_->response().update_together(clusters_.members, clusters_.parts(), rng_);
    clusters_.update_hyperparameters();
    if (is_warmup) lone_work_ = static_cast<double>(work_.total() - before);
  }
}

// The prior leans ever harder towards the number asked for, so that the splits or merges which
// cost the least are the ones made.
void Chain::reach_fixed_count() {
  SplitMerge& moves = populations_ ? *population_moves_ : cell_moves_;
  const auto excess = [&] { return clusters_.n_occupied() - options_.fixed_count; };
  for (double pressure = 1; options_.fixed_count > 0 && excess() != 0;) {
    const int before = excess();
    moves.attempt_under(before > 0 ? -pressure : pressure);
    pressure = excess() == before ? std::min(1.03 * pressure, 1e200) : std::max(pressure / 2, 1.0);
    if (excess() != before) sweep(true);
  }
}

void Chain::draw_auxiliaries() {
  for (int i = 0; i < n_auxiliaries(); ++i) cells_.add_auxiliary();
}

void Chain::update_clusters() {
  cells_.pack();
  const Parts* parts = &cells_.parts();
  for (const Part& part : *parts) {
    cells_.members.assign(part.rows, part.count);
    cells_.model.update(cells_.members, rng_, part.theta);
  }
  if (populations_) {
    populations_->pack();
    parts = &clusters_.parts();
    populations_->response().update_together(clusters_.members, *parts, rng_);
    work_.add(clusters_.model.draw_work());
  }
  if (table_.missing) imputer_.impute(*parts, own_values_.data());
  if (effects()) effects()->whiten(clusters_.members, *parts);
}

void Chain::update_shared() {
  cells_.update_hyperparameters();
  if (populations_) clusters_.update_hyperparameters();
  if (!is_sampled(options_.concentration)) return;
  cells_.concentration =
      is_settling_ ? kSettlingConcentration
                   : draw_concentration(rng_, cells_.n_slots(), cells_.units.count(),
                                        options_.concentration_limit, cells_.concentration);
}

void Chain::allocate() {
  log_likelihood_ = allocator_.sweep();
  if (populations_) populations_->find_empty();
}

void Chain::record() {
  if (!std::isfinite(log_likelihood_))
    throw std::domain_error("the sampler's likelihood is not finite");
  if (std::max(cells_.n_slots(), clusters_.n_slots()) > UINT16_MAX ||
      recorded_bytes_ > options_.memory_limit) {
    throw std::length_error("the draws would not fit in memory: lower draws= or chains=");
  }
  auto slots = weighted_slots(clusters_);
  const int count = clusters_.n_occupied();
  if (populations_) slots.resize(count);
  for (const auto& [k, weight] : slots) {
    append(draws_.parameters, clusters_.clusters[k].theta);
    if (!populations_) draws_.weights.push_back(weight);
    recorded_bytes_ += 8 * clusters_.model.size();
  }
  if (n_recorded_++ % options_.label_stride == 0) append_labels(draws_.labels, clusters_);
  draws_.n_clusters.push_back(count);
  draws_.n_components.push_back(static_cast<Index>(slots.size()));
  draws_.concentration.push_back(cells_.concentration);
  draws_.log_likelihood.push_back(log_likelihood_);
  cells_.model.append_hyperparameters(draws_.hyperparameters);
  if (!populations_) return;
  clusters_.model.append_hyperparameters(draws_.hyperparameters);
  record_cells();
  if (!effects()) return;
  if (clusters_.n_slots() > 1) effects()->colour(clusters_.members, clusters_.parts());
  const size_t before = draws_.effects.size();
  effects()->append(draws_.effects, draws_.effect_covariances);
  recorded_bytes_ += 4 * static_cast<Index>(draws_.effects.size() - before);
}

// The cells' weights are drawn from their Dirichlet, so the populations' shares carry their whole
// uncertainty. A population that holds no unit is known only by its prior, and is left out.
void Chain::record_cells() {
  const auto slots = weighted_slots(cells_);
  Vector weights = Vector::Zero(clusters_.n_occupied());
  for (const auto& [c, size] : slots) {
    const double weight = cells_.clusters[c].count > 0 ? draw_gamma(rng_, size) : size;
    const Vector shares = populations_->occupied_shares(c);
    append(draws_.cell_parameters, cells_.clusters[c].theta);
    append(draws_.shares, shares);
    draws_.cell_weights.push_back(weight);
    weights += weight * shares;
    recorded_bytes_ += 8 * (cells_.model.size() + shares.size());
  }
  append(draws_.weights, Vector(weights / weights.sum()));
  draws_.n_cells.push_back(static_cast<Index>(slots.size()));
  draws_.mixing.push_back(populations_->mixing);
  if (options_.keeps_cell_labels) append_labels(draws_.cell_labels, cells_);
}

}  // namespace mdplm
