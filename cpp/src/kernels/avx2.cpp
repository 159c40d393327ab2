// Four lanes. Compiled with -mavx2 -mfma.
#if defined(__x86_64__)
#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace bestlin::kernels {
namespace {

using Lanes = double __attribute__((vector_size(32)));
constexpr int kTileColumns = 3;

inline __m128i four_bytes(const void* from) {
  int bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return _mm_cvtsi32_si128(bytes);
}

inline Lanes load(const double* from) { return _mm256_loadu_pd(from); }
inline Lanes load(const float* from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
inline Lanes load(const std::int8_t* from) { return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(four_bytes(from))); }
inline Lanes load(const std::uint8_t* from) {
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(four_bytes(from)));
}

inline Lanes broadcast(double value) { return _mm256_set1_pd(value); }

inline void sum_lanes(Lanes a, Lanes b, Lanes c, Lanes d, double* sums) {
  const __m256d ab = _mm256_hadd_pd(a, b);
  const __m256d cd = _mm256_hadd_pd(c, d);
  _mm256_storeu_pd(sums, _mm256_permute2f128_pd(ab, cd, 0x20) + _mm256_permute2f128_pd(ab, cd, 0x31));
}

inline Lanes within_a_byte(Lanes values) {
  return _mm256_min_pd(_mm256_max_pd(values, Lanes{}), broadcast(255));
}

inline Lanes round_to_bytes(Lanes values, std::uint8_t* to) {
  // Adding 2⁵² leaves the nearest whole number in the lowest bits.
  const Lanes shifted = values + 0x1p52;
  const __m256i picked = _mm256_shuffle_epi8(_mm256_castpd_si256(shifted),
                                             _mm256_setr_epi32(~0xF7FF, -1, -1, -1, 0x0800FFFF, -1, -1, -1));
  const int bytes =
      _mm_cvtsi128_si32(_mm_or_si128(_mm256_castsi256_si128(picked), _mm256_extracti128_si256(picked, 1)));
  __builtin_memcpy(to, &bytes, sizeof bytes);
  return shifted - 0x1p52;
}

using Sums = std::int32_t __attribute__((vector_size(32)));
constexpr int kByteColumns = 2;

inline Sums widen(const std::uint8_t* from) {
  return Sums(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
inline Sums add_pair_products(Sums sums, Sums a, Sums b) {
  return sums + Sums(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

// The bytes of the four codes, in every lane. A word's upper half looks up the first, which is 0.
inline Sums call_table(std::uint8_t missing) {
  return Sums{} + static_cast<std::int32_t>(missing * 0x100U + kCallStep * 0x2010000U);
}
inline Sums call_bytes(Sums table, Sums codes) {
  return Sums(_mm256_shuffle_epi8(__m256i(table), __m256i(codes)));
}

// For each byte of codes, the halves of the four doubles that it picks.
struct Picks {
  constexpr Picks() {
    for (int byte = 0; byte < 256; ++byte) {
      for (int half = 0; half < 8; ++half) of[byte][half] = 2 * ((byte >> (half / 2 * 2)) & 3) + half % 2;
    }
  }
  alignas(32) std::int32_t of[256][8] = {};
};
constexpr Picks kPicks;

using CallValues = Lanes;
inline CallValues call_values(const double* four) { return load(four); }
inline Lanes decode(const CallValues& values, const std::uint8_t* codes, int vector) {
  const __m256i picks = _mm256_load_si256(reinterpret_cast<const __m256i*>(kPicks.of[codes[vector]]));
  return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(values), picks));
}

#include "kernels/table.inc"

}  // namespace

const Table kAvx2 = make_table("avx2");

}  // namespace bestlin::kernels
#endif
