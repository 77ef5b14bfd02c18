#include "predict/ridge.hpp"

#include <stdexcept>

#include "numeric/lanes.hpp"

namespace mdplm {

namespace {

// One place against a tile of points. Lanes from `count` on are padding.
struct Pairs {
  Index first, count;
  Lanes gaps;
  Lane decay;            // the matern part of k, without its factor 1 + r
  Lane matern, laplace;  // the two parts of k

  Lane covariance() const { return matern + laplace; }
  Lane crowding(double nugget) const {
    return (nugget + (2 - 2 * covariance()).max(0.0)).square().square().inverse();
  }
};

// Calls visit(number of a place, pairs) for each place and each tile of points.
template <class Visitor>
void for_each_pair(const MaternLaplace& kernel, RowsView points, RowsView places,
                   bool is_lower_triangle, const Visitor& visit) {
  const Index d = points.cols();
  Lanes columns(d);
  Pairs pairs;
  pairs.gaps.resize(d);
  for (pairs.first = 0; pairs.first < points.rows(); pairs.first += kTileRows) {
    pairs.count = std::min<Index>(kTileRows, points.rows() - pairs.first);
    for (Index j = 0; j < d; ++j)
      columns[j].setZero().head(pairs.count) = points.col(j).segment(pairs.first, pairs.count);
    const Index end = is_lower_triangle ? pairs.first + pairs.count : places.rows();
    for (Index place = 0; place < end; ++place) {
      Lane r = Lane::Zero(), l = Lane::Zero();
      for (Index j = 0; j < d; ++j) {
        Lane& gap = pairs.gaps[j];
        gap = (columns[j] - places(place, j)).abs().min(kernel.caps[j]);
        r += (kernel.matern[j] * gap).square();
        l += kernel.laplace[j] * gap;
      }
      // Further out the kernel is below rounding error, and products of it would be subnormal.
      r = r.sqrt().min(60.0);
      pairs.decay = (1 - kernel.laplace_share) * exp_lane(-r);
      pairs.matern = (1 + r) * pairs.decay;
      pairs.laplace = kernel.laplace_share * exp_lane(-l.min(60.0));
      visit(place, pairs);
    }
  }
}

// Zeroes the padding, and the pairs that are not strictly below the diagonal.
Lane below_diagonal(Lane values, Index point, const Pairs& pairs) {
  values.head(std::max<Index>(point + 1 - pairs.first, 0)).setZero();
  values.tail(kTileRows - pairs.count).setZero();
  return values;
}

// Factorizes K + diag(nugget / weights), and adds up each point's crowding if asked to.
class RidgeSystem {
 public:
  RidgeSystem(const MaternLaplace& kernel, RowsView points, ConstVectorView weights,
              Vector* crowding)
      : lower_(Matrix::Zero(points.rows(), points.rows())) {
    for_each_pair(kernel, points, points, true, [&](Index point, const Pairs& pairs) {
      lower_.col(point).segment(pairs.first, pairs.count) = pairs.covariance().head(pairs.count);
      if (!crowding) return;
      const Lane terms = below_diagonal(pairs.crowding(kernel.nugget), point, pairs);
      crowding->segment(pairs.first, pairs.count).array() += terms.head(pairs.count);
      (*crowding)[point] += terms.sum();
    });
    lower_.diagonal() = kernel.nugget / weights.array() + 1;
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

RidgeFit fit_ridge(const MaternLaplace& kernel, RowsView points, RowsView targets,
                   ConstVectorView weights) {
  RidgeValues left_out{targets, Vector::Zero(points.rows())};
  const RidgeSystem system(kernel, points, weights, &left_out.crowding);
  const RowMatrix heights = system.solve(targets);
  system.for_each_inverse_block([&](Index first, const Matrix& block) {
    for (Index j = 0; j < block.cols(); ++j)
      left_out.fit.row(first + j) -= heights.row(first + j) / block.col(j).squaredNorm();
  });
  return {heights, left_out};
}

RidgeEvidence ridge_evidence(const MaternLaplace& kernel, RowsView points, RowsView targets,
                             ConstVectorView weights) {
  const Index n = points.rows(), d = points.cols();
  const auto outputs = static_cast<double>(targets.cols());
  const RidgeSystem system(kernel, points, weights, nullptr);
  const Matrix heights = system.solve(targets);
  const double variance = std::max(heights.cwiseProduct(targets).mean(), 1e-200);
  RidgeEvidence evidence{
      outputs * (static_cast<double>(n) * std::log(variance) / 2 + system.half_log_determinant()),
      Vector::Zero(2 * d + 2)};

  // d misfit = -tr(W dK) / 2, with W = heights heights' / variance - outputs (K + diag)^-1
  Matrix w = Matrix::Zero(n + kTileRows, n);
  system.for_each_inverse_block([&](Index first, Matrix& block) {
    system.solve_upper(first, block);
    w.block(first, first, block.rows(), block.cols()) =
        heights.bottomRows(block.rows()) *
            (heights.middleRows(first, block.cols()).transpose() / variance) -
        outputs * block;
  });
  Lanes sums(2 * d + 1, Lane::Zero());
  const double share = kernel.laplace_share;
  for_each_pair(kernel, points, points, true, [&](Index point, const Pairs& pairs) {
    const Lane pull = below_diagonal(w.col(point).segment<kTileRows>(pairs.first), point, pairs);
    const Lane on_matern = pull * pairs.decay, on_laplace = pull * pairs.laplace;
    for (Index j = 0; j < d; ++j) {
      sums[j] += on_matern * pairs.gaps[j].square();
      sums[d + j] += on_laplace * pairs.gaps[j];
    }
    sums[2 * d] += share * pull * pairs.matern - (1 - share) * on_laplace;
  });
  for (Index j = 0; j <= 2 * d; ++j) evidence.gradient[j] = sums[j].sum();
  evidence.gradient.head(d).array() *= kernel.matern.array().square();
  evidence.gradient.segment(d, d).array() *= kernel.laplace.array();
  evidence.gradient[2 * d + 1] = -kernel.nugget * w.diagonal().cwiseQuotient(weights).sum() / 2;
  return evidence;
}

RowMatrix kernel_matrix(const MaternLaplace& kernel, RowsView points, RowsView queries) {
  RowMatrix matrix(queries.rows(), points.rows());
  for_each_pair(kernel, points, queries, false, [&](Index query, const Pairs& pairs) {
    matrix.row(query).segment(pairs.first, pairs.count) = pairs.covariance().head(pairs.count);
  });
  return matrix;
}

RidgeValues predict_ridge(const MaternLaplace& kernel, RowsView points, RowsView heights,
                          RowsView queries) {
  RidgeValues values{RowMatrix::Zero(queries.rows(), heights.cols()), Vector::Zero(queries.rows())};
  Matrix padded = Matrix::Zero(heights.rows() + kTileRows, heights.cols());
  padded.topRows(heights.rows()) = heights;
  for_each_pair(kernel, points, queries, false, [&](Index query, const Pairs& pairs) {
    for (Index c = 0; c < heights.cols(); ++c) {
      values.fit(query, c) +=
          (pairs.covariance() * padded.col(c).segment<kTileRows>(pairs.first).array()).sum();
    }
    values.crowding[query] += pairs.crowding(kernel.nugget).head(pairs.count).sum();
  });
  return values;
}

}  // namespace mdplm
