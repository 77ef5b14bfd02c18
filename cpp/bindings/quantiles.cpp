#include "predict/quantiles.hpp"

#include "bindings/arrays.hpp"

namespace mdplm {
namespace {

// `levels` is rows by levels, and so is the result.
template <class Solver>
Array<double> mixture_quantiles(const std::vector<Array<double>>& parameters,
                                const Array<std::int64_t>& starts, const Array<double>& weights,
                                const Array<double>& levels) {
  require(levels.ndim() == 2 && starts.size() == levels.shape(0) + 1, "the levels");
  require(!parameters.empty(), "the parameters");
  for (const auto& each : parameters) require(each.size() == weights.size(), "the parameters");
  const Index n_rows = levels.shape(0), count = levels.shape(1);
  Array<double> result({n_rows, count});
  double* values = result.mutable_data();
  without_gil([&] {
    Solver solver;
    for (Index i = 0; i < n_rows; ++i) {
      const Index first = starts.data()[i], end = starts.data()[i + 1];
      require(0 <= first && first < end && end <= weights.size(), "the starts");
      MixtureRow row{{}, weights.data() + first, end - first};
      for (size_t j = 0; j < row.parameters.size(); ++j)
        row.parameters[j] = parameters[std::min(j, parameters.size() - 1)].data() + first;
      solver.solve(row, levels.data() + i * count, count, values + i * count);
    }
  });
  return result;
}

}  // namespace

void bind_quantiles(py::module_& module) {
  module.def("normal_quantiles", mixture_quantiles<ContinuousQuantiles<NormalLaw>>);
  module.def("student_quantiles", mixture_quantiles<ContinuousQuantiles<StudentLaw>>);
  module.def("log_gamma_quantiles", mixture_quantiles<ContinuousQuantiles<LogGammaLaw>>);
  module.def("logit_beta_quantiles", mixture_quantiles<ContinuousQuantiles<LogitBetaLaw>>);
  module.def("count_quantiles", mixture_quantiles<CountQuantiles>);
}

}  // namespace mdplm
