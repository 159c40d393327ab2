#include "api/entry.hpp"
#include "constraints/shared.hpp"
#include "linalg/wide.hpp"
#include "loss/survival.hpp"
#include "objective/predictors.hpp"
#include "runtime/require.hpp"
#include "solver/proof/proof.hpp"

namespace bestlin {
namespace {

// The RSS of each target, from the rows.
Vec measure_rss(const Objective& objective, const Model& model, const Loss* loss) {
  return objective.rows().rss(model.probes(objective.subset(), 0, loss));
}

std::vector<double> as_vector(const Mat& values) { return {values.data(), values.data() + values.size()}; }

// Passing through unit-norm coordinates may have moved a coefficient at its bound by a rounding error.
void snap_to_bounds(const Faces& faces, const Objective& objective, Model& model) {
  for (Index i = 0; i < count(model.columns); ++i) {
    const Index j = model.columns[i];
    for (const double bound : {faces.lower[j], faces.upper[j]}) {
      for (Index t = 0; t < model.coef.cols() && !objective.is_kept(j); ++t) {
        if (std::abs(model.coef(i, t) - bound) <= 4 * kEpsilon * std::abs(model.coef(i, t)))
          model.coef(i, t) = bound;
      }
    }
  }
}

double intercept_of(const Objective& objective, const Model& model, Index target) {
  Wide intercept = model.offset[target];
  for (Index i = 0; i < count(model.columns); ++i)
    intercept -= Wide{model.coef(i, target)} * objective.rows().shifts().x[model.columns[i]];
  return static_cast<double>(intercept);
}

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

void describe_loss(const Objective& objective, const Model& model, const Loss& loss, Result& result) {
  const std::vector<Probe> probes = model.probes(objective.subset(), 0, &loss);
  if (loss.has_scale) {
    for (const Probe& probe : with_scales(objective.rows(), probes)) result.scale.push_back(probe.scale);
  }
  if (!loss.is_survival) return;
  Gathered rows = std::move(gather_predictors(objective.rows(), probes)[0]);
  result.hazards = baseline_hazard(std::move(rows.outcomes), rows.x);
  for (Hazard& step : result.hazards) step.log_cumulative += intercept_of(objective, model, 0);
}

void add_description(const Objective& objective, const Fit& fit, const Loss* loss, Result& result) {
  const double root_weight = std::sqrt(objective.weight());
  result.feature_sd.resize(result.features);
  for (Index j = 0; j < result.features; ++j)
    result.feature_sd[j] = objective.is_constant(j) ? 0.0 : objective.norm(j) / root_weight;
  result.target_sd = as_vector(objective.null_rss().cwiseSqrt() / root_weight);
  if (fit.null) return describe_loss(objective, fit.model, *loss, result);
  result.loss_about_mean = loss_about_mean(objective, fit);
  const double freedom = objective.weight() - volume(fit.rank.value_or(0));
  if (fit.variance_factors.size() == 0 || !(freedom > 0)) return;
  const Vec rss =
      result.targets == 1 ? Vec::Constant(1, fit.rss) : measure_rss(objective, fit.model, nullptr);
  result.standard_errors =
      as_vector(fit.variance_factors.cwiseSqrt() * (rss / freedom).cwiseSqrt().transpose());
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
    result.intercept.push_back(loss != nullptr && loss->is_survival ? 0.0
                                                                    : intercept_of(objective, model, t));
  }
  result.atom_weights = as_vector(fit.atoms);
  Report& report = result.report;
  report.status = fit.status;
  report.rss = fit.rss;
  const Fit::Null null = fit.null.value_or(Fit::Null{objective.null_rss().sum(), 0, 0});
  report.loss = (fit.rss + fit.penalty + null.least) / 2;
  report.null_rss = null.rss;
  report.null_loss = (null.rss + null.least) / 2;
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

Settings checked_settings(const RowSums& rows, const std::vector<Candidate>& candidates,
                          const Options& options) {
  require(options.tol >= 0 && std::isfinite(options.tol), "tol is ", options.tol,
          "; it must be finite and 0 or more.");
  require(options.max_iter >= 0, "max_iter is ", options.max_iter,
          "; it must be positive, or 0 for the solver's own limit.");
  require(options.threads >= 0, "threads is ", options.threads, "; it must be positive, or 0 for all.");
  Indices keep = options.keep;
  sort_unique(keep);
  for (const Index column : keep) {
    require(column >= 0 && column < rows.features(), "keep lists column ", column,
            "; columns are numbered from 0 to ", rows.features() - 1, ".");
  }
  require(!candidates.empty(), "There are no candidates; give at least one constraint.");
  for (const Candidate& candidate : candidates) {
    require(candidate.ridge >= 0 && candidate.ridge <= 1e50, "ridge is ", candidate.ridge,
            "; it must be from 0 to 1e50.");
    check_fit(candidate.constraint, rows.features(), keep, rows.targets());
    if (options.search == Search::exact) require_provable(candidate.constraint, options);
  }
  const Effort effort = options.search == Search::fast   ? Effort::fast
                        : options.search == Search::deep ? Effort::deep
                                                         : Effort::automatic;
  const Loss* loss = loss_of(options);
  check_outcomes(rows, loss);
  require(options.fit_intercept || loss == nullptr || !loss->is_survival,
          "The Cox loss centres its columns, and has no intercept to leave out; leave fit_intercept true.");
  return {effort, options.tol, options.max_iter, options.seed, loss, options};
}

std::vector<Result> fit_rows(RowSums& rows, const std::vector<Candidate>& candidates, const Options& options,
                             bool describe, const Fit* rival) {
  const double end = seconds_now() + options.time_limit;
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = objectives_for(rows, {0}, candidates, options, settings);
  const Objective& objective = objectives[0];
  std::vector<Fit> fits = solve(objective, candidates, options, settings);
  if (rival != nullptr) {
    if (fits[0].rss_is_rough) fits[0].rss = measure_rss(objective, fits[0].model, settings.loss).sum();
    if (rival->rss + rival->penalty < (1 - 1e-7) * (fits[0].rss + fits[0].penalty)) fits[0] = *rival;
  }
  note_plain_proofs(objective, candidates, fits);
  if (options.search == Search::exact) prove_all(objective, candidates, fits, options, settings, end);
  std::vector<Result> results;
  for (Index c = 0; c < count(fits); ++c) {
    Fit& fit = fits[c];
    if (fit.rss_is_rough) fit.rss = measure_rss(objective, fit.model, settings.loss).sum();
    const Traits traits = traits_of(candidates[c].constraint);
    if (const auto faces = traits.faces ? traits.faces : traits.bounds; faces && !options.standardize)
      snap_to_bounds(*faces, objective, fit.model);
    results.push_back(result_of(objective, fit, options));
    if (describe) add_description(objective, fit, settings.loss, results.back());
  }
  for (Result& result : results) result.report.passes = rows.passes();
  return results;
}

std::vector<Result> best_subsets_rows(RowSums& rows, Index k, Index wanted, Options options) {
  const double end = seconds_now() + options.time_limit;
  require(wanted >= 1 && wanted <= 10'000, "The number of subsets is ", wanted, "; ask for 1 to 10,000.");
  require(rows.targets() == 1, "best_subsets is for one target, and y has ", rows.targets(),
          "; give one at a time.");
  options.search = Search::exact;
  const Sparse size(k);
  const std::vector<Candidate> candidates{{size, options.ridge}};
  if (wanted == 1 || k == 0) return fit_rows(rows, candidates, options, false);
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  const Objective& objective = objectives[0];
  std::vector<Result> results;
  const Fit start = std::move(solve(objective, candidates, options, settings)[0]);
  for (const Fit& fit : rank_subsets(objective, candidates[0], start, wanted, options, end)) {
    results.push_back(result_of(objective, fit, options));
    results.back().report.passes = rows.passes();
  }
  return results;
}

std::vector<Result> best_subsets(const Data& data, Index k, Index count, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  return best_subsets_rows(rows, k, count, options);
}

Result fit(const Data& data, const Constraint& constraint, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  return std::move(fit_rows(rows, {{constraint, options.ridge}}, options, true)[0]);
}

std::vector<Result> fit_path(const Data& data,
                             const std::vector<std::reference_wrapper<const Constraint>>& path,
                             const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  std::vector<Candidate> candidates;
  candidates.reserve(path.size());
  for (const auto& constraint : path) candidates.push_back({constraint, options.ridge});
  return fit_rows(rows, candidates, options, false);
}

}  // namespace bestlin
