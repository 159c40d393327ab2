#include "api/results.hpp"

#include "loss/survival.hpp"
#include "objective/baseline.hpp"
#include "objective/predictors.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Without an intercept, X may still hold a constant, and then y's mean is no achievement of the model.
std::optional<double> loss_about_mean(const Objective& objective, const Fit& fit) {
  if (objective.centred() || fit.model.columns.empty()) return std::nullopt;
  RowSums& rows = objective.rows();
  const double weight = objective.weight();
  std::vector<Probe> probes;
  for (Index t = 0; t < objective.targets(); ++t)
    probes.push_back({0, t, {}, Vec(), objective.target_sum(t) / weight});
  // A constant column's sum is as large as its norm allows. An intercept among dummies leaves residuals that
  // sum to 0.
  Vec unexplained = Vec::NullaryExpr(objective.targets(), [&](Index t) { return objective.target_sum(t); });
  bool has_constant = false;
  for (Index i = 0; i < count(fit.model.columns); ++i) {
    const Index j = fit.model.columns[i];
    has_constant |= std::abs(objective.sum(j)) >= (1 - 1e-14) * objective.norm(j) * std::sqrt(weight);
    unexplained -= objective.sum(j) * fit.model.coef.row(i).transpose();
  }
  if (!has_constant && unexplained.norm() > 1e-11 * std::sqrt(weight * objective.null_rss().sum()))
    return std::nullopt;
  return rows.rss(probes).sum() / 2;
}

// Solvers compare fits by a profile or a smoothed loss. Users are told the deviance at the fit's own
// dispersion, or with its corner sharp.
void report_deviances(const Objective& objective, const Fit& fit, const Loss& loss, Result& result) {
  Report& report = result.report;
  report.rss = report.null_rss = 0;
  for (Gathered& rows :
       gather_predictors(objective.rows(), fit.model.probes(objective.row_set(), 0, &loss))) {
    if (loss.is_smoothed) rows.outcomes.parameter = kLeastParameter;
    const Expansion at = loss.bind(rows.outcomes)->at(rows.x);
    const double parameter = rows.outcomes.parameter = at.parameters[0];
    if (!loss.is_smoothed) result.dispersion.push_back(parameter > kLeastParameter ? parameter : 0.0);
    report.rss += at.deviance;
    report.null_rss += baseline_of(loss, std::move(rows.outcomes), objective.centred()).deviance;
  }
}

void describe_loss(const Objective& objective, const Model& model, const Loss& loss, Result& result) {
  const std::vector<Probe> probes = model.probes(objective.row_set(), 0, &loss);
  if (loss.has_scale && !loss.is_smoothed) {
    for (const Probe& probe : with_parameters(objective.rows(), probes))
      result.scale.push_back(probe.parameter);
  }
  if (!loss.is_survival) return;
  Gathered rows = std::move(gather_predictors(objective.rows(), probes)[0]);
  result.hazards = baseline_hazard(std::move(rows.outcomes), rows.x);
  for (Hazard& step : result.hazards) step.log_cumulative += model.intercept(0, objective.rows().shifts().x);
}

}  // namespace

Result result_of(const Objective& objective, const Fit& fit, const Options& options) {
  const Model& model = fit.model;
  const Loss* loss = loss_of(options);
  Result result;
  result.degree = options.degree;
  result.interaction_only = options.interaction_only;
  result.activation = options.activation;
  result.loss = options.loss;
  result.features = objective.features();
  result.targets = objective.targets();
  result.coef.resize(result.features * result.targets);
  for (Index t = 0; t < result.targets; ++t) {
    for (Index i = 0; i < count(model.columns); ++i)
      result.coef[model.columns[i] + t * result.features] = model.coef(i, t);
    // A baseline hazard takes up any constant.
    result.intercept.push_back(
        loss != nullptr && loss->is_survival ? 0.0 : model.intercept(t, objective.rows().shifts().x));
  }
  result.atom_weights = as_vector(fit.atoms);
  Report& report = result.report;
  report.status = fit.status;
  report.rss = fit.rss;
  const Fit::Null null = fit.null.value_or(Fit::Null{objective.null_rss().sum(), 0, 0});
  report.null_rss = null.rss;
  if (loss != nullptr && (loss->is_smoothed || loss->is_orthogonal))
    report_deviances(objective, fit, *loss, result);
  report.loss = (report.rss + fit.penalty + null.least) / 2;
  report.null_loss = (report.null_rss + null.least) / 2;
  report.alpha = fit.alpha;
  report.has_minimum = fit.has_minimum;
  if (fit.lower_bound) report.lower_bound = std::min(*fit.lower_bound / 2, report.loss);
  report.weight = objective.weight();
  if (fit.gap) report.gap = report.null_loss > 0 ? *fit.gap / report.null_loss : 0.0;
  report.rank = fit.rank;
  report.iterations = fit.iterations;
  require(
      model.coef.allFinite() && std::isfinite(report.loss) &&
          std::all_of(result.intercept.begin(), result.intercept.end(),
                      [](double v) { return std::isfinite(v); }),
      "The fit overflows: X, y and the constraint are on scales too far apart. Rescale them to be nearer 1.");
  return result;
}

std::vector<double> feature_sd_of(const Objective& objective) {
  const double root_weight = std::sqrt(objective.weight());
  std::vector<double> sd(objective.features());
  for (Index j = 0; j < objective.features(); ++j)
    sd[j] = objective.is_constant(j) ? 0.0 : objective.norm(j) / root_weight;
  return sd;
}

void add_description(const Objective& objective, const Fit& fit, const Loss* loss, Result& result) {
  result.target_sd = as_vector(objective.null_rss().cwiseSqrt() / std::sqrt(objective.weight()));
  if (fit.null) return describe_loss(objective, fit.model, *loss, result);
  result.loss_about_mean = loss_about_mean(objective, fit);
  const double freedom = objective.weight() - size_product(fit.rank.value_or(0));
  if (fit.variance_factors.size() == 0 || !(freedom > 0)) return;
  const Vec rss =
      result.targets == 1 ? Vec::Constant(1, fit.rss) : measure_rss(objective, fit.model, nullptr);
  result.standard_errors =
      as_vector(fit.variance_factors.cwiseSqrt() * (rss / freedom).cwiseSqrt().transpose());
}

Vec measure_rss(const Objective& objective, const Model& model, const Loss* loss) {
  return objective.rows().rss(model.probes(objective.row_set(), 0, loss));
}

}  // namespace bestlin
