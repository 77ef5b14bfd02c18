// The Cholesky factor of a matrix with a large diagonal block, as a factor's rare levels give. With
// those columns ordered first,
//   A = [D B'; B C] = L L',  L = [D^1/2 0; B D^-1/2 R],  R R' = C - B D^-1 B',
// which costs little more than R does. Vectors stay in the matrix's own order.
#pragma once

#include <vector>

#include "numeric/linalg.hpp"

namespace mdplm {

class ArrowCholesky {
 public:
  explicit ArrowCholesky(Index size) : lower(Matrix::Zero(size, size)), rest_(0) {}

  // Reads the lower triangle of `lower`, and leaves the pivots on its diagonal.
  void factorize() {
    const Index n = lower.rows();
    if (!find_diagonal()) {
      if (rest_.size() != n) rest_ = Cholesky(n);
      lower.swap(rest_.lower);
      rest_.factorize();
      lower.diagonal() = rest_.lower.diagonal();
      return;
    }
    const auto count = static_cast<Index>(others_.size());
    if (rest_.size() != count) rest_ = Cholesky(count);
    const auto element = [&](int i, int j) { return lower(std::max(i, j), std::min(i, j)); };
    roots_ = lower.diagonal()(apart_).cwiseSqrt();
    border_.resize(roots_.size(), count);
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < roots_.size(); ++i)
        border_(i, j) = element(apart_[i], others_[j]) / roots_[i];
      for (Index i = j; i < count; ++i) rest_.lower(i, j) = lower(others_[i], others_[j]);
    }
    rest_.lower.selfadjointView<Eigen::Lower>().rankUpdate(border_.transpose(), -1);
    rest_.factorize();
    lower.diagonal()(apart_) = roots_;
    lower.diagonal()(others_) = rest_.lower.diagonal();
  }

  // x <- L^-1 x
  void solve_lower(double* values) const {
    if (apart_.empty()) return rest_.solve_lower(values);
    VectorView x(values, lower.rows());
    const Vector first = x(apart_).cwiseQuotient(roots_);
    Vector second = x(others_) - border_.transpose().lazyProduct(first);
    rest_.solve_lower(second.data());
    x(apart_) = first;
    x(others_) = second;
  }

  // x <- L'^-1 x
  void solve_upper(double* values) const {
    if (apart_.empty()) return rest_.solve_upper(values, rest_.size());
    VectorView x(values, lower.rows());
    Vector second = x(others_);
    rest_.solve_upper(second.data(), second.size());
    x(apart_) = (x(apart_) - border_.lazyProduct(second)).cwiseQuotient(roots_).eval();
    x(others_) = second;
  }

  // Calls visit(j, element j of L' x) for every j.
  template <class Visitor>
  void upper_products(const double* values, const Visitor& visit) const {
    const Index count = rest_.size();
    if (apart_.empty()) {
      for (Index j = 0; j < count; ++j) visit(j, rest_.upper_product(values, j, count));
      return;
    }
    const Vector second = ConstVectorView(values, lower.rows())(others_),
                 shared = border_.lazyProduct(second);
    for (Index j = 0; j < roots_.size(); ++j)
      visit(apart_[j], roots_[j] * values[apart_[j]] + shared[j]);
    for (Index j = 0; j < count; ++j)
      visit(others_[j], rest_.upper_product(second.data(), j, count));
  }

  double half_log_determinant() const {
    LogProduct product;
    for (const double pivot : lower.diagonal()) product.multiply(pivot);
    return product.value();
  }

  // As WorkMeter counts it
  Index work() const {
    return Cholesky::work(rest_.size()) + lower.size() / 5 + 5 * border_.size();
  }

  Matrix lower;

 private:
  // From the last column back, takes each that is zero in all those taken so far. The first to be
  // taken must be zero in its neighbour.
  bool find_diagonal() {
    const auto n = static_cast<int>(lower.rows());
    apart_.clear();
    others_.clear();
    if (n < 2 * kFewest) return false;
    for (int j = n - 1; j >= 0; --j) {
      const double* column = &lower(0, j);
      const bool is_apart = apart_.empty() ? j > 0 && lower(j, j - 1) == 0
                                           : std::all_of(apart_.begin(), apart_.end(),
                                                         [=](int i) { return column[i] == 0; });
      (is_apart && column[j] > 0 ? apart_ : others_).push_back(j);
    }
    std::reverse(others_.begin(), others_.end());
    if (apart_.size() < kFewest || others_.empty()) apart_.clear();
    return !apart_.empty();
  }

  static constexpr int kFewest = 24;
  std::vector<int> apart_, others_;
  Vector roots_;
  Matrix border_;  // D^-1/2 B'
  Cholesky rest_;
};

}  // namespace mdplm
