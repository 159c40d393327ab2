// Two lanes: SSE2 on x86-64, NEON on Arm.
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "kernels/kernels.hpp"

namespace bestlin::kernels {
namespace {

using Lanes = double __attribute__((vector_size(16)));
#if defined(__aarch64__)
constexpr int kTileColumns = 6;
#else
constexpr int kTileColumns = 3;
#endif

template <class T>
inline Lanes load(const T* from) {
  return Lanes{static_cast<double>(from[0]), static_cast<double>(from[1])};
}

inline Lanes broadcast(double value) { return Lanes{value, value}; }

inline void sum_lanes(Lanes a, Lanes b, Lanes c, Lanes d, double* sums) {
  sums[0] = a[0] + a[1];
  sums[1] = b[0] + b[1];
  sums[2] = c[0] + c[1];
  sums[3] = d[0] + d[1];
}

inline Lanes within_a_byte(Lanes values) {
  const Lanes low = values > Lanes{} ? values : Lanes{};
  return low < broadcast(255) ? low : broadcast(255);
}

inline Lanes round_to_bytes(Lanes values, std::uint8_t* to) {
  const Lanes rounded = (values + 0x1p52) - 0x1p52;
  to[0] = static_cast<std::uint8_t>(rounded[0]);
  to[1] = static_cast<std::uint8_t>(rounded[1]);
  return rounded;
}

using Sums = std::int32_t __attribute__((vector_size(16)));
constexpr int kByteColumns = 2;

inline Sums widen(const std::uint8_t* from) {
  using Bytes = std::uint8_t __attribute__((vector_size(8)));
  using Words = std::int16_t __attribute__((vector_size(16)));
  Bytes bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return Sums(__builtin_convertvector(bytes, Words));
}

// The words of `a` are bytes, so they are never negative.
inline Sums add_pair_products(Sums sums, Sums a, Sums b) {
#if defined(__SSE2__)
  return sums + Sums(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  return sums + (a & 0xFFFF) * (((b & 0xFFFF) ^ 0x8000) - 0x8000) + (a >> 16) * (b >> 16);
#endif
}

// SSE2 cannot look bytes up, so they are worked out.
inline Sums call_table(std::uint8_t missing) { return Sums{} + missing * 0x10001; }
inline Sums call_bytes(Sums table, Sums codes) {
  using Words = std::int16_t __attribute__((vector_size(16)));
  const auto code = Words(codes);
  return (Sums(code == 1) & table) | (Sums(code > 1) & Sums((code - 1) * std::int16_t{kCallStep}));
}

// The values of every pair of codes.
struct CallValues {
  Lanes pairs[kCodes * kCodes];
};
inline CallValues call_values(const double* four) {
  CallValues values;
  for (int pair = 0; pair < kCodes * kCodes; ++pair)
    values.pairs[pair] = Lanes{four[pair % 4], four[pair / 4]};
  return values;
}
inline Lanes decode(const CallValues& values, const std::uint8_t* codes, int vector) {
  return values.pairs[(codes[vector / 2] >> (vector % 2 * 4)) & 15];
}

#include "kernels/table.inc"

}  // namespace

const Table kBaseline = make_table("baseline");

}  // namespace bestlin::kernels
