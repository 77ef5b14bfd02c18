#include "predict/ridge.hpp"

#include <stdexcept>

#include "numeric/lanes.hpp"

namespace mdplm {

namespace {

// Calls visit(first query, count, point, r, exp(-r)) for each tile of queries and each point.
template <class Visitor>
void for_each_distance(RowsView queries, RowsView points, bool is_lower_triangle,
                       const Visitor& visit) {
  const Index d = points.cols();
  const RowMatrix doubled = -2 * points;
  const Vector point_squares = points.rowwise().squaredNorm();
  Lanes columns(d);
  for (Index first = 0; first < queries.rows(); first += kTileRows) {
    const Index count = std::min<Index>(kTileRows, queries.rows() - first);
    Lane query_squares = Lane::Zero(), r;
    for (Index j = 0; j < d; ++j) {
      columns[j].setZero().head(count) = queries.col(j).segment(first, count);
      query_squares += columns[j].square();
    }
    for (Index point = 0; point < (is_lower_triangle ? first + count : points.rows()); ++point) {
      combine_columns(
          kTileRows, [&](Index j) { return columns[j].data(); }, doubled.data() + point * d, d,
          point_squares[point], [&](int i, Packet sum) { store_packet(&r[i], sum); });
      r = (r + query_squares).max(0.0).sqrt();
      // Further out the profile is below rounding error, and products of it would be subnormal.
      visit(first, count, point, r, exp_lane(-r.min(60.0)));
    }
  }
}

// Factorizes K + diag(noise), and keeps exp(-r) in `decay` if there is one.
class RidgeSystem {
 public:
  RidgeSystem(RowsView points, ConstVectorView noise, Matrix* decay)
      : lower_(Matrix::Zero(points.rows(), points.rows())) {
    for_each_distance(points, points, true,
                      [&](Index first, Index count, Index point, const Lane& r, const Lane& e) {
                        lower_.col(point).segment(first, count) = ((1 + r) * e).head(count);
                        if (decay) decay->col(point).segment(first, count) = e.head(count);
                      });
    lower_.diagonal() = noise.array() + 1;
    if (Eigen::LLT<Eigen::Ref<Matrix>>(lower_).info() != Eigen::Success) {
      throw std::domain_error("the overfit model's system is not positive definite");
    }
  }

  double half_log_determinant() const { return lower_.diagonal().array().log().sum(); }

  Matrix solve(RowsView targets) const {
    Matrix result = targets;
    solve_lower(0, result);
    solve_upper(0, result);
    return result;
  }

  // Calls visit(first, block) with each block of columns of L^-1, from the diagonal down. Skipping
  // the zeros above it saves two thirds of the work.
  template <class Visitor>
  void for_each_inverse_block(const Visitor& visit) const {
    const Index n = lower_.rows();
    for (Index first = 0; first < n; first += kTileRows) {
      Matrix block = Matrix::Identity(n - first, std::min<Index>(kTileRows, n - first));
      solve_lower(first, block);
      visit(first, block);
    }
  }

  void solve_upper(Index first, Matrix& block) const {
    lower_.bottomRightCorner(lower_.rows() - first, block.rows())
        .transpose()
        .triangularView<Eigen::Upper>()
        .solveInPlace(block);
  }

 private:
  void solve_lower(Index first, Matrix& block) const {
    lower_.bottomRightCorner(lower_.rows() - first, block.rows())
        .triangularView<Eigen::Lower>()
        .solveInPlace(block);
  }

  Matrix lower_;
};

}  // namespace

RidgeFit fit_ridge(RowsView points, RowsView targets, ConstVectorView noise) {
  const RidgeSystem system(points, noise, nullptr);
  RidgeFit fit{system.solve(targets), targets};
  system.for_each_inverse_block([&](Index first, const Matrix& block) {
    for (Index j = 0; j < block.cols(); ++j)
      fit.left_out.row(first + j) -= fit.heights.row(first + j) / block.col(j).squaredNorm();
  });
  return fit;
}

RidgeEvidence ridge_evidence(RowsView points, RowsView targets, ConstVectorView noise) {
  const Index n = points.rows(), d = points.cols();
  const auto outputs = static_cast<double>(targets.cols());
  Matrix pull = Matrix::Zero(n, n);
  const RidgeSystem system(points, noise, &pull);
  const Matrix heights = system.solve(targets);
  const double variance = std::max(heights.cwiseProduct(targets).mean(), 1e-200);
  RidgeEvidence evidence{
      outputs * (static_cast<double>(n) * std::log(variance) / 2 + system.half_log_determinant()),
      Vector::Zero(d + 1)};
  // d misfit = -tr(W dK) / 2, with W = heights heights' / variance - outputs (K + diag(noise))^-1
  system.for_each_inverse_block([&](Index first, Matrix& block) {
    system.solve_upper(first, block);
    for (Index j = 0; j < block.cols(); ++j) {
      const Index point = first + j, below = n - point - 1;
      auto w = block.col(j).tail(below + 1);
      w *= -outputs;
      for (Index c = 0; c < heights.cols(); ++c)
        w += heights.col(c).tail(below + 1) * (heights(point, c) / variance);
      evidence.gradient[d] -= w[0] * noise[point] / 2;
      pull.col(point).head(point + 1).setZero();
      pull.col(point).tail(below).array() *= w.tail(below).array();
    }
  });
  // Each scale's derivative is the sum, over pairs, of pull times their squared difference.
  const Matrix columns = points, pulled = pull * columns;
  const Vector totals = pull.rowwise().sum() + pull.colwise().sum().transpose();
  for (Index j = 0; j < d; ++j) {
    evidence.gradient[j] =
        totals.dot(columns.col(j).cwiseAbs2()) - 2 * columns.col(j).dot(pulled.col(j));
  }
  return evidence;
}

RowMatrix predict_ridge(RowsView queries, RowsView points, RowsView heights) {
  RowMatrix result = RowMatrix::Zero(queries.rows(), heights.cols());
  Lanes sums(heights.cols(), Lane::Zero());
  for_each_distance(queries, points, false,
                    [&](Index first, Index count, Index point, const Lane& r, const Lane& e) {
                      for (Index c = 0; c < heights.cols(); ++c) {
                        sums[c] += heights(point, c) * (1 + r.min(60.0)) * e;
                        if (point + 1 < points.rows()) continue;
                        result.col(c).segment(first, count) = sums[c].head(count);
                        sums[c].setZero();
                      }
                    });
  return result;
}

}  // namespace mdplm
