// Conversions between Python's objects and the core's.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "model/block.hpp"

namespace mdplm {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Hands the vector's storage to NumPy.
template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned,
                          [](void* pointer) { delete static_cast<std::vector<T>*>(pointer); });
  return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner);
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

// Keeps the arrays of a table alive.
struct TableArrays {
  Array<double> values;
  std::optional<Array<std::uint8_t>> missing;

  Table view() const {
    require(values.ndim() == 2 && values.shape(0) <= INT32_MAX, "the shape of the table");
    require(!missing || missing->size() == values.size(), "the shape of the missing cells");
    return {values.data(), missing ? missing->data() : nullptr, values.shape(0), values.shape(1)};
  }
};

// Each block is a dict of its "kind" and of numbers or arrays.
inline std::vector<Settings> to_settings(const std::vector<py::dict>& blocks) {
  std::vector<Settings> result;
  for (const py::dict& block : blocks) {
    Settings& settings = result.emplace_back();
    for (const auto& [key, value] : block) {
      const auto name = key.cast<std::string>();
      if (name == "kind") {
        settings.kind = value.cast<std::string>();
      } else {
        const auto numbers = value.cast<Array<double>>();
        settings.values[name].assign(numbers.data(), numbers.data() + numbers.size());
      }
    }
  }
  return result;
}

void bind_quantiles(py::module_& module);
void bind_ridge(py::module_& module);
void bind_trees(py::module_& module);
void bind_variates(py::module_& module);

}  // namespace mdplm
