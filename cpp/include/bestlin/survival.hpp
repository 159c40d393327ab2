// For models of the Cox loss.
#pragma once

#include <map>
#include <vector>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"
#include "bestlin/options.hpp"
#include "bestlin/result.hpp"

namespace bestlin {

/// The times as a fit reads them: those that differ only by rounding get the least of their values.
BESTLIN_API std::vector<double> tied_times(Span times);

/// Harrell's C: of the pairs within a stratum whose order is known, the weighted share that the risks get
/// right. With `entry`, an event is compared only with rows that are at risk then. The last three spans may
/// be empty. Of `options`, only the poll counts.
BESTLIN_API double concordance(Span risks, Span times, Span events, Span weights = {}, Span strata = {},
                               Span entry = {}, const CommonOptions& options = {});

/// The probability of no event up to and including each time, one time after
/// another. The log risks come from predict(). `strata` has each row's, unless the fit had none. Of
/// `options`, only the poll counts.
BESTLIN_API std::vector<double> predict_survival(const Result& cox, Span log_risks, Span times,
                                                 Span strata = {}, const CommonOptions& options = {});

/// The same for many calls, each of which then costs only a search for its times.
class BESTLIN_API SurvivalCurves {
 public:
  explicit SurvivalCurves(const std::vector<Hazard>& hazards);
  std::vector<double> operator()(Span log_risks, Span times, Span strata = {},
                                 const CommonOptions& options = {}) const;

 private:
  struct Steps {
    std::vector<double> starts;
    std::vector<double> log_hazards;
  };
  std::map<double, Steps> strata_;
};

}  // namespace bestlin
