#include "api/averaged.hpp"

#include "api/call.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "objective/baseline.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

Fit::Null null_fit(const Objective& objective, const Loss& loss) {
  const Outcomes outcomes = std::move(objective.rows().gather({{objective.row_set(), {}}})[0].outcomes);
  const Index width = loss.width(objective.targets());
  Fit::Null null{0, 0, 0};
  for (Index t = 0; t < objective.targets(); t += width) {
    const Baseline own = baseline_of(loss, outcomes.of({t, t + width}), objective.centred());
    null = {null.rss + own.value, null.least + own.least, null.observations + own.observations};
  }
  return null;
}

}  // namespace

Result averaged_result(const Dataset& data, const ModelSum& average, const Options& options) {
  const auto rows = open_dataset(data, options, options.fit_intercept);
  const Loss* loss = checked_settings(*rows, options).loss;
  const Objective objective = std::move(Objective::of(*rows, {0}, options)[0]);
  Fit fit;
  fit.model = average.shifted_by(objective.rows().shifts().x);
  fit.status = Status::averaged;
  fit.iterations = 1;
  fit.rss = measure_rss(objective, fit.model, loss).sum();
  if (loss != nullptr && loss->is_convex()) fit.null = null_fit(objective, *loss);
  Result result = result_of(objective, fit, options);
  add_description(objective, fit, loss, result);
  result.feature_sd = feature_sd_of(objective);
  result.report.passes = rows->passes();
  return result;
}

}  // namespace bestlin
