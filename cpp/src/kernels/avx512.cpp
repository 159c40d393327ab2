// Eight lanes. Compiled with -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma.
#if defined(__x86_64__)
#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace bestlin::kernels {
namespace {

#include "kernels/avx512_lanes.inc"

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

inline Lanes within_a_byte(Lanes values) {
  return _mm512_maskz_min_pd(0xFF, _mm512_maskz_max_pd(0xFF, values, Lanes{}), broadcast(255));
}

inline Lanes round_to_bytes(Lanes values, std::uint8_t* to) {
  // Adding 2⁵² leaves the nearest whole number in the lowest bits.
  const Lanes shifted = values + 0x1p52;
  _mm_storeu_si64(to, _mm512_maskz_cvtepi64_epi8(0xFF, _mm512_castpd_si512(shifted)));
  return shifted - 0x1p52;
}

constexpr int kByteColumns = 4;

inline Sums add_pair_products(Sums sums, Sums a, Sums b) {
  return sums + Sums(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

// The four values twice, since a permutation also reads the bit above a code.
using CallValues = Lanes;
inline CallValues call_values(const double* four) {
  return _mm512_maskz_broadcast_f64x4(0xFF, _mm256_loadu_pd(four));
}
inline Lanes decode(const CallValues& values, const std::uint8_t* codes, int /*vector*/) {
  using Bits = std::uint64_t __attribute__((vector_size(64)));
  std::int32_t bits = 0;  // Four bytes are broadcast by the load alone, and two are not.
  __builtin_memcpy(&bits, codes, sizeof bits);
  const Bits picks = Bits(_mm512_set1_epi32(bits)) >> Bits{0, 2, 4, 6, 8, 10, 12, 14};
  return _mm512_maskz_permutexvar_pd(0xFF, __m512i(picks), values);
}

#include "kernels/table.inc"

}  // namespace

const Table kAvx512 = make_table("avx512");

}  // namespace bestlin::kernels
#endif
