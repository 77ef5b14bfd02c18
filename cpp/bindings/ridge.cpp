#include "predict/ridge.hpp"

#include "bindings/arrays.hpp"

namespace mdplm {
namespace {

RowsView rows_of(const Array<double>& matrix, Index expected_rows) {
  require(matrix.ndim() == 2 && matrix.shape(0) == expected_rows, "the shape of a matrix");
  return {matrix.data(), matrix.shape(0), matrix.shape(1)};
}

RowsView rows_of(const Array<double>& matrix) {
  return rows_of(matrix, matrix.ndim() ? matrix.shape(0) : 0);
}

Array<double> copy_of(const RowMatrix& matrix) {
  return Array<double>({matrix.rows(), matrix.cols()}, matrix.data());
}

template <class Function>
auto solve(const Function& function, const Array<double>& points, const Array<double>& targets,
           const Array<double>& noise) {
  const RowsView x = rows_of(points, noise.size()), y = rows_of(targets, noise.size());
  return without_gil([&] { return function(x, y, ConstVectorView(noise.data(), x.rows())); });
}

}  // namespace

void bind_ridge(py::module_& module) {
  module.def("fit_ridge", [](const Array<double>& points, const Array<double>& targets,
                             const Array<double>& noise) {
    const RidgeFit fit = solve(fit_ridge, points, targets, noise);
    return py::make_tuple(copy_of(fit.heights), copy_of(fit.left_out));
  });
  module.def("ridge_evidence", [](const Array<double>& points, const Array<double>& targets,
                                  const Array<double>& noise) {
    const RidgeEvidence evidence = solve(ridge_evidence, points, targets, noise);
    return py::make_tuple(evidence.misfit,
                          Array<double>(evidence.gradient.size(), evidence.gradient.data()));
  });
  module.def("predict_ridge", [](const Array<double>& queries, const Array<double>& points,
                                 const Array<double>& heights) {
    const RowsView at = rows_of(queries), x = rows_of(points), weights = rows_of(heights, x.rows());
    require(at.cols() == x.cols(), "the width of the points");
    return copy_of(without_gil([&] { return predict_ridge(at, x, weights); }));
  });
}

}  // namespace mdplm
