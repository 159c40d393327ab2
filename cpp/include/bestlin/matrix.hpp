// X as a fit reads it, whatever its storage. Of `options`, only the threads and the poll count.
#pragma once

#include <vector>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

/// Writes all the entries to `out`, one column after another.
BESTLIN_API void copy_entries(const MatrixView& X, double* out, const CommonOptions& options = {});

/// Xᵀ right. `right` has a run of X.rows values for each vector, and the result one of X.columns.
BESTLIN_API std::vector<double> transposed_product(const MatrixView& X, Span right,
                                                   const CommonOptions& options = {});

}  // namespace bestlin
