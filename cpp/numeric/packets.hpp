// As many numbers as fit in one vector register, in the vector notation of GCC and Clang.
#pragma once

#include <cstdint>
#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace mdplm {

#ifdef __AVX2__
constexpr int kPacketBytes = 32;
#else
constexpr int kPacketBytes = 16;
#endif
constexpr int kPacketSize = kPacketBytes / 8, kSinglePacketSize = kPacketBytes / 4;

typedef double Packet __attribute__((vector_size(kPacketBytes)));
typedef float SinglePacket __attribute__((vector_size(kPacketBytes)));
typedef std::uint64_t Bits64 __attribute__((vector_size(kPacketBytes)));
typedef std::uint32_t Bits32 __attribute__((vector_size(kPacketBytes)));

inline Packet broadcast(double value) { return value - Packet{}; }
inline SinglePacket broadcast(float value) { return value - SinglePacket{}; }

// The same, at any address. Copying with memcpy would let the compiler split each move in two.
typedef double LoosePacket __attribute__((vector_size(kPacketBytes), aligned(8)));
typedef float LooseSinglePacket __attribute__((vector_size(kPacketBytes), aligned(4)));

inline Packet load_packet(const double* source) {
  return *reinterpret_cast<const LoosePacket*>(source);
}
inline SinglePacket load_packet(const float* source) {
  return *reinterpret_cast<const LooseSinglePacket*>(source);
}
inline void store_packet(double* target, Packet packet) {
  *reinterpret_cast<LoosePacket*>(target) = packet;
}
inline void store_packet(float* target, SinglePacket packet) {
  *reinterpret_cast<LooseSinglePacket*>(target) = packet;
}

inline SinglePacket narrow(Packet low, Packet high) {
#ifdef __AVX2__
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
  return SinglePacket{static_cast<float>(low[0]), static_cast<float>(low[1]),
                      static_cast<float>(high[0]), static_cast<float>(high[1])};
#endif
}

// Rows become columns.
inline void transpose(Packet (&square)[kPacketSize]) {
#ifdef __AVX2__
  const __m256d ab0 = _mm256_unpacklo_pd(square[0], square[1]),
                ab1 = _mm256_unpackhi_pd(square[0], square[1]);
  const __m256d cd0 = _mm256_unpacklo_pd(square[2], square[3]),
                cd1 = _mm256_unpackhi_pd(square[2], square[3]);
  square[0] = _mm256_insertf128_pd(ab0, _mm256_castpd256_pd128(cd0), 1);
  square[1] = _mm256_insertf128_pd(ab1, _mm256_castpd256_pd128(cd1), 1);
  square[2] = _mm256_permute2f128_pd(ab0, cd0, 0x31);
  square[3] = _mm256_permute2f128_pd(ab1, cd1, 0x31);
#else
  const Packet first = square[0], second = square[1];
  square[0] = Packet{first[0], second[0]};
  square[1] = Packet{first[1], second[1]};
#endif
}

}  // namespace mdplm
