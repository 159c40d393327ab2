#include "verify/slopes.hpp"

#include "objective/predictors.hpp"
#include "objective/recorded_rows.hpp"

namespace bestlin {

std::vector<Slope> slopes_on_rows(const std::vector<SlopeRequest>& requests) {
  if (requests.empty()) return {};
  const Objective& objective = requests[0].problem->objective;
  const auto* record = dynamic_cast<const RecordedRows*>(&objective.rows());
  const Index p = objective.features();
  std::vector<Probe> probes;
  std::vector<Vec> sums;
  for (const auto& [problem, coef] : requests) {
    for (Probe& probe :
         problem->model(*coef).probes(objective.row_set(), problem->targets.begin, problem->loss)) {
      std::optional<RecordedRows::Answer> known =
          record != nullptr ? record->recall(probe, false) : std::nullopt;
      sums.push_back(known ? std::move(known->sums) : Vec());
      probes.push_back(std::move(probe));
    }
  }
  probes = with_parameters(objective.rows(), std::move(probes));
  const Indices unknown = where(count(sums), [&](Index c) { return sums[c].size() == 0; });
  std::vector<Probe> asked;
  for (const Index c : unknown) asked.push_back(probes[c]);
  const Mat answers = asked.empty() ? Mat() : objective.rows().gradients(asked, false);
  for (Index i = 0; i < count(unknown); ++i) sums[unknown[i]] = answers.col(i);

  std::vector<Slope> slopes;
  Index c = 0;
  for (const auto& [problem, coef] : requests) {
    Slope& slope = slopes.emplace_back(Slope{0, 0, Mat(coef->rows(), coef->cols())});
    for (Index t = 0; t < coef->cols(); ++t, ++c) {
      for (Index v = 0; v < coef->rows(); ++v)
        slope.neg_gradient(v, t) = sums[c][problem->is_intercept(v) ? p : problem->features[v]];
      slope.deviance += sums[c][p + 1];
      const bool has_scale = problem->loss != nullptr && problem->loss->has_scale;
      slope.left += has_scale ? 2 * probes[c].parameter * objective.weight() : sums[c][p + 1];
    }
  }
  return slopes;
}

}  // namespace bestlin
