// The description of one block. It may come from a saved file, so every index in it is checked.
#pragma once

#include <cmath>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "numeric/linalg.hpp"

namespace mdplm {

inline void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(std::string("inconsistent model: ") + what);
}

// A hyperparameter is fixed at its setting, and sampled where that is NaN.
inline bool is_sampled(double setting) { return std::isnan(setting); }

struct Settings {
  std::string kind;
  std::map<std::string, std::vector<double>> values;
  Index n_columns = 0;

  Vector numbers(const std::string& name, Index expected_size = -1) const {
    const auto found = values.find(name);
    require(found != values.end(), name.c_str());
    const auto size = static_cast<Index>(found->second.size());
    require(expected_size < 0 || size == expected_size, name.c_str());
    return ConstVectorView(found->second.data(), size);
  }

  bool has(const std::string& name) const { return values.count(name) > 0; }
  double number(const std::string& name) const { return numbers(name, 1)[0]; }

  std::vector<int> indices(const std::string& name, Index limit, Index expected_size = -1) const {
    std::vector<int> result;
    for (const double value : numbers(name, expected_size)) {
      require(value >= 0 && value < static_cast<double>(limit), name.c_str());
      result.push_back(static_cast<int>(value));
    }
    require(!result.empty(), name.c_str());
    return result;
  }

  std::vector<int> columns(const std::string& name, Index expected_size = -1) const {
    return indices(name, n_columns, expected_size);
  }
  int column(const std::string& name) const { return columns(name, 1)[0]; }
};

}  // namespace mdplm
