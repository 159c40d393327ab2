#include "constraints/polytope.hpp"

#include "constraints/checks.hpp"
#include "constraints/views.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestProgram = 6000;  // Four matrices of 290 MB, and about a minute.

constexpr const char* kEmptyPolytope =
    "The Polytope is empty: no coefficients meet all of its rows and bounds at once. Loosen b_ub, b_eq or "
    "the bounds; the rows ignore kept columns.";

void check_rows(const ColumnMatrix& matrix, const std::vector<double>& limits, const char* kind) {
  require(matrix.rows == count(limits), "A_", kind, " has ", matrix.rows, " rows but b_", kind, " has ",
          limits.size(), " values; give both, with a value for each row.");
  require(matrix.rows >= 0 && count(matrix.values) == matrix.rows * matrix.columns, "A_", kind, " is ",
          matrix.rows, " × ", matrix.columns, " with ", matrix.values.size(),
          " values; give one for each entry.");
  require(as_matrix(matrix).allFinite(), "A_", kind, " contains NaN or infinity; give finite values.");
}

// The nearest point to `target` that uses only the `free` columns, or the first found if `any` will do.
// Columns that rest at zero join the program when the multipliers, or a proof that it is infeasible, say
// that they would move.
std::optional<Vec> nearest_in_polytope(const LinearConstraints& constraints, const Vec& target,
                                       const Indices& free, bool any) {
  const Faces bounds = bounds_of(constraints.lower, constraints.upper);
  Indices inside = filtered(free, [&](Index j) { return !rests_at_zero(bounds, j); });
  for (;;) {
    check_program_size(count(inside));
    QuadraticProgram program(count(inside), polytope_rows(constraints, inside, Vec::Ones(count(inside))));
    const auto outcome = program.minimise(pick_rows(target, inside), Vec::Zero(count(inside)));
    require(outcome != QuadraticProgram::Outcome::unfinished,
            "The Polytope's rows are too nearly dependent to solve; drop those that the others imply.");
    const bool is_feasible = outcome == QuadraticProgram::Outcome::solved;
    const Vec normal = polytope_normal(constraints, program.multipliers(), target.size());
    const Vec slopes = bounds.slopes(is_feasible ? Vec(target - normal) : Vec(-normal));
    Vec outside = spread_rows(pick_rows(slopes, free), free, target.size());
    for (const Index j : inside) outside[j] = 0;
    const Indices more = highest(outside, 16 + count(inside), 1e-13 * normal.lpNorm<Eigen::Infinity>());
    if (more.empty() && !is_feasible) return std::nullopt;
    if (is_feasible && (any || more.empty())) return spread_rows(program.x(), inside, target.size());
    inside = joined(std::move(inside), more);
  }
}

bool is_in_polytope(const LinearConstraints& constraints, const Vec& point) {
  const LinearRows rows = polytope_rows(constraints, sequence(0, point.size()), Vec::Ones(point.size()));
  return where(rows.size(),
               [&](Index i) {
                 const double value = rows[i].times(point);
                 return std::max(rows[i].low - value, value - rows[i].high) >
                        4 * kEpsilon * rows[i].magnitude(point);
               })
      .empty();
}

}  // namespace

LinearRows polytope_rows(const LinearConstraints& constraints, const Indices& columns, const Vec& scale) {
  LinearRows rows;
  const auto add = [&](const ColumnMatrix& matrix, const std::vector<double>& limits, bool is_equality) {
    const Vec high = Eigen::Map<const Vec>(limits.data(), matrix.rows);
    rows.add(as_matrix(matrix), columns, scale.cwiseInverse(),
             is_equality ? high : Vec::Constant(matrix.rows, -kInfinity), high);
  };
  add(constraints.A_ub, constraints.b_ub, false);
  add(constraints.A_eq, constraints.b_eq, true);
  const Faces bounds = bounds_of(constraints.lower, constraints.upper);
  for (Index i = 0; i < count(columns); ++i)
    rows.add_bound(i, bounds.lower[columns[i]] * scale[i], bounds.upper[columns[i]] * scale[i]);
  return rows;
}

Vec polytope_normal(const LinearConstraints& constraints, const Vec& multipliers, Index features) {
  Vec normal = Vec::Zero(features);
  Index first = 0;
  for (const ColumnMatrix* matrix : {&constraints.A_ub, &constraints.A_eq}) {
    if (matrix->rows > 0)
      add_transposed_times(as_matrix(*matrix), multipliers.segment(first, matrix->rows), normal);
    first += matrix->rows;
  }
  return normal;
}

std::optional<Vec> polytope_point(const LinearConstraints& constraints, Index features, const Indices& free) {
  const Vec zero = Vec::Zero(features);
  return is_in_polytope(constraints, zero) ? zero : nearest_in_polytope(constraints, zero, free, true);
}

void check_program_size(Index columns) {
  require(columns <= kLargestProgram, "This Polytope has ", columns,
          " coefficients that are not held at a bound of 0, above the limit of ", kLargestProgram,
          "; use fewer columns, or Box, Simplex or Subspace.");
}

Polytope::Polytope(LinearConstraints constraints) : constraints_(std::move(constraints)) {
  check_rows(constraints_.A_ub, constraints_.b_ub, "ub");
  check_rows(constraints_.A_eq, constraints_.b_eq, "eq");
  for (const double limit : constraints_.b_ub)
    require(limit > -kInfinity, "b_ub holds ", limit, "; give numbers, or infinity for no limit.");
  for (const double limit : constraints_.b_eq)
    require(std::isfinite(limit), "b_eq holds ", limit, "; give finite values.");
  check_bounds(constraints_.lower, constraints_.upper, "Polytope");
}

void Polytope::state_traits(Traits& traits) const {
  traits.method = Method::polytope;
  traits.linear = &constraints_;
  traits.bounds = bounds_of(constraints_.lower, constraints_.upper);
  const Index listed = std::max({count(constraints_.lower), count(constraints_.upper), Index{1}});
  traits.selects = !where(listed, [&](Index j) { return rests_at_zero(*traits.bounds, j); }).empty();
  traits.restricted = [this](const Indices& columns) {
    const auto some = [&](const ColumnMatrix& matrix) {
      return matrix.rows > 0 ? as_column_matrix(pick_columns(as_matrix(matrix), columns)) : matrix;
    };
    return std::make_unique<Polytope>(LinearConstraints{
        some(constraints_.A_ub), constraints_.b_ub, some(constraints_.A_eq), constraints_.b_eq,
        values_of(constraints_.lower, columns), values_of(constraints_.upper, columns)});
  };
  traits.why_empty = [this](Index features, const Indices& kept) {
    return polytope_point(constraints_, features, complement(kept, features)) ? "" : kEmptyPolytope;
  };
}

void Polytope::check(Index features, Index /*targets*/) const {
  for (const ColumnMatrix* matrix : {&constraints_.A_ub, &constraints_.A_eq}) {
    require_feature_count(matrix->rows == 0 || matrix->columns == features,
                          matrix == &constraints_.A_ub ? "A_ub" : "A_eq", " has ", matrix->columns,
                          " columns but there are ", features,
                          " features; give it one for each, the kept ones too.");
  }
  check_bound_count(constraints_.lower, constraints_.upper, features, "Polytope");
}

void Polytope::project(Coefficients point) const {
  check(point.features, point.targets);
  for (Index t = 0; t < point.targets; ++t) {
    auto values = as_matrix(point).col(t);
    if (is_in_polytope(constraints_, values)) continue;
    const std::optional<Vec> nearest =
        nearest_in_polytope(constraints_, values, sequence(0, point.features), false);
    require(nearest.has_value(), kEmptyPolytope);
    values = *nearest;
  }
}

}  // namespace bestlin
