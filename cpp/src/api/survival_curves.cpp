#include <algorithm>
#include <cmath>
#include <map>

#include "bestlin/survival.hpp"
#include "linalg/types.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {

SurvivalCurves::SurvivalCurves(const std::vector<Hazard>& hazards) {
  require(!hazards.empty(), "This model has no baseline hazard; fit it with the Cox loss.");
  for (const Hazard& step : hazards) {
    require(std::isfinite(step.stratum), "A step of the baseline hazard has NaN or infinity as its stratum.");
    strata_[step.stratum].starts.push_back(step.time);
    strata_[step.stratum].log_hazards.push_back(step.log_cumulative);
  }
  // A step comes slightly early, since the time 0.3 has reached an event that rounding put at 3 × 0.1.
  for (auto& [stratum, steps] : strata_) {
    const std::vector<double> times = steps.starts;
    for (Index i = 0; i < count(times); ++i) {
      const double before = times[i] - (i > 0 ? times[i - 1] : 0.0);
      const double after = i + 1 < count(times) ? times[i + 1] - times[i] : kInfinity;
      steps.starts[i] -= std::min(1e-12 * times[i], 1e-6 * std::min(before, after));
    }
  }
}

std::vector<double> SurvivalCurves::operator()(Span log_risks, Span times, Span strata,
                                               const CommonOptions& options) const {
  const Session session(1, options.poll);
  const Index rows = log_risks.size();
  for (Index t = 0; t < times.size(); ++t)
    require(times.data()[t] >= 0, "A time is ", times.data()[t], "; each must be 0 or more.");
  require(strata.size() == rows || (strata.size() == 0 && strata_.size() == 1), "There are ", strata.size(),
          " strata for ", rows, " log risks; give each row's.");
  std::map<double, Indices> members;
  for (Index i = 0; i < rows; ++i) {
    const double stratum = strata.size() > 0 ? strata.data()[i] : strata_.begin()->first;
    require(std::isfinite(stratum) && std::isfinite(log_risks.data()[i]), "Row ", i,
            " has NaN or infinity as its stratum or log risk; give finite values.");
    require(strata_.count(stratum) > 0, "The stratum ", stratum,
            " had no event in the fit, so it has no baseline hazard; drop its rows.");
    members[stratum].push_back(i);
  }
  std::vector<double> curves(rows * times.size(), 1.0);
  for (Index t = 0; t < times.size(); ++t) {
    checkpoint();
    for (const auto& [stratum, own] : members) {
      const auto& [starts, log_hazards] = strata_.at(stratum);
      const auto passed = std::upper_bound(starts.begin(), starts.end(), times.data()[t]) - starts.begin();
      if (passed == 0) continue;
      for (const Index i : own)
        curves[i + t * rows] = std::exp(-std::exp(log_hazards[passed - 1] + log_risks.data()[i]));
    }
  }
  return curves;
}

std::vector<double> predict_survival(const Result& cox, Span log_risks, Span times, Span strata,
                                     const CommonOptions& options) {
  return SurvivalCurves(cox.hazards)(log_risks, times, strata, options);
}

}  // namespace bestlin
