#include "predict/predictor.hpp"

#include <numeric>

namespace mdplm {

Predictor::Predictor(const std::vector<Settings>& blocks, const Table& table, Posterior posterior,
                     KnownGroups groups)
    : table_(table),
      model_(blocks, table_),
      posterior_(std::move(posterior)),
      groups_(groups),
      tile_(table_) {
  const std::vector<Index>& starts = posterior_.draw_starts;
  require(posterior_.width == model_.size(), "the width of the parameters");
  require(starts.size() > 1 && starts[0] == 0 && starts.back() == posterior_.n_components,
          "the number of components");
  Index largest = 0;
  for (Index draw = 0; draw < posterior_.n_draws(); ++draw) {
    require(starts[draw] < starts[draw + 1], "an empty draw");
    largest = std::max(largest, starts[draw + 1] - starts[draw]);
  }
  for (Index row = 0; groups_.of_row && row < table.n_rows; ++row)
    require(groups_.of_row[row] < groups_.count, "a group");
  for (Index c = 0; c < posterior_.n_components; ++c)
    log_weights_.push_back(std::log(posterior_.weights[c]));
  slots_ = model_.response() ? std::max(n_predictors(), n_means()) : 0;
  shares_.resize(2 * largest);
  predictors_.resize(2 * largest * slots_);
}

const Response& Predictor::response() const {
  require(model_.response(), "no response");
  return *model_.response();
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
  const Rng common(static_cast<std::uint64_t>(stream));
  for (int i = 0; i < tile_.size(); ++i) {
    Rng rng = common;
    log_density[i] = model_.fill(theta, {tile_, i, direction}, rng);
  }
}

Lane Predictor::weigh(Index draw, bool with_predictors, bool given_response) {
  n_terms_ = (posterior_.draw_starts[draw + 1] - posterior_.draw_starts[draw]) * copies_;
  for (Index term = 0; term < n_terms_; ++term) {
    const Index component = component_of(draw, term);
    const double* theta = posterior_.theta(component);
    Lane& score = shares_[term];
    if (copies_ == 2) {
      fill_gaps(theta, component, term % 2 ? -1 : 1, score);
      score = (log_weights_[component] - kLogTwo) - score;
    } else {
      score.setConstant(log_weights_[component]);
    }
    model_.score_covariates(theta, tile_, score);
    if (given_response) model_.score_response(theta, tile_, score);
    if (with_predictors)
      response().predict(theta + model_.response_place(), tile_, &predictors_[term * slots_]);
  }
  for (int i = 0; groups_.of_row && i < tile_.size(); ++i) {
    const std::int64_t group = groups_.of_row[tile_.row(i)];
    if (group < 0) continue;
    const Index label = groups_.labels[draw * groups_.count + group];
    for (Index term = 0; term < n_terms_; ++term)
      shares_[term][i] = term / copies_ == label ? 0 : kImpossible;
  }
  return normalize(shares_.data(), n_terms_);
}

std::vector<double> Predictor::means(bool by_draw) {
  const Index n_draws = posterior_.n_draws(), kept = by_draw ? n_draws : 1, width = n_means();
  std::vector<double> result(table_.n_rows * kept * width);
  Lanes sums(width, Lane::Zero());
  for_each_tile([&] {
    for (Index draw = 0; draw < n_draws; ++draw) {
      weigh(draw, true, false);
      for (Index term = 0; term < n_terms_; ++term) {
        Lane* values = &predictors_[term * slots_];
        response().to_means(posterior_.theta(component_of(draw, term)) + model_.response_place(),
                            values);
        for (Index m = 0; m < width; ++m) sums[m] += shares_[term] * values[m];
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
  constexpr double kNegligible = 1e-7;
  const Index width = n_predictors();
  std::vector<SparseMixture> rows(table_.n_rows);
  for_each_tile([&] {
    for (Index draw = 0; draw < posterior_.n_draws(); ++draw) {
      weigh(draw, width > 0, given_response);
      for (Index term = 0; term < n_terms_; ++term) {
        if (shares_[term].maxCoeff() < kNegligible) continue;
        for (int i = 0; i < tile_.size(); ++i) {
          if (shares_[term][i] < kNegligible) continue;
          SparseMixture& row = rows[tile_.row(i)];
          row.components.push_back(component_of(draw, term));
          row.weights.push_back(shares_[term][i]);
          for (Index c = 0; c < width; ++c)
            row.predictors.push_back(predictors_[term * slots_ + c][i]);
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
  }
  return result;
}

std::vector<double> Predictor::log_density(bool by_draw) {
  const Index n_draws = posterior_.n_draws(), kept = by_draw ? n_draws : 1;
  std::vector<double> result(table_.n_rows * kept);
  Lanes densities(n_draws);
  for_each_tile([&] {
    for (Index draw = 0; draw < n_draws; ++draw) {
      const double* weights = posterior_.weights;
      const double total = std::accumulate(weights + posterior_.draw_starts[draw],
                                           weights + posterior_.draw_starts[draw + 1], 0.0);
      densities[draw] = weigh(draw, false, false) - std::log(total);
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
  require(table_.missing, "nothing to simulate");
  std::vector<double> result(table_.n_rows * table_.n_columns);
  Rng rng(seed);
  for_each_tile([&] {
    for (int i = 0; i < tile_.size(); ++i) {
      const Index row = tile_.row(i);
      require(components[row] >= 0 && components[row] < posterior_.n_components, "a component");
      model_.fill(posterior_.theta(components[row]), {tile_, i, 1}, rng);
      for (Index j = 0; j < table_.n_columns; ++j) result[row * table_.n_columns + j] = tile_[j][i];
    }
  });
  return result;
}

// Centre j joins draw j mod n_draws as one more row, with the spread of that draw's last component,
// which came from the base measure (Lee's 3.5.16 and 3.5.17).
std::vector<double> Predictor::centred_smoother(const Table& centres, const double* residuals) {
  require(centres.n_columns == table_.n_columns && centres.n_rows > 0, "the centres");
  const Index n_draws = std::min(posterior_.n_draws(), centres.n_rows);
  Matrix centred(model_.size(), centres.n_rows);
  for (Index j = 0; j < centres.n_rows; ++j) {
    centred.col(j) = ConstVectorView(posterior_.theta(posterior_.draw_starts[j % n_draws + 1] - 1),
                                     model_.size());
    model_.centre(centres.row(j), centred.col(j).data());
  }
  std::vector<double> result(table_.n_rows);
  for_each_tile([&] {
    Lane total = Lane::Zero(), score;
    for (Index draw = 0; draw < n_draws; ++draw) {
      const Lane plain = weigh(draw, false, false);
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
