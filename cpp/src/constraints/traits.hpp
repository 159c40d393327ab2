// What a constraint says of itself, so that no solver need ask for its class. The defaults suit any set
// that can project.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bestlin/constraints.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// The solver that suits a set.
enum class Method {
  subset,         // Exchanges of columns, on a working set.
  groups,         // Exchanges of groups, on a working set.
  conditioned,    // Exchanges that keep to side conditions, on a working set.
  sparse_convex,  // Convex steps on a working set: most coefficients of the solution are zero.
  polytope,       // A quadratic program, on the columns that do not rest at zero.
  least_squares,  // The rest work on all the columns.
  absorbing,      // Exchanges of groups, where some are too large for a Gram matrix.
  reduced_rank,
  subspace,
  dictionary,
  l2_ball,
  projection,
};

constexpr bool exchanges_freely(Method method) {
  return method == Method::subset || method == Method::groups;
}
constexpr bool has_sparse_solutions(Method method) {
  return exchanges_freely(method) || method == Method::conditioned || method == Method::sparse_convex;
}

// What a path or a grid varies.
enum class Size { none, count, radius, total, penalty };
constexpr double kLargestCount = 1e15;  // A double holds it exactly.

// A group of more indicators than this is absorbed. Its Gram block would cost more than passes over X.
constexpr Index kMostHeldLevels = 256;

// One value for all the columns, or one for each. It borrows them from the constraint.
class PerColumn {
 public:
  PerColumn(double all) : all_(all) {}
  PerColumn(const std::vector<double>& values, double if_empty = 0)
      : all_(values.empty() ? if_empty : values[0]), each_(values.size() > 1 ? values.data() : nullptr) {}

  double operator[](Index column) const { return each_ != nullptr ? each_[column] : all_; }

 private:
  double all_;
  const double* each_ = nullptr;
};

// A set with flat sides: bounds on each coefficient, and perhaps one budget or price on Σ weight × |θ|.
struct Faces {
  enum class Budget { none, at_most, exactly, priced };

  PerColumn lower = -kInfinity;
  PerColumn upper = kInfinity;
  Budget budget = Budget::none;
  PerColumn weights = 0.0;

  // The rate at which the loss falls as a coefficient leaves zero, the best way that its bounds allow.
  double slope(Index j, double neg_gradient) const {
    return std::max(upper[j] > 0 ? neg_gradient : -kInfinity, lower[j] < 0 ? -neg_gradient : -kInfinity);
  }
  Vec slopes(const Vec& neg_gradient) const {
    return Vec::NullaryExpr(neg_gradient.size(), [&](Index j) { return slope(j, neg_gradient[j]); });
  }
};

// They are derived once, where a call enters the library, and passed down in place of the constraint.
struct Traits {
  std::shared_ptr<const Constraint> set;  // Whose they are. It owns only a set that was made for it.
  Method method = Method::projection;
  // Whether solutions have exact zeros, so that the number of nonzeros measures a model's size.
  bool selects = true;

  Size size_kind = Size::none;
  double size = 0;  // For a penalty it is −alpha, so that it still rises with the model.
  std::function<std::unique_ptr<Constraint>(double size)> resized;
  std::function<Index(Index features, Index targets)> largest_count;  // A larger count adds nothing.

  // The set on some of the columns, if it holds something for each. Its lists then cover the kept ones too.
  std::function<std::unique_ptr<Constraint>(const Indices& columns)> restricted;
  const char* needs_a_column = nullptr;  // Its name, if it would be empty without one.
  // What it means for several classes, if that differs: they share one support.
  std::function<std::unique_ptr<Constraint>(Index features)> across_classes;

  // Why it holds no point once these columns are kept out of it; an empty text if it does hold one.
  std::function<std::string(Index features, const Indices& kept)> why_empty;
  bool projects = true;

  std::optional<Faces> faces;
  std::optional<Faces> bounds;  // Those of a set that has more to it than faces.
  const SideConditions* side = nullptr;
  const LinearConstraints* linear = nullptr;
  const Indices* groups = nullptr;
  bool repays_restarts = false;  // For groups: whether they are owed the search that Sparse's columns get.
  const ColumnMatrix* directions = nullptr;  // A subspace's basis, or a dictionary.
  bool positive = false;
  Shape shape;  // Of the matrix that the coefficients form, if one was given.
  const Penalty* penalty = nullptr;
  const std::vector<double>* weights = nullptr;  // A norm's, for each column. They may be empty.

  Index count() const { return static_cast<Index>(size); }
  // The price of a unit of the norm, where the rows have this weight. It is 0 without a penalty.
  double rate(double weight) const { return penalty != nullptr ? penalty->alpha() * weight : 0.0; }
  // Each column's group, or the column itself where there are none.
  Indices column_groups_of(const Indices& columns) const {
    return groups != nullptr ? pick(*groups, columns) : columns;
  }
  // The columns that its norm does not count.
  Indices unpriced() const {
    return where(weights != nullptr ? bestlin::count(*weights) : 0,
                 [&](Index j) { return (*weights)[j] == 0; });
  }
  bool is_lasso() const {
    return faces && !positive && (size_kind == Size::radius || size_kind == Size::penalty);
  }

  // The set as it applies to some of the columns, and to the coefficients of several classes.
  Traits on(const Indices& columns) const;
  Traits for_classes(Index features) const;
};

Traits traits_of(const Constraint& constraint);  // It must outlive them.
Traits traits_of(std::shared_ptr<const Constraint> constraint);

// Whether they differ at most in size, so that one run of a solver can take both.
bool is_same_family(const Traits& a, const Traits& b);

// A pointer that does not own it.
inline std::shared_ptr<const Constraint> borrowed(const Constraint& constraint) {
  return {std::shared_ptr<const Constraint>(), &constraint};
}

// Throws unless the constraint fits `features` columns, of which the rising `kept` lie outside it.
void check_fit(const Traits& traits, Index features, const Indices& kept, Index targets);

}  // namespace bestlin
