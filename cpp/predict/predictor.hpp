// Prediction from stored draws. In each draw, a row gives cell c the weight w_c f(x | c), where
// draws from the base measure stand for a new cell, and the cells pass their weights on to the
// populations. In a joint mixture each cell is its own. A row of a known group takes that group's
// population and its random effects; a new group's effects are integrated out. Missing covariates
// are integrated out of the weights exactly, and out of the response by an antithetic pair of draws
// for each cell.
#pragma once

#include <optional>

#include "effects/factor.hpp"
#include "model/model.hpp"

namespace mdplm {

// The clusters or cells of all draws
struct Components {
  const double* parameters = nullptr;
  const double* weights = nullptr;
  Index count = 0, width = 0;
  std::vector<Index> draw_starts;  // ends with `count`

  Index n_draws() const { return static_cast<Index>(draw_starts.size()) - 1; }
  Index size(Index draw) const { return draw_starts[draw + 1] - draw_starts[draw]; }
  const double* theta(Index component) const { return parameters + component * width; }
};

template <class T>
struct Span {
  const T* data = nullptr;
  Index size = 0;
};

// As in the chain's Draws
struct Posterior {
  Components clusters, cells;  // no cells in a joint mixture
  Span<double> shares;
  Span<double> margins;  // by cluster: how far it may pass the bounds on a linear predictor
  Span<float> effects;
  Span<double> effect_covariances;
};

struct KnownGroups {
  const std::int64_t* of_row = nullptr;   // negative for a new group
  const std::uint16_t* labels = nullptr;  // by draw
  Index count = 0;
};

// Each row's components with a weight that matters, as a compressed sparse row matrix. Under random
// effects, `variances` holds what those of new groups add to each linear predictor.
struct SparseMixture {
  std::vector<std::int64_t> row_starts{0}, components;
  std::vector<double> weights, predictors, variances;
};

class Predictor {
 public:
  Predictor(const std::vector<Settings>& blocks, const Table& table, Posterior posterior,
            KnownGroups groups);

  Index n_means() const { return response().n_means(); }
  Index n_predictors() const { return response_ ? response_->n_predictors() : 0; }

  // rows x means, or rows x draws x means
  std::vector<double> means(bool by_draw);
  // Weights sum to one in each row. With `given_response`, they also account for the row's y.
  SparseMixture mixture(bool given_response);
  // log p(y | x), less any terms in the response alone: rows x draws, or summed over the rows. One
  // that `is_rough` may use single precision, as the sampler does.
  std::vector<double> log_likelihoods(bool is_rough, bool by_row);
  // The predictive log density of the covariates, rows x draws or averaged over draws
  std::vector<double> log_density(bool by_draw);
  // The table, with the missing cells of each row drawn from the given component
  std::vector<double> simulate(const std::int64_t* components, std::uint64_t seed);
  // Lee's overfit direction at a noise rate of one: the mean, over clusters centred on training
  // rows, of the centred cluster's weight times its row's residual.
  std::vector<double> centred_smoother(const Table& centres, const double* residuals);

 private:
  void read_populations(const std::vector<Settings>& blocks);
  const Response& response() const;
  bool has_populations() const { return posterior_.cells.parameters; }
  const Components& cells() const { return has_populations() ? posterior_.cells : clusters(); }
  const Components& clusters() const { return posterior_.clusters; }
  const double* response_theta(Index term) const {
    return clusters().theta(terms_[term]) + response_place_;
  }
  Index n_terms() const { return static_cast<Index>(terms_.size()); }

  template <class Visitor>
  void for_each_tile(const Visitor& visit);
  // Sets terms_ and shares_, and predictors_ if asked. Returns the log of the sum of the cells'
  // weights.
  Lane weigh(Index draw, bool with_predictors);
  Lane weigh_through_cells(Index draw, bool with_predictors);
  // Adds a term for a cluster, at the tile's covariates as they now are.
  Lane& add_term(Index cluster, bool with_predictors);
  // A cell's log weight, after filling the tile's gaps from it
  Lane score_cell(Index cell, Index copy);
  // Fills the tile's gaps from one component, and sets each row's log density of that filling.
  void fill_gaps(const double* theta, Index stream, double direction, Lane& log_density);
  // Gives every term but those of a known group's cluster this share.
  void keep_known_clusters(Index draw, double excluded);
  void add_effects(Index draw);
  // Calls visit(weight, predictors) at the nodes of an integral over new groups' effects.
  template <class Visitor>
  void integrate_effects(Index term, const Visitor& visit);
  // Weighs the terms by the response too, and returns its log likelihood.
  Lane condition_on_response();
  // That likelihood for complete rows of no group, if single precision serves
  std::optional<Lane> rough_log_likelihood(Index draw);

  Table table_;
  Posterior posterior_;
  Model model_;  // of the cells
  std::unique_ptr<Model> population_model_;
  const Response* response_;
  Index response_place_;
  std::vector<Factor> factors_;
  KnownGroups groups_;
  WorkMeter work_;
  Tile tile_;
  std::vector<double> log_weights_;
  std::vector<Index> share_starts_;
  Index copies_ = 1;  // terms for each cell: two in a tile with gaps
  Index slots_ = 0;
  std::vector<Index> terms_;  // the cluster of each
  Lanes shares_, predictors_, cell_shares_, shifts_, variances_, shifted_;
  std::vector<SingleLane> likelihoods_;
  bool has_new_effects_ = false;
};

}  // namespace mdplm
