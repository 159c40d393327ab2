#include "solver/fit.hpp"

#include "constraints/views.hpp"
#include "solver/convex/kkt.hpp"

namespace bestlin {

Fit in_data_units(const Objective& objective, Range targets, Task& task) {
  Solution solution = std::move(task.solution);
  Fit fit;
  const bool has_kept_rows =
      task.traits->method == Method::least_squares && task.ridge == 0 && !objective.kept().empty();
  fit.model = has_kept_rows ? objective.without_keep().model(solution.columns, solution.beta, targets.begin)
                            : objective.model(solution.columns, solution.beta, targets.begin);
  fit.atoms = std::move(solution.atoms);
  fit.status = solution.status;
  fit.penalty = ridge_penalty(objective, fit.model, task.ridge) + 2 * solution.penalty;
  fit.rss = std::max(solution.value - fit.penalty, 0.0);
  fit.rss_is_rough =
      fit.rss < 1e-5 * (objective.null_rss().segment(targets.begin, targets.size()).sum() +
                        (objective.norms(fit.model.columns).asDiagonal() * fit.model.coef).squaredNorm());
  if (task.traits->size_kind == Size::radius && task.traits->method == Method::sparse_convex) {
    const auto first_multiplier = [&] {
      const Mat neg_gradient =
          solution.columns.empty()
              ? objective.correlation(targets)
              : objective.residual(solution.columns, solution.beta, targets.begin).neg_gradient;
      const Vec scores = dual_norms(*task.traits, neg_gradient, objective.scales());
      return multiplier_among(*task.traits, scores, sequence(0, scores.size()));
    };
    fit.alpha = (task.traits->size > 0 ? solution.multiplier : first_multiplier()) / objective.penalty_unit();
  }
  fit.rank = solution.rank;
  fit.variance_factors = std::move(solution.variance_factors);
  fit.iterations = std::max<Index>(solution.iterations, 1);
  return fit;
}

Solution as_warm_start(const Objective& objective, const Fit& fit) {
  const Indices& columns = fit.model.columns;
  const Indices free = where(count(columns), [&](Index i) { return !objective.is_kept(columns[i]); });
  Solution start;
  start.columns = pick(columns, free);
  start.beta = objective.norms(start.columns).asDiagonal() * pick_rows(fit.model.coef, free);
  start.atoms = fit.atoms;
  return start;
}

Fit join_targets(std::vector<Fit> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Fit whole;
  Model& model = whole.model;
  for (const Fit& part : parts)
    model.columns.insert(model.columns.end(), part.model.columns.begin(), part.model.columns.end());
  sort_unique(model.columns);
  model.coef.setZero(count(model.columns), count(parts));
  model.offset.resize(count(parts));
  whole.atoms.resize(parts[0].atoms.rows(), count(parts));
  for (Index t = 0; t < count(parts); ++t) {
    const Fit& part = parts[t];
    for (Index i = 0; i < count(part.model.columns); ++i) {
      model.coef(position_in(model.columns, part.model.columns[i]), t) = part.model.coef(i, 0);
    }
    model.offset[t] = part.model.offset[0];
    if (part.atoms.size() > 0) whole.atoms.col(t) = part.atoms;
    whole.status = std::max(whole.status, part.status);
    whole.rss += part.rss;
    whole.rss_is_rough |= part.rss_is_rough;
    whole.penalty += part.penalty;
    whole.iterations = std::max(whole.iterations, part.iterations);
    whole.has_minimum &= part.has_minimum;
    if (!part.null) continue;
    if (!whole.null) whole.null = {0, 0, 0};
    whole.null = {whole.null->rss + part.null->rss, 0, whole.null->observations + part.null->observations};
  }
  return whole;
}

Fit model_of_target(const Fit& fit, Index target) {
  const Indices used = nonzero_rows(fit.model.coef.col(target));
  Fit part;
  part.model = {pick(fit.model.columns, used), pick_rows(fit.model.coef.col(target), used),
                fit.model.offset.segment(target, 1)};
  if (fit.atoms.size() > 0) part.atoms = fit.atoms.col(target);
  return part;
}

double ridge_penalty(const Objective& objective, const Model& model, double ridge) {
  double sum = 0;
  for (Index i = 0; i < count(model.columns) && ridge > 0; ++i) {
    const Index j = model.columns[i];
    if (!objective.is_kept(j))
      sum += objective.shrinkage(j) * (objective.norm(j) * model.coef.row(i)).squaredNorm();
  }
  return ridge * sum;
}

Mat as_constrained(const Objective& objective, const Model& model) {
  const Indices free = objective.free_columns();
  return objective.norms(free).cwiseQuotient(objective.scales(free)).asDiagonal() *
         pick_rows(spread_rows(model.coef, model.columns, objective.features()), free);
}

double norm_penalty(const Objective& objective, const Model& model, const Traits& on_free) {
  if (on_free.penalty == nullptr) return 0;
  Mat point = as_constrained(objective, model);
  return on_free.rate(objective.penalty_unit()) * on_free.penalty->norm(as_coefficients(point));
}

}  // namespace bestlin
