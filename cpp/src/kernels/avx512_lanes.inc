// What the two files for AVX-512 share.

using Lanes = double __attribute__((vector_size(64)));
using Sums = std::int32_t __attribute__((vector_size(64)));

inline __m256d fold(Lanes x) {
  return _mm512_maskz_extractf64x4_pd(0xF, x, 0) + _mm512_maskz_extractf64x4_pd(0xF, x, 1);
}

inline void sum_lanes(Lanes a, Lanes b, Lanes c, Lanes d, double* sums) {
  const __m256d ab = _mm256_hadd_pd(fold(a), fold(b));
  const __m256d cd = _mm256_hadd_pd(fold(c), fold(d));
  _mm256_storeu_pd(sums, _mm256_permute2f128_pd(ab, cd, 0x20) + _mm256_permute2f128_pd(ab, cd, 0x31));
}

inline Sums widen(const std::uint8_t* from) {
  return Sums(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}

// The bytes of the four codes, in every lane. A word's upper half looks up the first, which is 0.
inline Sums call_table(std::uint8_t missing) {
  return Sums{} + static_cast<std::int32_t>(missing * 0x100U + kCallStep * 0x2010000U);
}
inline Sums call_bytes(Sums table, Sums codes) {
  return Sums(_mm512_shuffle_epi8(__m512i(table), __m512i(codes)));
}
