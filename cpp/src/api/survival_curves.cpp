#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "bestlin/survival.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// The log cumulative hazard of one stratum at each of the times. A step comes slightly early, since the time
// 0.3 has reached an event that rounding put at 3 × 0.1.
std::vector<double> log_hazards_at(const std::vector<Hazard>& steps, Span times) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  std::vector<double> starts;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const double time = steps[i].time;
    const double before = time - (i > 0 ? steps[i - 1].time : 0.0);
    const double after = i + 1 < steps.size() ? steps[i + 1].time - time : kEndless;
    starts.push_back(time - std::min(1e-12 * time, 1e-6 * std::min(before, after)));
  }
  std::vector<double> logs;
  for (Index t = 0; t < times.size(); ++t) {
    const auto passed = std::upper_bound(starts.begin(), starts.end(), times.data()[t]) - starts.begin();
    logs.push_back(passed > 0 ? steps[passed - 1].log_cumulative : -kEndless);
  }
  return logs;
}

}  // namespace

std::vector<double> predict_survival(const Result& cox, Span log_risks, Span times, Span strata) {
  require(!cox.hazards.empty(), "This model has no baseline hazard; fit it with the Cox loss.");
  const Index rows = log_risks.size();
  for (Index t = 0; t < times.size(); ++t)
    require(times.data()[t] >= 0, "A time is ", times.data()[t], "; each must be 0 or more.");
  std::map<double, std::vector<Hazard>> steps;
  for (const Hazard& step : cox.hazards) steps[step.stratum].push_back(step);
  require(strata.size() == rows || (strata.size() == 0 && steps.size() == 1), "There are ", strata.size(),
          " strata for ", rows, " log risks; give each row's.");
  std::map<double, std::vector<double>> baselines;
  std::vector<double> curves(rows * times.size());
  for (Index i = 0; i < rows; ++i) {
    const double stratum = strata.size() > 0 ? strata.data()[i] : steps.begin()->first;
    const double risk = log_risks.data()[i];
    require(std::isfinite(stratum) && std::isfinite(risk), "Row ", i,
            " has NaN or infinity as its stratum or log risk; give finite values.");
    require(steps.count(stratum) > 0, "The stratum ", stratum,
            " had no event in the fit, so it has no baseline hazard; drop its rows.");
    std::vector<double>& baseline = baselines[stratum];
    if (baseline.empty()) baseline = log_hazards_at(steps[stratum], times);
    for (Index t = 0; t < times.size(); ++t) curves[i + t * rows] = std::exp(-std::exp(baseline[t] + risk));
  }
  return curves;
}

}  // namespace bestlin
