// Categorical columns that are regressed out of copied rows, from their labels alone: the within
// transformation.
#pragma once

#include <functional>

#include "linalg/groups.hpp"
#include "objective/level_nuisance.hpp"

namespace bestlin {

// Some categorical columns: for each, every row's level.
using Labels = std::vector<Indices>;

// Of these rows, numbered from 0 in order of first appearance.
Labels labels_of(const Labels& labels, const Indices& rows);
// Of such numbers.
Index level_count(const Indices& levels);

// As with kept indicators, the column of most levels is a one-hot Nuisance, and the others are one with a
// Gram matrix. Where that would be too large, its diagonal stands in, and conjugate gradients do the rest.
class FixedEffects {
 public:
  // They are numbered from 0, and every level has a row. The weights start at 1.
  explicit FixedEffects(Labels labels);

  const Labels& labels() const { return labels_; }
  // Of all the indicators, which span the intercept. Beyond two large columns it may count a few too many.
  Index rank() const { return rank_; }

  void set_weights(Vec weights);  // Positive.
  double weight() const { return first_totals_.sum(); }

  // The weighted least-squares fit of some values, from their products with the weights. `length` is the
  // values' weighted norm, or a bound on it.
  Vec fitted(const Vec& weighted, double length) const;
  // A column of which only rounding is left becomes 0.
  void regress_out(MatRef columns) const;
  // For each unit of a row's weight. They are approximate where the Gram matrix is too large.
  Vec leverages() const;

 private:
  // Each level of the first column, the other levels that its rows have, and their shares of its weight.
  using LevelVisitor = std::function<void(Index level, const Indices& met, const Vec& shares)>;
  void visit_levels(const LevelVisitor& visit) const;
  void prepare_others();

  Index others() const { return starts_.back(); }
  Index other_level(Index column, Index row) const { return starts_[column - 1] + labels_[column][row]; }
  double others_in(Index row, const Vec& effects) const;
  // `weighted` gives a row's value times its weight, so that no pass needs a vector of its own.
  template <class Weighted>
  Vec first_effects(const Weighted& weighted) const;
  template <class Weighted>
  Vec other_sums(const Weighted& weighted) const;  // Once the first column is regressed out.
  template <class Weighted>
  void add_fit(const Weighted& weighted, double length, double sign, VecRef out) const;
  Vec other_effects(Vec sums, double length) const;

  Labels labels_;      // The column of most levels comes first.
  Indices starts_{0};  // Where each other column's levels begin, among them all.
  Groups rows_of_;     // The first column's levels.
  bool has_gram_ = true;
  Index rank_ = 0;
  Vec weights_;
  Vec first_totals_;
  Vec to_unit_;  // Of the other levels' indicators.
  std::shared_ptr<const Nuisance> first_;
  std::shared_ptr<const Nuisance> rest_;
};

}  // namespace bestlin
