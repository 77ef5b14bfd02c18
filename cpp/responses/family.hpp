// What a generalized linear model needs to know about its family. `eta` holds the linear
// predictors, offsets included. `phi` holds the family's positive shape parameters, such as a
// precision.
#pragma once

#include <stdexcept>

#include "numeric/lanes.hpp"
#include "numeric/tails.hpp"

namespace mdplm {

struct Outcome {
  const Lane& y;
  const Lane& extra;      // the trials of a binomial, or the link of y for a continuous family
  const Lane& censoring;  // 1 where the response is at least y, -1 where at most; see censored.hpp
  int size;
};

// The event that one row's response is at least y, or at most y
struct Tail {
  double eta, y, extra;
  bool is_upper;
};

// For a family whose tails must be summed one at a time. Exact rows get zero.
template <class Function>
Lane each_tail(const Lane* eta, Outcome outcome, const Function& log_probability) {
  Lane result = Lane::Zero();
  for (int i = 0; i < outcome.size; ++i) {
    if (const double side = outcome.censoring[i]; side != 0)
      result[i] = log_probability(Tail{(*eta)[i], outcome.y[i], outcome.extra[i], side > 0});
  }
  return result;
}

using Shapes = const double*;

class Family {
 public:
  virtual ~Family() = default;

  virtual int n_shapes() const { return 0; }
  // Whether the log likelihood is quadratic in eta, so that one Newton step reaches its mode
  virtual bool is_quadratic() const { return false; }
  virtual int n_means() const { return 1; }
  // Where a search for the mode starts the logarithm of each shape, beyond its prior mean
  virtual double shape_start() const { return 0; }
  // Whether a predictor is held within bounds in prediction, as an unbounded mean must be
  virtual bool needs_bounds(int) const { return true; }

  // Terms that depend only on the outcome may be left out.
  virtual Lane log_likelihood(const Lane* eta, Outcome outcome, Shapes phi) const = 0;
  // The same, where it is needed only for the rows whose response is zero
  virtual Lane log_likelihood_of_zeros(const Lane* eta, Outcome outcome, Shapes phi) const {
    return log_likelihood(eta, outcome, phi);
  }
  // The derivative in predictor `which`, and a positive curvature such as Fisher's information
  virtual void differentiate(const Lane* eta, int which, Outcome outcome, Shapes phi, Lane& slope,
                             Lane& curvature) const = 0;
  // The log probability of each censored row's tail. The other rows' values are not used.
  virtual Lane log_tail(const Lane*, Outcome, Shapes) const {
    throw std::invalid_argument("only an ordered response can be censored");
  }
  // Replaces the predictors by the means.
  virtual void to_means(Lane* values, Shapes phi) const = 0;
};

}  // namespace mdplm
