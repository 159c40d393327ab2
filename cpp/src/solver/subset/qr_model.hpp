#pragma once

#include "linalg/decompositions.hpp"
#include "objective/objective.hpp"
#include "solver/subset/column_model.hpp"
#include "solver/subset/move_gains.hpp"

namespace bestlin {

// Least squares on columns or groups by orthogonal factorisations. It is slow, and exact where the Gram
// matrix is not: when columns are nearly dependent, or the residual is a tiny part of y.
class QrModel final : public SubsetModel {
 public:
  // `errors` are the lengths of the columns' rounding errors, and `labels` their groups, numbered from 0.
  QrModel(Factor factor, Vec errors, Indices labels, Rounding rounding);

  // A local search from the groups of some columns. Returns whether it has shown that no move helps.
  bool search_from(const Indices& start, SubsetGoal goal);

  const Indices& support() const { return fit_.independent; }
  const Mat& beta() const { return fit_.solution; }
  const Mat& inverse() const { return fit_.inverse; }
  Removals removals() const;

  const Indices& members() const override { return chosen_; }
  double value() const override { return fit_.left.squaredNorm(); }
  double least_gain() const override;
  bool is_exact() const override { return std::sqrt(value()) <= noise(); }
  Scan scan(const MoveRule& rule, const SearchBudget& budget) override;
  bool try_move(const Move& move, const MoveRule& rule) override;
  void finish() override;

 private:
  double noise() const;
  RankSplit refit(const Indices& groups) const;
  void adopt(RankSplit fit);
  CandidateColumns candidates(const Removals& removals) const;

  Factor factor_;
  Vec errors_;
  Indices labels_;
  Groups groups_;
  Rounding rounding_;
  bool positive_ = false;
  RankSplit fit_;
  Indices chosen_;  // In order of first appearance, as number_groups() has them.
};

}  // namespace bestlin
