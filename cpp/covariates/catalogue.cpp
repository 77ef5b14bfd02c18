#include "model/catalogue.hpp"

#include "covariates/categorical.hpp"
#include "covariates/circular.hpp"
#include "covariates/count.hpp"
#include "covariates/diagonal_gaussian.hpp"
#include "covariates/gaussian.hpp"
#include "covariates/shared.hpp"

namespace mdplm {

std::unique_ptr<Kernel> make_kernel(const Settings& settings) {
  if (settings.kind == "full") return std::make_unique<GaussianKernel>(settings);
  if (settings.kind == "diagonal") return std::make_unique<DiagonalGaussianKernel>(settings);
  if (settings.kind == "categorical") return std::make_unique<CategoricalKernel>(settings);
  if (settings.kind == "count") return std::make_unique<CountKernel>(settings);
  if (settings.kind == "circular") return std::make_unique<CircularKernel>(settings);
  if (settings.kind == "shared") return std::make_unique<SharedKernel>(settings);
  return nullptr;
}

}  // namespace mdplm
