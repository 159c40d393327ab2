// The products of bytes, with one instruction to multiply and add. Compiled with -mavx512vnni too.
#if defined(__x86_64__)
#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace bestlin::kernels {
namespace {

#include "kernels/avx512_lanes.inc"

constexpr int kByteColumns = 5;

inline Sums add_pair_products(Sums sums, Sums a, Sums b) {
  return Sums(_mm512_dpwssd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}

#include "kernels/bytes.inc"

}  // namespace

const ByteTable kAvx512Vnni = kByteTable;

}  // namespace bestlin::kernels
#endif
