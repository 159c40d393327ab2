// Sets with flat sides: all of space, subspaces, boxes and simplices.
#include "constraints/checks.hpp"
#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "runtime/require.hpp"

namespace bestlin {

void Unconstrained::project(Coefficients /*point*/) const {}

void Unconstrained::state_traits(Traits& traits) const {
  traits.method = Method::least_squares;
  traits.faces.emplace();
}

Subspace::Subspace(ColumnMatrix basis) : basis_(std::move(basis)) {
  check_matrix(basis_, "basis");
  orthonormal_ = as_column_matrix(orthonormal_basis(as_matrix(basis_)));
}

void Subspace::state_traits(Traits& traits) const {
  traits.method = Method::subspace;
  traits.selects = false;
  traits.directions = &basis_;
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<Subspace>(rows_of(basis_, columns));
  };
}

void Subspace::project(Coefficients point) const {
  check(point.features, point.targets);
  auto values = as_matrix(point);
  const Mat projected = times(as_matrix(orthonormal_), transposed_times(as_matrix(orthonormal_), values));
  if ((projected - values).stableNorm() > 8 * kEpsilon * values.stableNorm()) values = projected;
}

void Subspace::check(Index features, Index /*targets*/) const {
  require_feature_count(basis_.rows == features, "The basis has ", basis_.rows, " rows but there are ",
                        features,
                        " features; give it a row for each feature and a column for each direction.");
}

Box::Box(std::vector<double> lower, std::vector<double> upper)
    : lower_(std::move(lower)), upper_(std::move(upper)) {
  require(!lower_.empty() && !upper_.empty(), "Box has ", lower_.size(), " lower and ", upper_.size(),
          " upper bounds; give one, or one for each feature.");
  check_bounds(lower_, upper_, "Box");
}

void Box::state_traits(Traits& traits) const {
  bool rests_on_zero = true;
  for (Index j = 0; j < std::max(count(lower_), count(upper_)); ++j)
    rests_on_zero &= lower(j) == 0 || upper(j) == 0;
  traits.method = rests_on_zero ? Method::sparse_convex : Method::projection;
  traits.faces = {lower_, upper_};
  traits.restricted = [this](const Indices& columns) {
    return std::make_unique<Box>(values_of(lower_, columns), values_of(upper_, columns));
  };
}

void Box::project(Coefficients point) const {
  check(point.features, point.targets);
  for (Index t = 0; t < point.targets; ++t) {
    for (Index j = 0; j < point.features; ++j) point(j, t) = std::clamp(point(j, t), lower(j), upper(j));
  }
}

void Box::check(Index features, Index /*targets*/) const {
  check_bound_count(lower_, upper_, features, "Box");
}

std::optional<double> Box::support(Coefficients direction) const {
  check(direction.features, direction.targets);
  double sum = 0;
  for (Index t = 0; t < direction.targets; ++t) {
    for (Index j = 0; j < direction.features; ++j) {
      const double slope = direction(j, t);
      if (slope != 0) sum += slope * (slope > 0 ? upper(j) : lower(j));
    }
  }
  return sum;
}

Simplex::Simplex(double total) : total_(total) {
  require(total >= 0 && std::isfinite(total), "Simplex has total=", total,
          "; it must be finite and 0 or more.");
}

void Simplex::state_traits(Traits& traits) const {
  traits.method = Method::sparse_convex;
  traits.size_kind = Size::total;
  traits.size = total_;
  traits.needs_a_column = "Simplex";
  traits.faces = {0.0, kInfinity, Faces::Budget::exactly, 1.0};
}

void Simplex::project(Coefficients point) const {
  for (Index t = 0; t < point.targets; ++t) {
    auto values = as_matrix(point).col(t);
    if (values.minCoeff() < 0 || std::abs(values.sum() - total_) > 4 * kEpsilon * total_)
      project_on_simplex(values, total_);
  }
}

std::optional<double> Simplex::support(Coefficients direction) const {
  return total_ * as_matrix(direction).colwise().maxCoeff().sum();
}

}  // namespace bestlin
