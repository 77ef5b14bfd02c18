// What a generalized linear model needs to know about its family. `eta` holds the linear
// predictors, offsets included. `phi` is a precision-like parameter, where the family has one.
#pragma once

#include "numeric/lanes.hpp"

namespace mdplm {

struct Outcome {
  const Lane& y;
  const Lane& extra;  // the trials of a binomial, or log y for a gamma
};

class Family {
 public:
  virtual ~Family() = default;

  virtual bool has_precision() const { return false; }
  virtual int n_means() const { return 1; }

  // Terms that depend only on the outcome may be left out.
  virtual Lane log_likelihood(const Lane* eta, Outcome outcome, double phi) const = 0;
  // The derivative in predictor `which`, and a positive curvature such as Fisher's information
  virtual void differentiate(const Lane* eta, int which, Outcome outcome, double phi, Lane& slope,
                             Lane& curvature) const = 0;
  // Replaces the predictors by the means.
  virtual void to_means(Lane* values, double phi) const = 0;
};

}  // namespace mdplm
