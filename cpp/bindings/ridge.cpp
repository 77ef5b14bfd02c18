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

Array<double> copy_of(const Vector& vector) { return Array<double>(vector.size(), vector.data()); }

MaternLaplace kernel_of(const py::object& source, RowsView points) {
  const auto by_column = [&](const char* name) -> Vector {
    const auto values = source.attr(name).cast<Array<double>>();
    require(values.size() == points.cols(), "the width of the kernel");
    return ConstVectorView(values.data(), values.size());
  };
  return {by_column("matern"),
          by_column("laplace"),
          by_column("caps"),
          source.attr("laplace_share").cast<double>(),
          source.attr("nugget").cast<double>(),
          source.attr("smoothness").cast<double>()};
}

template <class Function>
auto solve(const Function& function, const py::object& source, const Array<double>& points,
           const Array<double>& targets, const Array<double>& weights) {
  const RowsView x = rows_of(points, weights.size()), y = rows_of(targets, weights.size());
  const MaternLaplace kernel = kernel_of(source, x);
  return without_gil(
      [&] { return function(kernel, x, y, ConstVectorView(weights.data(), x.rows())); });
}

}  // namespace

void bind_ridge(py::module_& module) {
  module.def("fit_ridge", [](const py::object& kernel, const Array<double>& points,
                             const Array<double>& targets, const Array<double>& weights) {
    const RidgeFit fit = solve(fit_ridge, kernel, points, targets, weights);
    return py::make_tuple(copy_of(fit.heights), copy_of(fit.precisions), copy_of(fit.crowding));
  });
  module.def("ridge_evidence",
             [](const py::object& kernel, const Array<double>& points, const Array<double>& targets,
                const Array<double>& weights, const Array<double>& probes) {
               const RowsView z = rows_of(probes, weights.size());
               const auto work = [&](const auto&... data) { return ridge_evidence(data..., z); };
               const RidgeEvidence evidence = solve(work, kernel, points, targets, weights);
               return py::make_tuple(copy_of(evidence.gradient), copy_of(evidence.information));
             });
  module.def("kernel_matrix", [](const py::object& source, const Array<double>& points,
                                 const Array<double>& queries) {
    const RowsView at = rows_of(queries), x = rows_of(points);
    require(at.cols() == x.cols(), "the width of the points");
    const MaternLaplace kernel = kernel_of(source, x);
    return copy_of(without_gil([&] { return kernel_matrix(kernel, x, at); }));
  });
  module.def("predict_ridge", [](const py::object& source, const Array<double>& points,
                                 const Array<double>& heights, const Array<double>& queries) {
    const RowsView at = rows_of(queries), x = rows_of(points), h = rows_of(heights, x.rows());
    require(at.cols() == x.cols(), "the width of the points");
    const MaternLaplace kernel = kernel_of(source, x);
    const RidgeValues values = without_gil([&] { return predict_ridge(kernel, x, h, at); });
    return py::make_tuple(copy_of(values.fit), copy_of(values.crowding));
  });
}

}  // namespace mdplm
