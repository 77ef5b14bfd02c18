#include "model/catalogue.hpp"

#include "effects/mixed_response.hpp"
#include "responses/binomial.hpp"
#include "responses/gamma.hpp"
#include "responses/gaussian.hpp"
#include "responses/glm.hpp"
#include "responses/multinomial.hpp"
#include "responses/negative_binomial.hpp"
#include "responses/normal.hpp"
#include "responses/poisson.hpp"
#include "responses/von_mises.hpp"

namespace mdplm {

static std::unique_ptr<Family> make_family(const Settings& settings) {
  const auto predictors = static_cast<int>(settings.columns("offsets").size());
  if (settings.kind == "multinomial") return std::make_unique<Multinomial>(predictors);
  require(predictors == 1, "offsets");
  if (settings.kind == "normal") return std::make_unique<Normal>();
  if (settings.kind == "binomial") return std::make_unique<Binomial>();
  if (settings.kind == "poisson") return std::make_unique<Poisson>();
  if (settings.kind == "negative_binomial") return std::make_unique<NegativeBinomial>();
  if (settings.kind == "gamma") return std::make_unique<Gamma>();
  require(settings.kind == "von_mises", "the kind of a block");
  return std::make_unique<VonMises>();
}

std::unique_ptr<Response> make_response(const Settings& settings) {
  if (settings.kind == "gaussian") return std::make_unique<GaussianResponse>(settings);
  if (has_factors(settings))
    return std::make_unique<MixedResponse>(settings, make_family(settings));
  return std::make_unique<GlmResponse>(settings, make_family(settings));
}

}  // namespace mdplm
