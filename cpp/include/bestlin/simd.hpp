// The instruction set of the kernels: "avx512", "avx2" or "baseline" (SSE2 or NEON).
#pragma once

#include <string>
#include <vector>

#include "bestlin/export.hpp"

namespace bestlin {

/// The levels that this CPU can run, the fastest first.
BESTLIN_API std::vector<std::string> simd_levels();

/// The level in use: the fastest, unless the variable BESTLIN_SIMD or set_simd_level() chose another.
BESTLIN_API std::string simd_level();

/// Applies to the whole process. Throws std::invalid_argument for a level that is not in simd_levels().
BESTLIN_API void set_simd_level(const std::string& level);

/// The threads that a call takes if its options name none: OpenMP's current limit.
BESTLIN_API int default_threads();

}  // namespace bestlin
