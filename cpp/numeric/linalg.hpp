// Dense algebra for the small matrices of one cluster. At these sizes the set-up of a general
// routine costs more than its arithmetic, so the triangular work is written as plain loops.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace mdplm {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using VectorView = Eigen::Map<Vector>;
using ConstVectorView = Eigen::Map<const Vector>;

// The logarithm of a product, with one call of log for many factors.
class LogProduct {
 public:
  void multiply(double factor) {
    const double next = product_ * factor;
    if (next > 1e-150 && next < 1e150) {
      product_ = next;
    } else {
      log_ += std::log(product_);
      product_ = factor;
    }
  }
  double value() const { return log_ + std::log(product_); }

 private:
  double product_ = 1, log_ = 0;
};

// A = L L'. Write the lower triangle of A into `lower`, then call factorize().
class Cholesky {
 public:
  explicit Cholesky(Index size) : lower(Matrix::Zero(size, size)), reciprocal_(size) {}

  Index size() const { return lower.rows(); }

  // Of filling, factorizing and solving, as WorkMeter counts it
  static Index work(Index n) { return 20 * n + n * n / 2 + n * n * n / 140; }

  void factorize() {
    const Index n = size();
    if (n >= kBlockedSize) {
      spare_.resize(n, n);
      spare_.triangularView<Eigen::Lower>() = lower;
      // Eigen::LLT would copy the matrix twice more, and take its norm.
      if (Eigen::internal::llt_inplace<double, Eigen::Lower>::blocked(lower) < 0) {
        reciprocal_ = lower.diagonal().cwiseInverse();
        return;
      }
      lower.triangularView<Eigen::Lower>() = spare_;
    }
    // A pivot below rounding error is noise: A is a sum with a positive definite prior term.
    reciprocal_ = lower.diagonal() * 1e-15;
    for (Index j = 0; j < n; ++j) {
      double* column = &lower(0, j);
      const double pivot = std::max(column[j], reciprocal_[j]);
      const double inverse = 1 / pivot;
      for (Index k = j + 1; k < n; ++k) {
        const double factor = column[k] * inverse;
        double* target = &lower(0, k);
        for (Index i = k; i < n; ++i) target[i] -= factor * column[i];
      }
      column[j] = std::sqrt(pivot);
      reciprocal_[j] = column[j] * inverse;
      for (Index i = j + 1; i < n; ++i) column[i] *= reciprocal_[j];
    }
  }

  // x <- L^-1 x
  void solve_lower(double* x) const {
    for (Index j = 0; j < size(); ++j) {
      const double value = x[j] *= reciprocal_[j];
      const double* column = &lower(0, j);
      for (Index i = j + 1; i < size(); ++i) x[i] -= value * column[i];
    }
  }

  // x <- L'^-1 x, on the leading `count` rows
  void solve_upper(double* x, Index count) const {
    for (Index j = count - 1; j >= 0; --j) {
      const double* column = &lower(0, j);
      double value = x[j];
      if (count - j > kLongSum) {
        value -= dot(column + j + 1, x + j + 1, count - j - 1);
      } else {
        for (Index i = count - 1; i > j; --i) value -= column[i] * x[i];
      }
      x[j] = value * reciprocal_[j];
    }
  }

  // Element j of L' x, where x has `count` elements followed by zeros
  double upper_product(const double* x, Index j, Index count) const {
    if (count - j > kLongSum) return dot(&lower(j, j), x + j, count - j);
    double value = 0;
    for (Index i = j; i < count; ++i) value += lower(i, j) * x[i];
    return value;
  }

  double half_log_determinant() const {
    LogProduct product;
    for (Index j = 0; j < size(); ++j) product.multiply(lower(j, j));
    return product.value();
  }

  Matrix lower;

 private:
  static constexpr Index kBlockedSize = 48, kLongSum = 12;

  static double dot(const double* a, const double* b, Index count) {
    return ConstVectorView(a, count).dot(ConstVectorView(b, count));
  }

  Vector reciprocal_;
  Matrix spare_;
};

// A precision matrix is kept as S = F' F, with the rows of the lower triangular F packed in turn.
constexpr Index packed_size(Index size) { return size * (size + 1) / 2; }

// total += weight * F' F, on the lower triangle
inline void add_precision(const double* factor, double weight, Matrix& total) {
  for (Index row = 0; row < total.rows(); factor += ++row) {
    for (Index j = 0; j <= row; ++j) {
      const double scaled = weight * factor[j];
      double* target = &total(0, j);
      for (Index i = j; i <= row; ++i) target[i] += scaled * factor[i];
    }
  }
}

inline double half_log_determinant(const double* factor, Index size) {
  LogProduct product;
  for (Index row = 0; row < size; factor += ++row) product.multiply(factor[row]);
  return product.value();
}

// tr(A F' F) for a factorized A
inline double trace_product(const Cholesky& a, const double* factor) {
  double total = 0;
  for (Index row = 0; row < a.size(); factor += ++row) {
    for (Index j = 0; j <= row; ++j) {
      const double value = a.upper_product(factor, j, row + 1);
      total += value * value;
    }
  }
  return total;
}

// In squares that stay in cache
inline void mirror_lower(Matrix& matrix) {
  constexpr Index kSide = 16;
  for (Index first = 0; first < matrix.cols(); first += kSide) {
    for (Index j = first + 1; j < matrix.cols(); ++j) {
      for (Index i = first; i < std::min(j, first + kSide); ++i) matrix(i, j) = matrix(j, i);
    }
  }
}

}  // namespace mdplm
