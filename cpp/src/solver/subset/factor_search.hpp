// Subset search by orthogonal factorisations. It is slow, and exact where the Gram matrix is not: when
// columns are nearly dependent, or the residual is a tiny part of y.
#pragma once

#include "linalg/decompositions.hpp"
#include "objective/objective.hpp"
#include "solver/subset/group_moves.hpp"
#include "solver/subset/moves.hpp"

namespace bestlin {

class FactorSearch {
 public:
  // `errors` are the lengths of the columns' rounding errors, and `labels` their groups, numbered from 0.
  FactorSearch(Factor factor, Vec errors, Indices labels, Rounding rounding);

  // Adds and exchanges groups, from those of `start`. Returns whether it has shown that no further move
  // helps.
  bool descend(const Indices& start, SubsetGoal goal);

  const Indices& support() const { return fit_.independent; }
  const Mat& beta() const { return fit_.solution; }
  const Mat& inverse() const { return fit_.inverse; }
  double value() const { return value_of(fit_); }
  bool is_perfect() const { return std::sqrt(value()) <= noise(); }
  Index chosen() const { return count(groups_in(fit_)); }
  Departures departures() const;
  double least_fall() const;  // That counts as an improvement.

 private:
  static double value_of(const RankSplit& fit) { return fit.left.squaredNorm(); }
  double noise() const;
  Indices groups_in(const RankSplit& fit) const;
  RankSplit refit(const Indices& groups) const;
  Rivals rivals(const Departures& departures) const;
  void drop_idle_groups();

  Factor factor_;
  Vec errors_;
  Indices labels_;
  Groups groups_;
  Rounding rounding_;
  SubsetGoal goal_{};
  RankSplit fit_;
};

}  // namespace bestlin
