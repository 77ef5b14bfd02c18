// The generator, xoshiro256++ (Blackman and Vigna 2021), with uniform and normal variates. The
// standard library's distributions differ by platform, so none is used.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace mdplm {

// Marsaglia and Tsang's (2000) ziggurat: 256 strips of equal area under exp(-x^2 / 2).
struct Ziggurat {
  static constexpr double kTail = 3.6541528853610088, kArea = 0.004928673233974655;
  std::array<double, 257> edge, height;

  Ziggurat() {
    edge[1] = kTail;
    height[1] = std::exp(-kTail * kTail / 2);
    edge[0] = kArea / height[1];
    height[0] = 0;
    for (int i = 2; i < 256; ++i) {
      height[i] = height[i - 1] + kArea / edge[i - 1];
      edge[i] = std::sqrt(-2 * std::log(height[i]));
    }
    edge[256] = 0;
    height[256] = 1;
  }
};
inline const Ziggurat kZiggurat;

class Rng {
 public:
  explicit Rng(std::uint64_t seed) {
    for (std::uint64_t& word : state_) {  // SplitMix64
      std::uint64_t z = seed += 0x9e3779b97f4a7c15;
      z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
      z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
      word = z ^ (z >> 31);
    }
  }

  [[gnu::always_inline]] std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = rotate(a + d, 23) + a, shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = rotate(d, 45);
    return result;
  }

  // Never 0 or 1
  [[gnu::always_inline]] double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12)) + 0.5) * 0x1p-52;
  }

  int below(int count) { return static_cast<int>(uniform() * count); }

  double normal() {
    while (true) {
      const std::uint64_t word = bits();
      const unsigned strip = word & 255;
      const double x = static_cast<double>(static_cast<std::int64_t>(word) >> 11) * 0x1p-52 *
                       kZiggurat.edge[strip];
      if (std::abs(x) < kZiggurat.edge[strip + 1]) return x;
      if (strip == 0) return std::copysign(normal_tail(), x);
      const double low = kZiggurat.height[strip], high = kZiggurat.height[strip + 1];
      if (low + uniform() * (high - low) < std::exp(-x * x / 2)) return x;
    }
  }

 private:
  static std::uint64_t rotate(std::uint64_t x, int k) { return (x << k) | (x >> (64 - k)); }

  double normal_tail() {
    while (true) {
      const double excess = -std::log(uniform()) / Ziggurat::kTail;
      if (-2 * std::log(uniform()) > excess * excess) return Ziggurat::kTail + excess;
    }
  }

  std::array<std::uint64_t, 4> state_;
};

}  // namespace mdplm
