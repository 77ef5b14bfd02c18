#include "predict/ridge.hpp"

#include <stdexcept>

#include "numeric/lanes.hpp"

namespace mdplm {

namespace {

Lane decay_of(const Lane& x) { return exp_lane(-x.min(60.0)); }
// Exactly zero far out, where it multiplies huge gaps
SingleLane decay_of(const SingleLane& x) { return ((-x.min(20.0f)).exp() - 3e-9f).max(0.0f); }

// One place against a tile of points. Lanes from `count` on are padding.
template <class Values>
struct PairsOf {
  Index first, count;
  std::vector<Values> gaps;
  Values decay;            // minus the matern part's derivative in r, over r
  Values matern, laplace;  // the two parts of k

  Values covariance() const { return matern + laplace; }
  Values crowding(double nugget) const {
    return (nugget + (2 - 2 * covariance()).max(0.0)).square().square().inverse();
  }
};
using Pairs = PairsOf<Lane>;

// Calls visit(number of a place, pairs) for each tile of points, and for each place in turn.
template <class Values = Lane, class Visitor>
void for_each_pair(const MaternLaplace& kernel, RowsView points, RowsView places,
                   bool is_lower_triangle, const Visitor& visit) {
  using Scalar = typename Values::Scalar;
  const Index d = points.cols();
  const auto rounded = [](double x) { return static_cast<Scalar>(std::clamp(x, -1e15, 1e15)); };
  const Scalar share = rounded(kernel.laplace_share),
               square = rounded((kernel.smoothness - 1.5) / 3);
  std::vector<Values> columns(d);
  PairsOf<Values> pairs;
  pairs.gaps.resize(d);
  for (pairs.first = 0; pairs.first < points.rows(); pairs.first += kTileRows) {
    pairs.count = std::min<Index>(kTileRows, points.rows() - pairs.first);
    for (Index j = 0; j < d; ++j) {
      columns[j].setZero().head(pairs.count) =
          points.col(j).segment(pairs.first, pairs.count).unaryExpr(rounded);
    }
    const Index end = is_lower_triangle ? pairs.first + pairs.count : places.rows();
    for (Index place = 0; place < end; ++place) {
      Values r = Values::Zero(), l = Values::Zero();
      for (Index j = 0; j < d; ++j) {
        Values& gap = pairs.gaps[j];
        gap = (columns[j] - rounded(places(place, j))).abs().min(rounded(kernel.caps[j]));
        r += (static_cast<Scalar>(kernel.matern[j]) * gap).square();
        l += static_cast<Scalar>(kernel.laplace[j]) * gap;
      }
      // Further out the kernel is below rounding error, and products of it would be subnormal.
      r = r.min(Scalar{3600}).sqrt();
      pairs.decay = (1 - share) * decay_of(r);
      pairs.matern = (1 + r * (1 + square * r)) * pairs.decay;
      pairs.decay *= 1 + square * (r - 2);
      pairs.laplace = share * decay_of(l);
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

  Matrix solve(RowsView targets) const {
    Matrix result = targets;
    solve_lower(result);
    solve_upper(result);
    return result;
  }

  // From blocks of columns of L^-1, whose zeros above the diagonal save two thirds of the work.
  // L has only the square root of the system's condition number, so single precision serves.
  Vector inverse_diagonal() const {
    const Index n = lower_.rows();
    // Products of tinier entries would be subnormal, and slow.
    const Eigen::MatrixXf lower = (lower_.array().abs() > 1e-12).select(lower_, 0).cast<float>();
    Vector result(n);
    for (Index first = 0; first < n; first += kTileRows) {
      Eigen::MatrixXf block =
          Eigen::MatrixXf::Identity(n - first, std::min<Index>(kTileRows, n - first));
      lower.bottomRightCorner(n - first, n - first)
          .triangularView<Eigen::Lower>()
          .solveInPlace(block);
      result.segment(first, block.cols()) = block.colwise().squaredNorm().cast<double>();
    }
    return result;
  }

  void solve_lower(Matrix& block) const {
    lower_.triangularView<Eigen::Lower>().solveInPlace(block);
  }
  void solve_upper(Matrix& block) const {
    lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(block);
  }

 private:
  Matrix lower_;
};

}  // namespace

RidgeFit fit_ridge(const MaternLaplace& kernel, RowsView points, RowsView targets,
                   ConstVectorView weights) {
  RidgeFit fit{{}, Vector(points.rows()), Vector::Zero(points.rows())};
  const RidgeSystem system(kernel, points, weights, &fit.crowding);
  fit.heights = system.solve(targets);
  fit.precisions = system.inverse_diagonal();
  return fit;
}

RidgeEvidence ridge_evidence(const MaternLaplace& kernel, RowsView points, RowsView targets,
                             ConstVectorView weights, RowsView probes) {
  const Index n = points.rows(), d = points.cols(), count = 2 * d + 1;
  const auto outputs = static_cast<double>(targets.cols());
  const RidgeSystem system(kernel, points, weights, nullptr);
  const Matrix heights = system.solve(targets);
  const double variance = std::max(heights.cwiseProduct(targets).mean(), 1e-200);

  // The gradient is -tr(W dK) / 2, with W = heights heights' / variance - outputs (K + diag)^-1.
  // The outer products of `spread` average to that inverse.
  Matrix spread = probes * std::sqrt(outputs / static_cast<double>(probes.cols()));
  system.solve_upper(spread);
  Matrix left = Matrix::Zero(n + kTileRows, heights.cols() + spread.cols()), right(n, left.cols());
  left.topRows(n) << heights / std::sqrt(variance), spread;
  right << heights / std::sqrt(variance), -spread;
  // The information is that of one mix of the outputs. `changes` are each dK times its heights.
  Vector mix = Vector::Ones(heights.cols());
  for (Index c = 1; c < mix.size(); ++c) mix[c] = std::copysign(1.0, probes(c % n, 0));
  mix /= std::sqrt(variance);
  const Vector mixed = heights * mix;
  Matrix changes(n, count + 2);
  Vector gradient = Vector::Zero(count + 2);

  const Eigen::MatrixXf single_right = right.cast<float>().transpose();
  const auto share = static_cast<float>(kernel.laplace_share);
  Eigen::Matrix<float, kTileRows, Eigen::Dynamic> w;
  std::vector<SingleLane> sums(2 * count);
  const auto visit = [&](Index point, const PairsOf<SingleLane>& pairs) {
    if (point == 0) {
      w.noalias() = left.middleRows<kTileRows>(pairs.first).cast<float>() * single_right;
      for (SingleLane& sum : sums) sum.setZero();
    }
    const auto height = static_cast<float>(mixed[point]);
    const SingleLane pull = w.col(point);
    const auto add = [&](Index j, const auto& change) {
      sums[2 * j] += change * pull;
      sums[2 * j + 1] += change * height;
    };
    for (Index j = 0; j < d; ++j) {
      add(j, pairs.decay * pairs.gaps[j].square());
      add(d + j, pairs.laplace * pairs.gaps[j]);
    }
    add(2 * d, share * pairs.matern - (1 - share) * pairs.laplace);
    for (Index j = 0; point == n - 1 && j < count; ++j) {
      gradient[j] += sums[2 * j].cast<double>().sum() / 2;
      changes.col(j).segment(pairs.first, pairs.count) =
          -sums[2 * j + 1].head(pairs.count).cast<double>();
    }
  };
  for_each_pair<SingleLane>(kernel, points, points, false, visit);

  Vector rates = Vector::Ones(count + 2);
  rates.head(2 * d) << kernel.matern.array().square(), kernel.laplace;
  const Vector noises = kernel.nugget / weights.array();
  gradient[count] = -noises.dot(left.topRows(n).cwiseProduct(right).rowwise().sum()) / 2;
  changes.rightCols<2>() << noises.cwiseProduct(mixed), targets * mix;
  changes *= rates.asDiagonal();
  system.solve_lower(changes);
  return {gradient.cwiseProduct(rates), changes.transpose() * changes / 2};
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
