#include "verify/problem.hpp"

#include "constraints/projections.hpp"
#include "constraints/views.hpp"

namespace bestlin {
namespace {

// A set that reaches infinity does so within a right angle of any direction, or else of its opposite.
bool is_bounded(const Constraint& set, Index columns, Index targets) {
  const Mat direction = Mat::NullaryExpr(columns, targets, [&](Index i, Index t) {
    return std::sin(size_product(1 + i + t * columns, 1 + i + t * columns));
  });
  for (const double sign : {1.0, -1.0}) {
    Mat near = sign * 1e7 * direction;
    Mat far = sign * 1e10 * direction;
    project_all(set, near);
    project_all(set, far);
    if (far.norm() > 100 * near.norm() + 1) return false;
  }
  return true;
}

}  // namespace

Problem::Problem(const Objective& whole, Range some_targets, const Loss* any_loss, Baseline null_fit,
                 const Indices& columns, Traits on_columns, double ridge_share)
    : objective(whole),
      targets(some_targets),
      loss(any_loss),
      baseline(std::move(null_fit)),
      set(on_columns.set),
      traits(std::move(on_columns)),
      covered(count(columns)),
      features(joined(columns, whole.kept())),
      norms(count(features) + (whole.centred() ? 1 : 0)),
      ridge(Vec::Zero(norms.size())),
      units(covered) {
  norms.head(count(features)) = objective.norms(features);
  if (objective.centred()) norms.tail(1).setConstant(std::sqrt(objective.weight()));
  units = norms.head(covered).cwiseQuotient(objective.scales(columns));
  // A constant column has no curvature, so it must not be credited with much.
  const double least = size() > 0 ? norms.minCoeff() : 0.0;
  for (Index v = 0; v < count(features); ++v) norms[v] = is_constant(v) ? least : norms[v];
  if (ridge_share == 0) return;
  ridge.head(covered) = ridge_share * baseline.ridge_unit *
                        objective.shrinkages(columns).cwiseProduct(norms.head(covered).cwiseAbs2());
}

Indices Problem::features_of(Indices variables) const {
  return pick(features, filtered(std::move(variables), [this](Index v) { return !is_intercept(v); }));
}

Indices Problem::unbounded() const {
  const bool is_priced = traits.size_kind != Size::none && (traits.penalty == nullptr || rate() > 0);
  Indices open;
  if (is_priced) {
    open = traits.unpriced();
  } else {
    const Faces bounds = traits.faces.value_or(traits.bounds.value_or(Faces()));
    open = where(covered, [&](Index v) { return !(bounds.upper[v] - bounds.lower[v] < kInfinity); });
    if (!traits.faces && !open.empty() && ridge.isZero(0) && is_bounded(*set, covered, targets.size()))
      open.clear();
  }
  return joined(filtered(std::move(open), [this](Index v) { return ridge[v] == 0; }), unconstrained());
}

bool Problem::may_run_off() const {
  if (loss == nullptr || loss->minimum < Loss::Minimum::usually) return false;
  return !features_of(unbounded()).empty();
}

Mat Problem::coefficients(const Model& model) const {
  Mat coef = Mat::Zero(size(), targets.size());
  const Indices& kept = objective.kept();
  const auto end = features.begin() + covered;
  for (Index i = 0; i < count(model.columns); ++i) {
    const Index j = model.columns[i];
    const auto place = std::lower_bound(features.begin(), end, j);
    if (place != end && *place == j) coef.row(place - features.begin()) = model.coef.row(i);
    if (objective.is_kept(j)) coef.row(covered + position_in(kept, j)) = model.coef.row(i);
  }
  if (objective.centred()) coef.bottomRows(1) = model.offset.transpose();
  return coef;
}

Model Problem::model(const Mat& coef) const {
  const Indices used = nonzero_rows(coef.topRows(count(features)));
  Model found{pick(features, used), pick_rows(coef, used), Vec::Zero(coef.cols())};
  sort_by_column(found.columns, found.coef);
  if (objective.centred()) found.offset = coef.bottomRows(1).transpose();
  return found;
}

double Problem::rate() const { return traits.rate(objective.weight()); }

double Problem::penalty(const Mat& coef) const {
  const double shrinkage = (ridge.cwiseSqrt().asDiagonal() * coef).squaredNorm();
  if (traits.penalty == nullptr) return shrinkage;
  Mat point = as_constrained(coef);
  return shrinkage + 2 * rate() * traits.penalty->norm(as_coefficients(point));
}

Mat Problem::projected(Mat coef) const {
  const Mat given = as_constrained(coef);
  Mat point = given;
  project_all(*set, point);
  coef.topRows(covered) =
      (point.array() == given.array()).select(coef.topRows(covered), point.array().colwise() / units.array());
  return coef;
}

bool Problem::is_feasible(const Mat& coef) const {
  if (covered == 0 || !traits.projects) return true;
  const Mat miss = (projected(coef) - coef).topRows(covered);
  // Coefficients that should all be zero may be rounding instead.
  const double effect = (curvatures().head(covered).cwiseSqrt().asDiagonal() * miss).stableNorm();
  return as_constrained(miss).stableNorm() <= 1e-6 * as_constrained(coef).stableNorm() ||
         effect <= 1e-10 * std::sqrt(baseline.magnitude);
}

}  // namespace bestlin
