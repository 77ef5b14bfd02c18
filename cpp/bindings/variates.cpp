// The random draws and vector functions on their own, so that tests can compare them with SciPy.
#include "bindings/arrays.hpp"
#include "priors/degrees.hpp"
#include "random/multivariate.hpp"
#include "sampler/concentration.hpp"

namespace mdplm {
namespace {

template <class Draw>
py::array_t<double> repeat(int count, std::uint64_t seed, const Draw& draw) {
  Rng rng(seed);
  std::vector<double> values(count);
  for (double& value : values) value = draw(rng);
  return to_array(std::move(values));
}

Eigen::Map<const Matrix> square(const Array<double>& matrix) {
  require(matrix.ndim() == 2 && matrix.shape(0) == matrix.shape(1), "a square matrix");
  return {matrix.data(), matrix.shape(0), matrix.shape(0)};
}

py::array_t<double> wishart(int count, std::uint64_t seed, double degrees,
                            const Array<double>& rate_matrix) {
  Rng rng(seed);
  Matrix draw = square(rate_matrix);
  Cholesky rate(draw.rows());
  rate.lower = draw;
  rate.factorize();
  Vector factor(packed_size(rate.size()));
  std::vector<double> values;
  for (int i = 0; i < count; ++i) {
    draw_wishart(rng, degrees, rate, factor, draw);
    values.insert(values.end(), draw.data(), draw.data() + draw.size());
  }
  return to_array(std::move(values));
}

py::array_t<double> multivariate_normal(int count, std::uint64_t seed,
                                        const std::vector<double>& shift,
                                        const Array<double>& precision) {
  Rng rng(seed);
  CanonicalNormal normal(square(precision).rows());
  require(static_cast<Index>(shift.size()) == normal.shift.size(), "the length of the shift");
  normal.precision.lower = square(precision);
  std::copy(shift.begin(), shift.end(), normal.shift.data());
  normal.factorize();
  std::vector<double> values(count * shift.size());
  for (int i = 0; i < count; ++i) normal.draw(rng, &values[i * shift.size()]);
  return to_array(std::move(values));
}

template <Lane (*function)(const Lane&)>
py::array_t<double> on_lane(const std::array<double, kTileRows>& x) {
  const Lane result = function(Eigen::Map<const Lane>(x.data()));
  return to_array(std::vector<double>(result.begin(), result.end()));
}

}  // namespace

void bind_variates(py::module_& parent) {
  py::module_ module = parent.def_submodule("variates");
  using Seed = std::uint64_t;
  module.def("uniform", [](int n, Seed seed) {
    return repeat(n, seed, [](Rng& rng) { return rng.uniform(); });
  });
  module.def("normal", [](int n, Seed seed) {
    return repeat(n, seed, [](Rng& rng) { return rng.normal(); });
  });
  module.def("gamma", [](int n, Seed seed, double shape) {
    return repeat(n, seed, [=](Rng& rng) { return draw_gamma(rng, shape); });
  });
  module.def("log_of_gamma", [](int n, Seed seed, double shape) {
    return repeat(n, seed, [=](Rng& rng) { return Noise(rng).log_of_gamma(shape); });
  });
  module.def("von_mises", [](int n, Seed seed, double kappa) {
    return repeat(n, seed, [=](Rng& rng) { return draw_von_mises(rng, kappa); });
  });
  module.def("poisson", [](int n, Seed seed, double mean) {
    return repeat(n, seed, [=](Rng& rng) { return draw_poisson(rng, mean); });
  });
  module.def("wishart", &wishart);
  module.def("multivariate_normal", &multivariate_normal);
  module.def("log_concave", [](int n, Seed seed, const py::function& height_and_slope, double lower,
                               double upper, double guess) {
    const auto tangent = [&](double x) {
      const auto [height, slope] = height_and_slope(x).cast<std::pair<double, double>>();
      return Tangent{x, height, slope};
    };
    return repeat(n, seed,
                  [&](Rng& rng) { return draw_log_concave(rng, tangent, lower, upper, guess, 1); });
  });
  module.def("concentration", [](int n, Seed seed, double clusters, double units, double limit) {
    return repeat(n, seed,
                  [=](Rng& rng) { return draw_concentration(rng, clusters, units, limit, 1); });
  });
  module.def("degrees", [](int n, Seed seed, int d, double clusters, double agreement,
                           const std::vector<double>& range) {
    const DegreesPrior prior({"", {{"degrees", {NAN}}, {"degrees_range", range}}}, "", d);
    return repeat(n, seed,
                  [&](Rng& rng) { return prior.draw(rng, clusters, agreement, prior.start()); });
  });
  module.def("exp", &on_lane<exp_lane>);
  module.def("exp_single", [](float x) { return exp_packet(broadcast(x))[0]; });
  module.def("cos", &on_lane<cos_lane>);
  module.def("softplus", &on_lane<softplus_lane>);
  module.def("log_gamma", &on_lane<log_gamma_lane>);
}

}  // namespace mdplm
