// A positive parameter of each cluster, such as a precision:
//   tau_k ~ Gamma(a / 2, rate a theta / 2),  theta ~ Gamma(1 / 2, rate 1 / (2 scale)),
// with the degrees a as in degrees.hpp. A typical tau_k is 1 / theta.
#pragma once

#include "model/block.hpp"
#include "priors/degrees.hpp"

namespace mdplm {

class GammaHierarchy {
 public:
  GammaHierarchy(const Settings& settings, const std::string& name)
      : degrees_prior_(settings, name, 1),
        fixed_variance_(settings.number(name + "variance")),
        scale_(settings.number(name + "scale")),
        degrees_(degrees_prior_.start()),
        variance_(is_sampled(fixed_variance_) ? scale_ / 4 : fixed_variance_) {}

  double shape() const { return degrees_ / 2; }
  double rate() const { return degrees_ * variance_ / 2; }
  double draw(Rng& rng) const { return draw_gamma(rng, shape()) / rate(); }
  double log_density(double value) const { return log_gamma_density(value, shape(), rate()); }

  void update(const Thetas& thetas, Index place, Rng& rng) {
    const auto clusters = static_cast<double>(thetas.size());
    double sum = 0;
    LogProduct product;
    for (const double* theta : thetas) {
      sum += theta[place];
      product.multiply(theta[place]);
    }
    if (is_sampled(fixed_variance_)) {
      variance_ = draw_gamma(rng, 0.5 + clusters * shape()) / (0.5 / scale_ + shape() * sum);
    }
    const double agreement = product.value() + clusters * std::log(variance_) - variance_ * sum;
    degrees_ = degrees_prior_.draw(rng, clusters, agreement, degrees_);
  }

  void append(std::vector<double>& values) const {
    values.insert(values.end(), {degrees_, variance_});
  }

 private:
  DegreesPrior degrees_prior_;
  double fixed_variance_, scale_, degrees_, variance_;
};

}  // namespace mdplm
