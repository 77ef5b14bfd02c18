#include "sampler/chain.hpp"

#include "sampler/concentration.hpp"
#include "sampler/imputation.hpp"

namespace mdplm {

namespace {
// With many units one auxiliary is offered often enough, and each costs as much as a cluster.
constexpr int kManyUnits = 2000;
constexpr Index kMostSettlingSweeps = 150, kFillingSweeps = 60;
constexpr double kSettlingConcentration = 1e-3;
// The work given to split-merge, relative to the rest of a sweep
constexpr double kSettlingShare = 0.6, kSamplingShare = 0.1;
}  // namespace

Chain::Chain(const std::vector<Settings>& blocks, const Table& table, std::vector<int> group_starts,
             const ChainOptions& options)
    : options_(options),
      table_(table),
      state_(blocks, table_, std::move(group_starts), options.seed),
      allocator_(state_),
      split_merge_(state_) {
  require(options.label_stride > 0 && options.start_clusters > 0, "the chain's options");
  if (!is_sampled(options.concentration)) state_.concentration = options.concentration;
  if (!table.missing) return;
  set_values(table.values);
  for (Index row = 0; row < table.n_rows; ++row) is_incomplete_.push_back(table.is_incomplete(row));
}

int Chain::n_auxiliaries() const { return state_.units.count() > kManyUnits ? 1 : 2; }

void Chain::set_values(const double* values) {
  own_values_.assign(values, values + table_.n_rows * table_.n_columns);
  table_.values = own_values_.data();
}

void Chain::run(Index warmup, Index draws, Index thin, const std::function<void(Index)>& poll) {
  require(thin > 0, "thin");
  Index done = 0;
  struct Unhook {
    WorkMeter& work;
    ~Unhook() { work.poll = nullptr; }
  } unhook{state_.tile.work};
  state_.tile.work.poll = [&] { poll(done); };
  if (!std::exchange(is_started_, true)) {
    if (table_.missing) fill_placeholders();
    if (options_.start_weights.empty()) {
      start_dispersed(state_.concentration > 0 ? options_.start_clusters : 1);
    } else {
      start_from_clusters();
    }
  }
  while (done < warmup + draws * thin) {
    // Alpha starts small, so that the redundant clusters of the start die instead of raising it.
    is_settling_ = done < std::min(warmup / 2, kMostSettlingSweeps);
    sweep(done < warmup);
    if (++done > warmup && (done - warmup) % thin == 0) record();
  }
}

// Rows that share a placeholder would form a cluster and keep it, so one cluster imputes them
// first.
void Chain::fill_placeholders() {
  start_dispersed(1);
  for (int sweep = 0; sweep < kFillingSweeps; ++sweep) update_clusters();
  state_.clusters.clear();
}

// Each unit joins the nearest of a few random ones. Chains differ in their number and choice.
void Chain::start_dispersed(int count) {
  const int n = state_.units.count();
  count = std::min(count, n);
  const auto row_of = [&](int unit) {
    return ConstVectorView(table_.row(state_.units.first_row(unit)), table_.n_columns);
  };
  Vector mean = Vector::Zero(table_.n_columns), weights = mean;
  for (int unit = 0; unit < n; ++unit) mean += row_of(unit) / n;
  for (int unit = 0; unit < n; ++unit) weights += (row_of(unit) - mean).cwiseAbs2() / n;
  weights = (weights.array() + 1e-8).inverse();
  Matrix seeds(table_.n_columns, count);
  for (int k = 0; k < count; ++k) seeds.col(k) = row_of(state_.rng.below(n));
  state_.clusters.assign(count, {Vector(state_.model.size())});
  for (int unit = 0; unit < n; ++unit) {
    double nearest = INFINITY;
    for (int k = 0; k < count; ++k) {
      const double distance = (seeds.col(k) - row_of(unit)).cwiseAbs2().dot(weights);
      if (distance < nearest) state_.labels[unit] = k;
      nearest = std::min(nearest, distance);
    }
    ++state_.clusters[state_.labels[unit]].count;
    if (unit % kTileRows == 0) state_.tile.work.add(count);
  }
  sort_units();
  for (int k = 0; k < count; ++k) {
    Cluster& cluster = state_.clusters[k];
    if (cluster.count == 0) continue;
    state_.model.fit_proposal(state_.members_of(&sorted_units_[cluster_starts_[k]], cluster.count));
    state_.model.draw_proposal(Noise::none(), cluster.theta.data());
  }
}

// Units are dealt out in proportion to the weights, and one pass then puts them where they belong.
void Chain::start_from_clusters() {
  const std::vector<double>& weights = options_.start_weights;
  const Index width = state_.model.size(), n = state_.units.count();
  require(options_.start_parameters.size() == weights.size() * width, "the starting clusters");
  for (size_t k = 0; k < weights.size(); ++k) {
    state_.clusters.push_back(
        {ConstVectorView(options_.start_parameters.data() + k * width, width)});
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (Index unit = 0; unit < n; ++unit) {
    state_.labels[unit] =
        draw_index(state_.rng, state_.n_slots(), total, [&](int k) { return weights[k]; });
    ++state_.clusters[state_.labels[unit]].count;
  }
  draw_auxiliaries();
  allocator_.sweep();
}

void Chain::sweep(bool is_warmup) {
  state_.auxiliaries.clear();
  if (state_.concentration > 0) split_and_merge(is_warmup);
  const Index work_before = state_.tile.work.total();
  update_clusters();
  update_shared();
  draw_auxiliaries();
  if (options_.gibbs) log_likelihood_ = allocator_.sweep();
  if (is_warmup) sweep_work_ = static_cast<double>(state_.tile.work.total() - work_before);
}

void Chain::draw_auxiliaries() {
  for (int i = 0; state_.concentration > 0 && i < n_auxiliaries(); ++i) {
    state_.auxiliaries.push_back(state_.free_slot());
    state_.model.draw_prior(state_.rng, state_.clusters[state_.auxiliaries.back()].theta.data());
  }
}

// The rate follows the measured work only during warm-up: afterwards it is a constant.
void Chain::split_and_merge(bool is_warmup) {
  const double balanced =
      (is_settling_ ? kSettlingShare : kSamplingShare) * sweep_work_ * recent_moves_ / move_work_;
  moves_due_ +=
      is_sampled(options_.split_merge_rate) ? std::min(balanced, 20.0) : options_.split_merge_rate;
  for (; moves_due_ >= 1; moves_due_ -= 1) {
    const Index work_before = state_.tile.work.total();
    split_merge_.attempt();
    if (!is_warmup) continue;
    constexpr double kMemory = 0.97;
    move_work_ = kMemory * move_work_ + static_cast<double>(state_.tile.work.total() - work_before);
    recent_moves_ = kMemory * recent_moves_ + 1;
  }
}

void Chain::sort_units() {
  cluster_starts_.assign(1, 0);
  for (const Cluster& cluster : state_.clusters)
    cluster_starts_.push_back(cluster_starts_.back() + cluster.count);
  renumbered_ = cluster_starts_;
  sorted_units_.resize(state_.units.count());
  int *next = renumbered_.data(), *sorted = sorted_units_.data(), unit = 0;
  for (const int label : state_.labels) sorted[next[label]++] = unit++;
}

// Also packs the occupied slots together.
void Chain::update_clusters() {
  sort_units();
  int kept = 0;
  for (int k = 0; k < state_.n_slots(); ++k) {
    Cluster& cluster = state_.clusters[k];
    if (cluster.count == 0) continue;
    const int* units = &sorted_units_[cluster_starts_[k]];
    Members& members = state_.members_of(units, cluster.count);
    state_.model.update(members, state_.rng, cluster.theta.data());
    if (table_.missing) {
      incomplete_rows_.clear();
      std::copy_if(members.begin(), members.end(), std::back_inserter(incomplete_rows_),
                   [&](int row) { return is_incomplete_[row]; });
      impute(state_, cluster.theta.data(), incomplete_rows_, own_values_.data());
    }
    if (k != kept) {
      for (int i = 0; i < cluster.count; ++i) state_.labels[units[i]] = kept;
      std::swap(cluster, state_.clusters[kept]);
    }
    ++kept;
  }
  state_.clusters.resize(std::min(state_.n_slots(), kept + n_auxiliaries()));
}

void Chain::update_shared() {
  occupied_.clear();
  for (const Cluster& cluster : state_.clusters) {
    if (cluster.count > 0) occupied_.push_back(cluster.theta.data());
  }
  state_.model.update_hyperparameters(occupied_, state_.rng);
  if (!is_sampled(options_.concentration)) return;
  if (is_settling_) {
    state_.concentration = kSettlingConcentration;
    return;
  }
  state_.concentration =
      draw_concentration(state_.rng, static_cast<double>(occupied_.size()), state_.units.count(),
                         options_.concentration_limit, state_.concentration);
}

void Chain::record() {
  const auto append = [&](int slot, double weight) {
    const Vector& theta = state_.clusters[slot].theta;
    draws_.parameters.insert(draws_.parameters.end(), theta.data(), theta.data() + theta.size());
    draws_.weights.push_back(weight);
  };
  if (!std::isfinite(log_likelihood_))
    throw std::domain_error("the sampler's likelihood is not finite");
  if (state_.n_slots() > UINT16_MAX ||
      static_cast<Index>(draws_.parameters.size() * sizeof(double)) > options_.memory_limit) {
    throw std::length_error("the draws would not fit in memory: lower draws= or chains=");
  }
  int count = 0;
  renumbered_.resize(state_.clusters.size());
  for (int k = 0; k < state_.n_slots(); ++k) {
    if (state_.clusters[k].count == 0) continue;
    renumbered_[k] = count++;
    append(k, state_.clusters[k].count);
  }
  for (const int slot : state_.auxiliaries) append(slot, state_.concentration / n_auxiliaries());
  if (static_cast<Index>(draws_.n_clusters.size()) % options_.label_stride == 0) {
    const size_t first = draws_.labels.size();
    draws_.labels.resize(first + state_.labels.size());
    std::transform(state_.labels.begin(), state_.labels.end(), &draws_.labels[first],
                   [&](int slot) { return static_cast<std::uint16_t>(renumbered_[slot]); });
  }
  draws_.n_clusters.push_back(count);
  draws_.n_components.push_back(count + static_cast<int>(state_.auxiliaries.size()));
  draws_.concentration.push_back(state_.concentration);
  draws_.log_likelihood.push_back(log_likelihood_);
  state_.model.append_hyperparameters(draws_.hyperparameters);
}

}  // namespace mdplm
