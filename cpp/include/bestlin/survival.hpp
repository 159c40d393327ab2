// For models of the Cox loss.
#pragma once

#include <vector>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"
#include "bestlin/options.hpp"
#include "bestlin/result.hpp"

namespace bestlin {

/// The times as a fit reads them: those that differ only by rounding get the least of their values.
BESTLIN_API std::vector<double> tied_times(Span times);

/// Harrell's C: of the pairs within a stratum whose order is known, the weighted share that the risks get
/// right. The weights and the strata may be empty. Of `options`, only the poll counts.
BESTLIN_API double concordance(Span risks, Span times, Span events, Span weights = {}, Span strata = {},
                               const CommonOptions& options = {});

/// The probability of no event up to and including each time, one time after
/// another. The log risks come from predict(). `strata` has each row's, unless the fit had none.
BESTLIN_API std::vector<double> predict_survival(const Result& cox, Span log_risks, Span times,
                                                 Span strata = {});

}  // namespace bestlin
