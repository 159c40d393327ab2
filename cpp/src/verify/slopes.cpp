#include "verify/slopes.hpp"

#include "objective/predictors.hpp"
#include "objective/recorded_rows.hpp"

namespace bestlin {
namespace {

constexpr double kNearLevel = 1 - 1e-5;

// A lasso needs exact sums only where a column may pull as hard as the chosen ones do. The rest are replaced
// by the bounds on their size. Empty for any other set.
Vec settled(const Problem& problem, const Mat& coef, RecordedRows::Answer answer) {
  if (answer.errors.size() == 0) return std::move(answer.sums);
  if (!problem.traits.is_lasso() || !problem.objective.kept().empty()) return {};
  const auto read = [&](const Indices& variables) {
    const Indices columns =
        filtered(problem.features_of(variables), [&](Index j) { return answer.errors[j] > 0; });
    const Vec exact =
        columns.empty() ? Vec() : problem.objective.rows().correlate_some(columns, answer.residuals);
    for (Index i = 0; i < count(columns); ++i) {
      answer.sums[columns[i]] = exact[i];
      answer.errors[columns[i]] = 0;
    }
  };
  const auto price = [&](Index v) { return problem.units[v] * problem.traits.faces->weights[v]; };
  const Indices chosen = nonzero_rows(coef.topRows(problem.covered));
  read(chosen);
  double level = problem.traits.penalty != nullptr ? problem.rate() : chosen.empty() ? 0.0 : kInfinity;
  for (const Index v : chosen) {
    if (price(v) > 0)
      level = std::min(level, std::abs(answer.sums[v] - problem.ridge[v] * coef(v)) / price(v));
  }
  read(where(problem.covered, [&](Index v) {
    return !(std::abs(answer.sums[v]) + answer.errors[v] < kNearLevel * level * price(v));
  }));
  for (Index v = 0; v < problem.covered; ++v)
    answer.sums[v] += std::copysign(answer.errors[v], answer.sums[v]);
  return std::move(answer.sums);
}

}  // namespace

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
      std::optional<RecordedRows::Answer> known = record != nullptr ? record->recall(probe) : std::nullopt;
      sums.push_back(known ? settled(*problem, *coef, std::move(*known)) : Vec());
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
