#include "predict/trees.hpp"

#include "bindings/arrays.hpp"

namespace mdplm {
namespace {

// Each array has the bags on its first axis. The results go bag by bag.
py::tuple grow_trees(const Array<std::uint8_t>& bins, const Array<float>& weights,
                     py::array_t<float, py::array::c_style>& residuals, int n_fitted, int count,
                     int depth, float rate, std::uint64_t seed) {
  require(bins.ndim() == 3 && residuals.ndim() == 3, "the shape of the bags");
  const auto bags = static_cast<int>(bins.shape(0)), d = static_cast<int>(bins.shape(1)),
             n = static_cast<int>(bins.shape(2)), outputs = static_cast<int>(residuals.shape(1));
  require(residuals.shape(0) == bags && residuals.shape(2) == n && weights.ndim() == 2 &&
              weights.shape(0) == bags && weights.shape(1) == n,
          "the shape of the bags");
  require(0 < n_fitted && n_fitted <= n && d > 0 && 0 < depth && depth <= 8, "the size of a tree");
  std::vector<BinnedRows> each;
  for (int bag = 0; bag < bags; ++bag) {
    each.push_back(
        {bins.data(bag), weights.data(bag), residuals.mutable_data(bag), n, n_fitted, d, outputs});
  }
  Trees trees = without_gil([&] {
    Trees grown;
    for (const BinnedRows& rows : each) {
      TreeGrower grower(rows, depth, seed++);
      for (int tree = 0; tree < count; ++tree) grower.grow(rate, grown);
    }
    return grown;
  });
  return py::make_tuple(to_array(std::move(trees.columns)), to_array(std::move(trees.cuts)),
                        to_array(std::move(trees.leaves)));
}

py::array_t<double> sum_trees(const Array<double>& values, const Array<int>& columns,
                              const Array<double>& thresholds, const Array<float>& leaves) {
  require(values.ndim() == 2 && columns.ndim() == 2 && leaves.ndim() == 3, "the trees' shape");
  const Index count = columns.shape(0), depth = columns.shape(1), width = values.shape(1);
  require(thresholds.size() == columns.size() && depth <= 8 && leaves.shape(0) == count &&
              leaves.shape(1) == 1 << depth,
          "the trees' shape");
  require(std::all_of(columns.data(), columns.data() + columns.size(),
                      [&](int j) { return 0 <= j && j < width; }),
          "the columns of the trees");
  return to_array(without_gil([&] {
    return predict_trees(values.data(), values.shape(0), width, columns.data(), thresholds.data(),
                         leaves.data(), count, depth, leaves.shape(2));
  }));
}

}  // namespace

void bind_trees(py::module_& module) {
  module.def("grow_trees", grow_trees);
  module.def("sum_trees", sum_trees);
}

}  // namespace mdplm
