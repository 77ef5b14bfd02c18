// One value for each row of a tile, and the vector arithmetic on it. The whole core is compiled
// once for each instruction set, into separate modules, so these functions inline freely.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "numeric/linalg.hpp"
#include "numeric/special.hpp"

namespace mdplm {

constexpr int kTileRows = 64;
using Lane = Eigen::Array<double, kTileRows, 1>;
using Lanes = std::vector<Lane>;

// Stands for log 0. Unlike infinity it survives subtraction.
constexpr double kImpossible = -1e300;

#ifdef __AVX2__
constexpr int kPacketSize = 4;
#else
constexpr int kPacketSize = 2;
#endif
typedef double Packet __attribute__((vector_size(8 * kPacketSize)));
typedef std::uint64_t PacketBits __attribute__((vector_size(8 * kPacketSize)));

inline Packet load_packet(const double* source) {
  Packet packet;
  std::memcpy(&packet, source, sizeof packet);
  return packet;
}

inline void store_packet(double* target, Packet packet) {
  std::memcpy(target, &packet, sizeof packet);
}

inline Packet broadcast(double value) { return value - Packet{}; }

// Adding this rounds a double to an integer, which then sits in its low bits.
constexpr double kRoundingShift = 6755399441055744.0;

// exp to a relative error of 1e-14. The argument is held to +-600, which keeps later products
// clear of overflow and of slow subnormal numbers.
inline Lane exp_lane(const Lane& argument) {
  Lane result = argument.max(-600.0).min(600.0);
  for (int i = 0; i < kTileRows; i += kPacketSize) {
    const Packet x = load_packet(&result[i]);
    const Packet shifted = x * (1 / kLogTwo) + kRoundingShift;
    const Packet whole = shifted - kRoundingShift;
    const Packet r = x - whole * 0.693147180369123816490 - whole * 1.90821492927058770002e-10;
    const Packet r2 = r * r, r4 = r2 * r2;
    const Packet low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
    const Packet middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
    const Packet high =
        (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
    const Packet series = low + r4 * (middle + r4 * high);
    store_packet(&result[i], (Packet)((PacketBits)series + ((PacketBits)shifted << 52)));
  }
  return result;
}

inline Lane log_lane(const Lane& x) { return x.log(); }

// log(1 + exp(x))
inline Lane softplus_lane(const Lane& x) { return x.max(0.0) + log_lane(1 + exp_lane(-x.abs())); }

inline Lane logistic_lane(const Lane& x) { return (1 + exp_lane(-x)).inverse(); }

inline Lane cos_lane(const Lane& x) {
  const Lane half = (x - 2 * kPi * (x / (2 * kPi)).rint()) / 2;
  const Lane square = half.square();
  Lane sine = Lane::Ones();
  for (int k = 20; k > 0; k -= 2) sine = 1 - sine * square * (1.0 / (k * (k + 1)));
  return 1 - 2 * square * sine.square();
}

inline Lane log_gamma_lane(const Lane& x) {
  const Lane shifted = x + kStirlingStart;
  const Lane inverse = shifted.inverse();
  Lane product = x * inverse;
  for (int k = 1; k < kStirlingStart; ++k) product *= (x + k) * inverse;
  return (x - 0.5) * log_lane(shifted) - shifted + kHalfLogTwoPi + stirling_remainder(inverse) -
         log_lane(product);
}

// Sets `relative` to exp(score - peak), where the returned peak is each row's highest score.
inline Lane exp_relative(const Lane* scores, Index count, Lane* relative) {
  Lane peak = scores[0];
  for (Index k = 1; k < count; ++k) peak = peak.max(scores[k]);
  for (Index k = 0; k < count; ++k) relative[k] = exp_lane(scores[k] - peak);
  return peak;
}

// Turns log weights into probabilities, and returns the logarithm of their sum.
inline Lane normalize(Lane* scores, Index count) {
  const Lane peak = exp_relative(scores, count, scores);
  Lane total = scores[0];
  for (Index k = 1; k < count; ++k) total += scores[k];
  const Lane inverse = total.inverse();
  for (Index k = 0; k < count; ++k) scores[k] *= inverse;
  return peak + log_lane(total);
}

// start + sum_j weights[j] * column(j), with eight sums in flight to hide the latency of each
template <class Columns, class Consumer>
inline void combine_columns(const Columns& column, const double* weights, Index count, double start,
                            const Consumer& consume) {
  constexpr int kSums = 8;
  for (int first = 0; first < kTileRows; first += kSums * kPacketSize) {
    Packet sums[kSums];
    for (Packet& sum : sums) sum = broadcast(start);
    for (Index j = 0; j < count; ++j) {
      const double* values = column(j) + first;
      const Packet weight = broadcast(weights[j]);
      for (int s = 0; s < kSums; ++s) sums[s] += weight * load_packet(values + s * kPacketSize);
    }
    for (int s = 0; s < kSums; ++s) consume(first + s * kPacketSize, sums[s]);
  }
}

}  // namespace mdplm
