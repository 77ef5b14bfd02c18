// One value for each row of a tile, and the vector arithmetic on it. The whole core is compiled
// once for each instruction set, into separate modules, so these functions inline freely.
#pragma once

#include <vector>

#include "numeric/linalg.hpp"
#include "numeric/packets.hpp"
#include "numeric/special.hpp"

namespace mdplm {

constexpr int kTileRows = 64;
using Lane = Eigen::Array<double, kTileRows, 1>;
using SingleLane = Eigen::Array<float, kTileRows, 1>;
using Lanes = std::vector<Lane>;

// Stands for log 0. Unlike infinity it survives subtraction.
constexpr double kImpossible = -1e300;

// exp to a relative error of 1e-14. The argument is held to +-600, which keeps later products
// clear of overflow and of slow subnormal numbers.
inline Lane exp_lane(const Lane& argument) {
  // Adding this rounds to an integer, which then sits in the low bits.
  constexpr double kRounder = 0x1.8p52;
  Lane result = argument.max(-600.0).min(600.0);
  for (int i = 0; i < kTileRows; i += kPacketSize) {
    const Packet x = load_packet(&result[i]);
    const Packet shifted = x * (1 / kLogTwo) + kRounder;
    const Packet whole = shifted - kRounder;
    const Packet r = x - whole * 0.693147180369123816490 - whole * 1.90821492927058770002e-10;
    const Packet r2 = r * r, r4 = r2 * r2;
    const Packet low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
    const Packet middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
    const Packet high =
        (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
    const Packet series = low + r4 * (middle + r4 * high);
    store_packet(&result[i], (Packet)((Bits64)series + ((Bits64)shifted << 52)));
  }
  return result;
}

// exp(x) for x <= 0, to a relative error of 4e-7 (1 + |x|). The argument is held to -60.
inline SinglePacket exp_packet(SinglePacket x) {
  constexpr float kRounder = 0x1.8p23f;
  const SinglePacket lowest = broadcast(-60.0f);
  x = (x > lowest ? x : lowest) * static_cast<float>(1 / kLogTwo);
  const SinglePacket shifted = x + kRounder, r = x - (shifted - kRounder), r2 = r * r;
  // Taylor's series of 2^r
  const SinglePacket high = (9.618129108e-3f + r * 1.333355815e-3f) + r2 * 1.540353039e-4f;
  const SinglePacket series =
      (1 + r * 0.6931471806f) + r2 * ((0.2402265070f + r * 5.550410866e-2f) + r2 * high);
  return (SinglePacket)((Bits32)series + ((Bits32)shifted << 23));
}

inline void relative_exp(const Lane& scores, const Lane& peak, SingleLane& result) {
  for (int i = 0; i < kTileRows; i += kSinglePacketSize) {
    const auto part = [&](int at) { return load_packet(&scores[at]) - load_packet(&peak[at]); };
    store_packet(&result[i], exp_packet(narrow(part(i), part(i + kPacketSize))));
  }
}

// log of a positive, finite, normal number, to an error of 1e-15
inline Lane log_lane(const Lane& argument) {
  constexpr std::uint64_t kOne = 0x3ff0000000000000, kRootHalf = 0x3fe6a09e667f3bcd,
                          kTwoTo52 = 0x4330000000000000;
  Lane result;
  for (int i = 0; i < kTileRows; i += kPacketSize) {
    // x = 2^exponent m, with m between the square roots of 1/2 and 2
    const Bits64 bits = (Bits64)load_packet(&argument[i]),
                 biased = (bits + (kOne - kRootHalf)) >> 52;
    const Packet exponent = (Packet)(biased | kTwoTo52) - (0x1p52 + 1023);
    const Packet m = (Packet)(bits - (biased << 52) + kOne);
    const Packet s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const Packet low = (2 + z * (2. / 3)) + z2 * (2. / 5 + z * (2. / 7));
    const Packet high = (2. / 9 + z * (2. / 11)) + z2 * (2. / 13 + z * (2. / 15)) + z4 * (2. / 17);
    store_packet(&result[i], exponent * kLogTwo + s * (low + z4 * high));
  }
  return result;
}

// log(1 + exp(x))
inline Lane softplus_lane(const Lane& x) { return x.max(0.0) + log_lane(1 + exp_lane(-x.abs())); }

inline Lane logistic_lane(const Lane& x) { return (1 + exp_lane(-x)).inverse(); }

inline Lane cos_lane(const Lane& x) {
  Lane result = (x - 2 * kPi * (x / (2 * kPi)).rint()).square() / 4;
  for (int i = 0; i < kTileRows; i += kPacketSize) {
    const Packet square = load_packet(&result[i]);  // of half the angle
    Packet sine = broadcast(1.0);
    for (int k = 20; k > 0; k -= 2) sine = 1 - sine * (square * (1.0 / (k * (k + 1))));
    store_packet(&result[i], 1 - 2 * square * sine * sine);
  }
  return result;
}

inline Lane log_gamma_lane(const Lane& x) {
  const Lane shifted = x + kStirlingStart;
  Lane product, remainder;
  for (int i = 0; i < kTileRows; i += kPacketSize) {
    const Packet value = load_packet(&x[i]), inverse = 1 / load_packet(&shifted[i]);
    // x (x + 1) ... (x + 7) / (x + 8)^8, with the factors paired from both ends
    const Packet pair = value * (value + 7), square = inverse * inverse, fourth = square * square;
    store_packet(&product[i], (pair * (pair + 6) * fourth) * ((pair + 10) * (pair + 12) * fourth));
    store_packet(&remainder[i], stirling_remainder(inverse) + kHalfLogTwoPi);
  }
  static_assert(kStirlingStart == 8);
  return (x - 0.5) * log_lane(shifted) - shifted + remainder - log_lane(product);
}

// Turns log weights into probabilities, and returns the logarithm of their sum.
inline Lane normalize(Lane* scores, Index count) {
  Lane peak = scores[0], total = Lane::Zero();
  for (Index k = 1; k < count; ++k) peak = peak.max(scores[k]);
  for (Index k = 0; k < count; ++k) total += scores[k] = exp_lane(scores[k] - peak);
  const Lane inverse = total.inverse();
  for (Index k = 0; k < count; ++k) scores[k] *= inverse;
  return peak + log_lane(total);
}

// Passes consume(place, start + sum_j weights[j] * column(j)) for kSums packets from `first`.
// Having several sums in flight hides the latency of each.
template <int kSums, class Scalar, class Columns, class Consumer>
inline void combine_packets(int first, const Columns& column, const Scalar* weights, Index count,
                            Scalar start, const Consumer& consume) {
  constexpr int kWidth = kPacketBytes / sizeof(Scalar);
  decltype(broadcast(start)) sums[kSums];
  for (auto& sum : sums) sum = broadcast(start);
  for (Index j = 0; j < count; ++j) {
    const Scalar* values = column(j) + first;
    const auto weight = broadcast(weights[j]);
    for (int s = 0; s < kSums; ++s) sums[s] += weight * load_packet(values + s * kWidth);
  }
  for (int s = 0; s < kSums; ++s) consume(first + s * kWidth, sums[s]);
}

// The same for a whole tile, or if its `rows` fit in one packet, for that packet alone
template <class Scalar, class Columns, class Consumer>
inline void combine_columns(Index rows, const Columns& column, const Scalar* weights, Index count,
                            Scalar start, const Consumer& consume) {
  if (rows <= kPacketSize) return combine_packets<1>(0, column, weights, count, start, consume);
  for (int first = 0; first < kTileRows; first += 8 * kPacketBytes / sizeof(Scalar)) {
    combine_packets<8>(first, column, weights, count, start, consume);
  }
}

}  // namespace mdplm
