// Sums over rows whose rounding does not depend on the number of threads.
#pragma once

#include "linalg/types.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

// Sums, in a fixed order, what `add` gives for each block of rows. While the sum is small the blocks run in
// parallel; otherwise they run in turn, and `add` is free to use the threads.
Mat sum_over_blocks(Index rows, Index block_rows, Index sum_rows, Index sum_columns, double work,
                    const std::function<void(Range, MatRef)>& add);

// The height of the blocks that are packed for a Gram matrix: nearly equal, and in whole cache lines.
Index gram_block_rows(Index rows);

}  // namespace bestlin
