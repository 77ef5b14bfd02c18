#include "model/catalogue.hpp"

#include "effects/mixed_response.hpp"
#include "responses/beta.hpp"
#include "responses/binomial.hpp"
#include "responses/censored.hpp"
#include "responses/gamma.hpp"
#include "responses/gaussian.hpp"
#include "responses/glm.hpp"
#include "responses/lognormal.hpp"
#include "responses/multinomial.hpp"
#include "responses/negative_binomial.hpp"
#include "responses/normal.hpp"
#include "responses/ordinal.hpp"
#include "responses/poisson.hpp"
#include "responses/student.hpp"
#include "responses/von_mises.hpp"
#include "responses/with_zeros.hpp"

namespace mdplm {

static std::unique_ptr<Family> make_plain(const std::string& kind, const Settings& settings) {
  if (kind == "normal") return std::make_unique<Normal>();
  if (kind == "student") return std::make_unique<Student>();
  if (kind == "binomial") return std::make_unique<Binomial>();
  if (kind == "poisson") return std::make_unique<Poisson>();
  if (kind == "negative_binomial") return std::make_unique<NegativeBinomial>();
  if (kind == "gamma") return std::make_unique<Gamma>();
  if (kind == "lognormal") return std::make_unique<LogNormal>();
  if (kind == "beta") return std::make_unique<Beta>();
  if (kind == "von_mises") return std::make_unique<VonMises>();
  require(kind == "ordinal", "the kind of a block");
  const int classes = settings.indices("classes", 1000, 1)[0];
  require(classes >= 2, "classes");
  return std::make_unique<Ordinal>(classes);
}

static std::unique_ptr<Family> make_uncensored(const Settings& settings, int predictors) {
  const std::string& kind = settings.kind;
  if (kind == "multinomial") return std::make_unique<Multinomial>(predictors);
  for (const std::string prefix : {"hurdle_", "zero_inflated_"}) {
    if (kind.rfind(prefix, 0) != 0) continue;
    auto family = make_plain(kind.substr(prefix.size()), settings);
    require(predictors == 2 && family->n_means() == 1, "offsets");
    return std::make_unique<WithZeros>(std::move(family), prefix != "hurdle_");
  }
  require(predictors == 1, "offsets");
  return make_plain(kind, settings);
}

static std::unique_ptr<Family> make_family(const Settings& settings) {
  const auto predictors = static_cast<int>(settings.columns("offsets").size());
  auto family = make_uncensored(settings, predictors);
  if (!settings.has("censoring")) return family;
  return std::make_unique<Censored>(std::move(family), predictors);
}

std::unique_ptr<Response> make_response(const Settings& settings) {
  if (settings.kind == "gaussian") return std::make_unique<GaussianResponse>(settings);
  if (has_factors(settings))
    return std::make_unique<MixedResponse>(settings, make_family(settings));
  return std::make_unique<GlmResponse>(settings, make_family(settings));
}

}  // namespace mdplm
