#include "verify/convex_part.hpp"

#include "constraints/views.hpp"
#include "linalg/products.hpp"
#include "linalg/svd.hpp"

namespace bestlin {
namespace {

Indices chosen_columns(const Objective& objective, const Model& model) {
  return filtered(pick(model.columns, nonzero_rows(model.coef)),
                  [&](Index j) { return !objective.is_kept(j); });
}

std::shared_ptr<const Constraint> within_side_conditions(const SideConditions& side, const Indices& columns) {
  if (side.lower.empty() && side.upper.empty() && !side.total) return std::make_shared<Unconstrained>();
  const std::vector<double> lower =
      side.lower.empty() ? std::vector{-kInfinity} : values_of(side.lower, columns);
  const std::vector<double> upper =
      side.upper.empty() ? std::vector{kInfinity} : values_of(side.upper, columns);
  if (!side.total) return std::make_shared<Box>(lower, upper);
  LinearConstraints linear;
  linear.A_eq = as_column_matrix(Mat::Ones(1, count(columns)));
  linear.b_eq.push_back(*side.total);
  linear.lower = lower;
  linear.upper = upper;
  return std::make_shared<Polytope>(std::move(linear));
}

bool chooses_columns(const Traits& traits) {
  return exchanges_freely(traits.method) || traits.method == Method::conditioned ||
         traits.method == Method::absorbing;
}

}  // namespace

ConvexPart convex_part(const Traits& traits, const Objective& objective, const Model& model,
                       const Mat& atoms) {
  if (traits.set->convex() || (!chooses_columns(traits) && traits.method != Method::dictionary)) {
    Indices free = objective.free_columns();
    const Traits set = count(free) < objective.features() ? traits.on(free) : traits;
    if (traits.method != Method::reduced_rank || free.empty() || !model.coef.allFinite())
      return {std::move(free), set};
    const Mat point = objective.norms(free).cwiseQuotient(objective.scales(free)).asDiagonal() *
                      pick_rows(spread_rows(model.coef, model.columns, objective.features()), free);
    const Mat right = thin_svd(point).right;
    const Mat basis = times(point, right.leftCols(std::min(traits.count(), right.cols())));
    if (basis.isZero(0)) return {std::move(free), traits_of(std::make_shared<Box>(0.0, 0.0))};
    return {std::move(free), traits_of(std::make_shared<Subspace>(as_column_matrix(basis)))};
  }
  ConvexPart part{chosen_columns(objective, model), traits_of(std::make_shared<Unconstrained>())};
  if (part.columns.empty()) return part;
  if (traits.method == Method::dictionary) {
    const Mat basis = pick_block(as_matrix(*traits.directions), part.columns, nonzero_rows(atoms));
    part.traits = traits_of(std::make_shared<Subspace>(as_column_matrix(basis)));
  } else if (traits.side != nullptr) {
    part.traits = traits_of(within_side_conditions(*traits.side, part.columns));
  } else if (traits.positive) {
    part.traits = traits_of(std::make_shared<Box>(0.0, kInfinity));
  }
  return part;
}

bool keeps_to_count(const Traits& traits, const Objective& objective, const Model& model, const Mat& atoms) {
  if (traits.method == Method::dictionary) return count(nonzero_rows(atoms)) <= traits.count();
  if (!chooses_columns(traits)) return true;
  Indices column_groups = traits.column_groups_of(chosen_columns(objective, model));
  sort_unique(column_groups);
  return count(column_groups) <= traits.count();
}

}  // namespace bestlin
