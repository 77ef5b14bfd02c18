// Prediction from stored draws. In each draw, a row gives component k the weight n_k f(x | k),
// where draws from the base measure stand for a new cluster. A row of a known group takes that
// group's cluster. Missing covariates are integrated out of the weights exactly, and out of the
// response by an antithetic pair of draws for each component.
#pragma once

#include "model/model.hpp"

namespace mdplm {

struct Posterior {
  const double* parameters;  // by component
  const double* weights;
  Index n_components, width;
  std::vector<Index> draw_starts;  // ends with n_components

  Index n_draws() const { return static_cast<Index>(draw_starts.size()) - 1; }
  const double* theta(Index component) const { return parameters + component * width; }
};

struct KnownGroups {
  const std::int64_t* of_row = nullptr;   // negative for a new group
  const std::uint16_t* labels = nullptr;  // by draw
  Index count = 0;
};

// Each row's components with a weight that matters, as a compressed sparse row matrix
struct SparseMixture {
  std::vector<std::int64_t> row_starts{0}, components;
  std::vector<double> weights, predictors;
};

class Predictor {
 public:
  Predictor(const std::vector<Settings>& blocks, const Table& table, Posterior posterior,
            KnownGroups groups);

  Index n_means() const { return response().n_means(); }
  Index n_predictors() const { return model_.response() ? response().n_predictors() : 0; }

  // rows x means, or rows x draws x means
  std::vector<double> means(bool by_draw);
  // Weights sum to one in each row. With `given_response`, they also account for the row's y.
  SparseMixture mixture(bool given_response);
  // The predictive log density of the covariates, rows x draws or averaged over draws
  std::vector<double> log_density(bool by_draw);
  // The table, with the missing cells of each row drawn from the given component
  std::vector<double> simulate(const std::int64_t* components, std::uint64_t seed);

  // Lee's overfit direction at a noise rate of one: the mean, over clusters centred on training
  // rows, of the centred cluster's weight times its row's residual.
  std::vector<double> centred_smoother(const Table& centres, const double* residuals);

 private:
  const Response& response() const;

  template <class Visitor>
  void for_each_tile(const Visitor& visit);
  // Sets shares_, and predictors_ if asked. Returns the log of the sum of the weights.
  Lane weigh(Index draw, bool with_predictors, bool given_response);
  // Fills the tile's gaps from one component, and sets each row's log density of that filling.
  void fill_gaps(const double* theta, Index stream, double direction, Lane& log_density);
  Index component_of(Index draw, Index term) const {
    return posterior_.draw_starts[draw] + term / copies_;
  }

  Table table_;
  Model model_;
  Posterior posterior_;
  KnownGroups groups_;
  Tile tile_;
  std::vector<double> log_weights_;
  Index copies_ = 1;  // terms for each component: two in a tile with gaps
  Index n_terms_ = 0, slots_ = 0;
  Lanes shares_, predictors_;
};

}  // namespace mdplm
