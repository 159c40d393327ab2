// Eight lanes. Compiled with -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma.
#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace bestlin::kernels {
namespace {

using Lanes = double __attribute__((vector_size(64)));
constexpr int kTileColumns = 6;

inline Lanes load(const double* from) { return _mm512_loadu_pd(from); }
inline Lanes load(const float* from) { return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(from)); }
inline Lanes load(const std::int8_t* from) {
  return _mm512_cvtepi64_pd(_mm512_maskz_cvtepi8_epi64(0xFF, _mm_loadu_si64(from)));
}
inline Lanes load(const std::uint8_t* from) {
  return _mm512_cvtepi64_pd(_mm512_maskz_cvtepu8_epi64(0xFF, _mm_loadu_si64(from)));
}

inline Lanes broadcast(double value) { return _mm512_set1_pd(value); }

inline __m256d fold(Lanes x) {
  return _mm512_maskz_extractf64x4_pd(0xF, x, 0) + _mm512_maskz_extractf64x4_pd(0xF, x, 1);
}

inline void sum_lanes(Lanes a, Lanes b, Lanes c, Lanes d, double* sums) {
  const __m256d ab = _mm256_hadd_pd(fold(a), fold(b));
  const __m256d cd = _mm256_hadd_pd(fold(c), fold(d));
  _mm256_storeu_pd(sums, _mm256_permute2f128_pd(ab, cd, 0x20) + _mm256_permute2f128_pd(ab, cd, 0x31));
}

inline Lanes round_to_bytes(Lanes values, std::uint8_t* to) {
  // Adding 2⁵² leaves the nearest whole number in the lowest bits.
  const Lanes shifted = values + 0x1p52;
  _mm_storeu_si64(to, _mm512_maskz_cvtepi64_epi8(0xFF, _mm512_castpd_si512(shifted)));
  return shifted - 0x1p52;
}

using Sums = std::int32_t __attribute__((vector_size(64)));
constexpr int kByteColumns = 4;

inline Sums widen(const std::uint8_t* from) {
  return Sums(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}
inline Sums add_pair_products(Sums sums, Sums a, Sums b) {
  return sums + Sums(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

#include "kernels/table.inc"

}  // namespace

const Table kAvx512 = make_table("avx512");

}  // namespace bestlin::kernels
