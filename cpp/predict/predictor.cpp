#include "predict/predictor.hpp"

#include <numeric>

namespace mdplm {

namespace {

constexpr double kNegligible = 1e-7;

void check(const Components& components, Index width) {
  const std::vector<Index>& starts = components.draw_starts;
  require(components.width == width, "the width of the parameters");
  require(starts.size() > 1 && starts[0] == 0 && starts.back() == components.count,
          "the number of components");
  for (Index draw = 0; draw < components.n_draws(); ++draw)
    require(starts[draw] < starts[draw + 1], "an empty draw");
}

}  // namespace

Predictor::Predictor(const std::vector<Settings>& blocks, const Table& table, Posterior posterior,
                     KnownGroups groups)
    : table_(table),
      posterior_(std::move(posterior)),
      model_({blocks.begin(), blocks.end() - (has_populations() && !blocks.empty())}, table_),
      response_(model_.response()),
      response_place_(model_.response_place()),
      groups_(groups),
      tile_(table_, work_) {
  check(cells(), model_.size());
  require(posterior_.margins.size == clusters().count, "the margins");
  for (Index row = 0; groups_.of_row && row < table.n_rows; ++row)
    require(groups_.of_row[row] < groups_.count, "a group");
  for (Index c = 0; c < cells().count; ++c) log_weights_.push_back(std::log(cells().weights[c]));
  if (has_populations()) read_populations(blocks);
  slots_ = response_ ? std::max(n_predictors(), n_means()) : 0;
  shifts_.resize(slots_);
  variances_ = shifted_ = shifts_;
}

void Predictor::read_populations(const std::vector<Settings>& blocks) {
  require(!blocks.empty() && !response_, "the blocks");
  Settings settings = blocks.back();
  population_model_ = std::make_unique<Model>(std::vector{settings}, table_);
  response_ = population_model_->response();
  check(clusters(), population_model_->size());
  const Index n_draws = clusters().n_draws();
  require(response_ && cells().n_draws() == n_draws, "the populations");
  share_starts_.assign(1, 0);
  for (Index draw = 0; draw < n_draws; ++draw)
    share_starts_.push_back(share_starts_.back() + cells().size(draw) * clusters().size(draw));
  require(share_starts_.back() == posterior_.shares.size, "the cells' shares");

  settings.n_columns = table_.n_columns;
  factors_ = read_factors(settings);
  Index n_effects = 0, n_covariances = 0;
  for (const Factor& factor : factors_) {
    factor.check(table_, -1);
    n_effects += Index{factor.size} * factor.n_levels;
    n_covariances += factor.size * factor.size;
  }
  require(posterior_.effects.size == n_draws * n_effects &&
              posterior_.effect_covariances.size == n_draws * n_covariances,
          "the random effects");
}

const Response& Predictor::response() const {
  require(response_, "no response");
  return *response_;
}

// Complete and incomplete rows go in separate tiles, so no row's result depends on its neighbours.
template <class Visitor>
void Predictor::for_each_tile(const Visitor& visit) {
  for (copies_ = 1; copies_ <= 2; ++copies_) {
    std::vector<int> rows;
    for (int row = 0; row < table_.n_rows; ++row) {
      if (table_.is_incomplete(row) == (copies_ == 2)) rows.push_back(row);
    }
    tile_.for_each(rows.data(), static_cast<Index>(rows.size()), [&](Index) { visit(); });
  }
}

void Predictor::fill_gaps(const double* theta, Index stream, double direction, Lane& log_density) {
  log_density.setZero();
  if (copies_ == 1) return;
  // A new cell's covariance has no mean, and a trend that followed its draws would have no
  // variance.
  constexpr double kFilledReach = 12;
  const Rng common(static_cast<std::uint64_t>(stream));
  for (int i = 0; i < tile_.size(); ++i) {
    Rng rng = common;
    log_density[i] = model_.fill(theta, {tile_, i, direction, kFilledReach}, rng);
  }
}

Lane Predictor::score_cell(Index cell, Index copy) {
  Lane score = Lane::Constant(log_weights_[cell]);
  if (copies_ == 2) {
    fill_gaps(cells().theta(cell), cell, copy ? -1 : 1, score);
    score = (log_weights_[cell] - kLogTwo) - score;
  }
  model_.score_covariates(cells().theta(cell), tile_, score);
  return score;
}

Lane& Predictor::add_term(Index cluster, bool with_predictors) {
  const Index term = n_terms();
  terms_.push_back(cluster);
  if (shares_.size() < terms_.size()) {
    shares_.resize(2 * terms_.size());
    predictors_.resize(shares_.size() * slots_);
  }
  if (with_predictors) {
    Lane* predictors = &predictors_[term * slots_];
    response().predict(response_theta(term), tile_, posterior_.margins.data[cluster], predictors);
    for (Index c = 0; !factors_.empty() && c < n_predictors(); ++c) predictors[c] += shifts_[c];
  }
  return shares_[term];
}

void Predictor::add_effects(Index draw) {
  const Index n_draws = clusters().n_draws();
  const float* effects = posterior_.effects.data + draw * (posterior_.effects.size / n_draws);
  const double* covariance =
      posterior_.effect_covariances.data + draw * (posterior_.effect_covariances.size / n_draws);
  for (Index c = 0; c < slots_; ++c) shifts_[c] = variances_[c] = Lane::Zero();
  has_new_effects_ = false;
  for (const Factor& factor : factors_) {
    factor.add_to(shifts_.data(), tile_, effects);
    const Lane is_new = -tile_[factor.level_column].min(0.0);
    const int q = factor.size;
    for (int k = 0; k < q && is_new.maxCoeff() > 0; ++k) {
      has_new_effects_ = true;
      for (int l = 0; l < q; ++l) {
        variances_[factor.predictors[k]] +=
            covariance[k * q + l] * is_new * tile_[factor.columns[k]] * tile_[factor.columns[l]];
      }
    }
    effects += Index{q} * factor.n_levels;
    covariance += q * q;
  }
}

void Predictor::keep_known_clusters(Index draw, double excluded) {
  for (int i = 0; groups_.of_row && i < tile_.size(); ++i) {
    const std::int64_t group = groups_.of_row[tile_.row(i)];
    if (group < 0) continue;
    const Index own = clusters().draw_starts[draw] + groups_.labels[draw * groups_.count + group];
    for (Index term = 0; term < n_terms(); ++term) {
      if (terms_[term] != own) shares_[term][i] = excluded;
    }
  }
}

Lane Predictor::weigh(Index draw, bool with_predictors) {
  terms_.clear();
  if (!factors_.empty()) add_effects(draw);
  if (has_populations() && copies_ == 1) return weigh_through_cells(draw, with_predictors);
  const Index first = cells().draw_starts[draw], count = clusters().size(draw);
  for (Index c = 0; c < cells().size(draw); ++c) {
    for (Index copy = 0; copy < copies_; ++copy) {
      const Lane score = score_cell(first + c, copy);
      if (!has_populations()) add_term(first + c, with_predictors) = score;
      for (Index j = 0; has_populations() && j < count; ++j) {
        // Each cell fills the gaps in its own way, so each pair with a population is a term.
        const double share = posterior_.shares.data[share_starts_[draw] + c * count + j];
        if (share > kNegligible || groups_.of_row)
          add_term(clusters().draw_starts[draw] + j, with_predictors) = score + std::log(share);
      }
    }
  }
  require(!terms_.empty(), "the cells' shares");
  keep_known_clusters(draw, kImpossible);
  return normalize(shares_.data(), n_terms());
}

Lane Predictor::weigh_through_cells(Index draw, bool with_predictors) {
  const Index count = clusters().size(draw), n_cells = cells().size(draw);
  for (Index j = 0; j < count; ++j)
    add_term(clusters().draw_starts[draw] + j, with_predictors).setConstant(count == 1);
  if (count == 1) return Lane::Zero();
  cell_shares_.resize(n_cells);
  for (Index c = 0; c < n_cells; ++c)
    cell_shares_[c] = score_cell(cells().draw_starts[draw] + c, 0);
  const Lane log_total = normalize(cell_shares_.data(), n_cells);
  const double* share = posterior_.shares.data + share_starts_[draw];
  for (Index c = 0; c < n_cells; ++c) {
    cell_shares_[c] = cell_shares_[c].max(1e-150);  // products would be subnormal
    for (Index j = 0; j < count; ++j) shares_[j] += *share++ * cell_shares_[c];
  }
  if (!groups_.of_row) return log_total;
  keep_known_clusters(draw, 0);
  const Lane total = std::accumulate(&shares_[1], &shares_[0] + count, shares_[0],
                                     [](const Lane& a, const Lane& b) -> Lane { return a + b; });
  for (Index j = 0; j < count; ++j) shares_[j] /= total;
  return log_total;
}

// The trapezoid rule, whose error falls exponentially for a smooth integrand. With several
// predictors, antithetic draws.
template <class Visitor>
void Predictor::integrate_effects(Index term, const Visitor& visit) {
  constexpr int kHalf = 10;
  constexpr double kStep = 0.6;
  const Lane* predictors = &predictors_[term * slots_];
  if (!has_new_effects_) {
    std::copy_n(predictors, n_predictors(), shifted_.data());
    return visit(1.0, shifted_.data());
  }
  const bool is_one = std::all_of(factors_.begin(), factors_.end(), [](const Factor& factor) {
    return factor.predictors.back() == 0;
  });
  for (int node = -kHalf; node <= kHalf; ++node) {
    if (!is_one && node == 0) continue;
    Rng rng(static_cast<std::uint64_t>(terms_[term] * kHalf + std::abs(node)));
    for (Index c = 0; c < n_predictors(); ++c) {
      const double z = is_one ? node * kStep : rng.normal() * (node > 0 ? 1 : -1);
      shifted_[c] = predictors[c] + z * variances_[c].max(0.0).sqrt();
    }
    visit(is_one ? kStep * std::exp(log_normal_density(node * kStep, 0, 1)) : 0.5 / kHalf,
          shifted_.data());
  }
}

Lane Predictor::condition_on_response() {
  for (Index term = 0; term < n_terms(); ++term) {
    cell_shares_.clear();
    integrate_effects(term, [&](double weight, const Lane* predictors) {
      cell_shares_.push_back(response().log_likelihood(response_theta(term), tile_, predictors) +
                             std::log(weight));
    });
    const Lane score =
        cell_shares_.size() == 1
            ? cell_shares_[0]
            : normalize(cell_shares_.data(), static_cast<Index>(cell_shares_.size()));
    if (n_terms() == 1) return score;
    shares_[term] = (shares_[term] > 0).select(log_lane(shares_[term]) + score, kImpossible);
  }
  return normalize(shares_.data(), n_terms());
}

std::vector<double> Predictor::means(bool by_draw) {
  const Index n_draws = clusters().n_draws(), kept = by_draw ? n_draws : 1, width = n_means();
  std::vector<double> result(table_.n_rows * kept * width);
  Lanes sums(width, Lane::Zero());
  for_each_tile([&] {
    for (Index draw = 0; draw < n_draws; ++draw) {
      weigh(draw, true);
      for (Index term = 0; term < n_terms(); ++term) {
        integrate_effects(term, [&](double weight, Lane* values) {
          response().to_means(response_theta(term), values);
          for (Index m = 0; m < width; ++m) sums[m] += weight * shares_[term] * values[m];
        });
      }
      if (!by_draw && draw + 1 < n_draws) continue;
      for (Index m = 0; m < width; ++m) {
        if (!by_draw) sums[m] /= static_cast<double>(n_draws);
        for (int i = 0; i < tile_.size(); ++i)
          result[(tile_.row(i) * kept + draw % kept) * width + m] = sums[m][i];
        sums[m].setZero();
      }
    }
  });
  return result;
}

SparseMixture Predictor::mixture(bool given_response) {
  const Index width = n_predictors();
  std::vector<SparseMixture> rows(table_.n_rows);
  for_each_tile([&] {
    for (Index draw = 0; draw < clusters().n_draws(); ++draw) {
      weigh(draw, width > 0);
      if (given_response && response_) condition_on_response();
      for (Index term = 0; term < n_terms(); ++term) {
        if (shares_[term].maxCoeff() < kNegligible) continue;
        for (int i = 0; i < tile_.size(); ++i) {
          if (shares_[term][i] < kNegligible) continue;
          SparseMixture& row = rows[tile_.row(i)];
          row.components.push_back(terms_[term]);
          row.weights.push_back(shares_[term][i]);
          for (Index c = 0; c < width; ++c) {
            row.predictors.push_back(predictors_[term * slots_ + c][i]);
            if (!factors_.empty()) row.variances.push_back(variances_[c][i]);
          }
        }
      }
    }
  });
  SparseMixture result;
  for (const SparseMixture& row : rows) {
    result.row_starts.push_back(result.row_starts.back() +
                                static_cast<std::int64_t>(row.weights.size()));
  }
  result.components.reserve(result.row_starts.back());
  result.weights.reserve(result.row_starts.back());
  result.predictors.reserve(result.row_starts.back() * width);
  for (const SparseMixture& row : rows) {
    const double total = std::accumulate(row.weights.begin(), row.weights.end(), 0.0);
    for (const double weight : row.weights) result.weights.push_back(weight / total);
    result.components.insert(result.components.end(), row.components.begin(), row.components.end());
    result.predictors.insert(result.predictors.end(), row.predictors.begin(), row.predictors.end());
    result.variances.insert(result.variances.end(), row.variances.begin(), row.variances.end());
  }
  return result;
}

std::optional<Lane> Predictor::rough_log_likelihood(Index draw) {
  const Index first = clusters().draw_starts[draw], count = clusters().size(draw),
              n_cells = cells().size(draw);
  if (static_cast<Index>(shares_.size()) < count) {
    shares_.resize(count);
    predictors_.resize(count * slots_);
  }
  if (static_cast<Index>(cell_shares_.size()) < n_cells) cell_shares_.resize(n_cells);
  likelihoods_.resize(shares_.size());
  Lane peak = Lane::Constant(kImpossible), cell_peak = peak;
  for (Index j = 0; j < count; ++j) {
    const double* theta = clusters().theta(first + j) + response_place_;
    response().predict(theta, tile_, posterior_.margins.data[first + j], shifted_.data());
    peak = peak.max(shares_[j] = response().log_likelihood(theta, tile_, shifted_.data()));
  }
  if (count == 1) return peak;
  for (Index j = 0; j < count; ++j) relative_exp(shares_[j], peak, likelihoods_[j]);
  tile_.allows_single = true;
  for (Index c = 0; c < n_cells; ++c) {
    cell_shares_[c].setConstant(log_weights_[cells().draw_starts[draw] + c]);
    model_.score_covariates(cells().theta(cells().draw_starts[draw] + c), tile_, cell_shares_[c]);
    cell_peak = cell_peak.max(cell_shares_[c]);
  }
  tile_.allows_single = false;
  // The scale keeps products clear of slow subnormal numbers.
  constexpr float kScale = 1e18f, kLeastShare = 1e-19f, kLeastRatio = 1e-12f;
  SingleLane joint = SingleLane::Zero(), marginal = joint, weight, mixed;
  for (Index c = 0; c < n_cells; ++c) {
    relative_exp(cell_shares_[c], cell_peak, weight);
    marginal += weight;
    if (has_populations()) {
      const double* shares = posterior_.shares.data + share_starts_[draw] + c * count;
      mixed.setConstant(kScale * kLeastShare);
      for (Index j = 0; j < count; ++j) {
        if (shares[j] > kLeastShare)
          mixed += static_cast<float>(kScale * shares[j]) * likelihoods_[j];
      }
    } else {
      mixed = kScale * likelihoods_[c];
    }
    joint += weight * mixed;
  }
  joint /= kScale * marginal;
  if (!(joint.minCoeff() > kLeastRatio)) return {};
  return Lane(peak + log_lane(joint.cast<double>()));
}

std::vector<double> Predictor::log_likelihoods(bool is_rough, bool by_row) {
  const Index n_draws = clusters().n_draws();
  std::vector<double> result(n_draws * (by_row ? table_.n_rows : 1));
  for_each_tile([&] {
    const bool is_plain = is_rough && copies_ == 1 && !groups_.of_row && factors_.empty();
    for (Index draw = 0; draw < n_draws; ++draw) {
      std::optional<Lane> logs = is_plain ? rough_log_likelihood(draw) : std::nullopt;
      if (!logs) {
        weigh(draw, true);
        logs = condition_on_response();
      }
      if (!by_row) result[draw] += logs->head(tile_.size()).sum();
      for (int i = 0; by_row && i < tile_.size(); ++i)
        result[tile_.row(i) * n_draws + draw] = (*logs)[i];
    }
  });
  return result;
}

std::vector<double> Predictor::log_density(bool by_draw) {
  require(!has_populations(), "a joint mixture");
  const Index n_draws = clusters().n_draws(), kept = by_draw ? n_draws : 1;
  std::vector<double> result(table_.n_rows * kept);
  Lanes densities(n_draws);
  for_each_tile([&] {
    for (Index draw = 0; draw < n_draws; ++draw) {
      const double* weights = clusters().weights;
      const double total = std::accumulate(weights + clusters().draw_starts[draw],
                                           weights + clusters().draw_starts[draw + 1], 0.0);
      densities[draw] = weigh(draw, false) - std::log(total);
    }
    if (!by_draw)
      densities[0] = normalize(densities.data(), n_draws) - std::log(static_cast<double>(n_draws));
    for (int i = 0; i < tile_.size(); ++i) {
      for (Index draw = 0; draw < kept; ++draw)
        result[tile_.row(i) * kept + draw] = densities[draw][i];
    }
  });
  return result;
}

std::vector<double> Predictor::simulate(const std::int64_t* components, std::uint64_t seed) {
  require(table_.missing && !has_populations(), "nothing to simulate");
  std::vector<double> result(table_.n_rows * table_.n_columns);
  Rng rng(seed);
  for_each_tile([&] {
    for (int i = 0; i < tile_.size(); ++i) {
      const Index row = tile_.row(i);
      require(components[row] >= 0 && components[row] < clusters().count, "a component");
      model_.fill(clusters().theta(components[row]), {tile_, i, 1}, rng);
      for (Index j = 0; j < table_.n_columns; ++j) result[row * table_.n_columns + j] = tile_[j][i];
    }
  });
  return result;
}

// Centre j joins draw j mod n_draws as one more row, with the spread of that draw's last component,
// which came from the base measure (Lee's 3.5.16 and 3.5.17).
std::vector<double> Predictor::centred_smoother(const Table& centres, const double* residuals) {
  require(centres.n_columns == table_.n_columns && centres.n_rows > 0 && !has_populations(),
          "the centres");
  const Index n_draws = std::min(clusters().n_draws(), centres.n_rows);
  Matrix centred(model_.size(), centres.n_rows);
  for (Index j = 0; j < centres.n_rows; ++j) {
    centred.col(j) = ConstVectorView(clusters().theta(clusters().draw_starts[j % n_draws + 1] - 1),
                                     model_.size());
    model_.centre(centres.row(j), centred.col(j).data());
  }
  std::vector<double> result(table_.n_rows);
  for_each_tile([&] {
    Lane total = Lane::Zero(), score;
    for (Index draw = 0; draw < n_draws; ++draw) {
      const Lane plain = weigh(draw, false);
      for (Index j = draw; j < centres.n_rows; j += n_draws) {
        fill_gaps(centred.col(j).data(), j, 1, score);
        score = -score - plain;
        model_.score_covariates(centred.col(j).data(), tile_, score);
        total += residuals[j] * logistic_lane(score);
      }
    }
    for (int i = 0; i < tile_.size(); ++i)
      result[tile_.row(i)] = total[i] / static_cast<double>(centres.n_rows);
  });
  return result;
}

}  // namespace mdplm
