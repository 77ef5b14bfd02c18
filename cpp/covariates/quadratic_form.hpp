// The log density of a Gaussian kernel on a tile: c - |F x - F mu|^2 / 2.
//
// This is most of a sweep's arithmetic, and single precision does it twice as fast. That is used
// only while sampling, and only if no product F_ij x_j or element of F mu exceeds 64 in size. Each
// element of F (x - mu) is then off by at most 4e-6 (d + 1)^2, and typically by 1e-7.
#pragma once

#include "data/tile.hpp"

namespace mdplm {

class QuadraticForm {
 public:
  explicit QuadraticForm(const std::vector<int>& columns)
      : columns_(columns),
        d_(static_cast<int>(columns.size())),
        singles_(d_),
        size_(d_ + 1 + packed_size(d_)),
        single_parameters_(size_) {}

  // `parameters` holds F mu, c, and the packed F.
  void add_log_density(const double* parameters, const Tile& tile, Lane& total) {
    if (tile.allows_single) {
      if (loads_ != tile.loads()) copy_columns(tile);
      const ConstVectorView given(parameters, size_);
      const double largest =
          std::max(given.head(d_).cwiseAbs().maxCoeff(),
                   largest_value_ * given.tail(packed_size(d_)).cwiseAbs().maxCoeff());
      if (largest <= kLargestProduct) {
        single_parameters_ = given.cast<float>();
        const SingleLane* lanes = singles_.data();
        return add(
            tile.size(), [=](Index j) { return lanes[j].data(); }, single_parameters_.data(),
            parameters[d_], total);
      }
    }
    const Lane* lanes = &tile[0];
    const int* columns = columns_.data();
    add(
        tile.size(), [=](Index j) { return lanes[columns[j]].data(); }, parameters, parameters[d_],
        total);
  }

 private:
  static constexpr double kLargestProduct = 64;

  void copy_columns(const Tile& tile) {
    SingleLane sizes = SingleLane::Zero();
    for (int j = 0; j < d_; ++j) {
      const double* values = tile[columns_[j]].data();
      for (int i = 0; i < kTileRows; i += kSinglePacketSize) {
        store_packet(&singles_[j][i],
                     narrow(load_packet(values + i), load_packet(values + i + kPacketSize)));
      }
      sizes = sizes.max(singles_[j].abs());
    }
    largest_value_ = sizes.maxCoeff();
    loads_ = tile.loads();
  }

  template <class Columns, class Scalar>
  void add(int rows, const Columns& column, const Scalar* parameters, double constant,
           Lane& total) const {
    alignas(kPacketBytes) Scalar squares[kTileRows];
    const Scalar* factor = parameters + d_ + 1;
    combine_columns(rows, column, factor, 1, -parameters[0],
                    [&](int i, auto z) { store_packet(squares + i, z * z); });
    for (int row = 1; row < d_; ++row) {
      combine_columns(rows, column, factor += row, row + 1, -parameters[row], [&](int i, auto z) {
        store_packet(squares + i, load_packet(squares + i) + z * z);
      });
    }
    const int end = rows <= kPacketSize ? kPacketSize : kTileRows;
    for (int i = 0; i < end; ++i) total[i] += constant - 0.5 * squares[i];
  }

  std::vector<int> columns_;
  int d_;
  std::vector<SingleLane> singles_;
  Index size_, loads_ = -1;
  Eigen::VectorXf single_parameters_;
  double largest_value_ = 0;
};

}  // namespace mdplm
