#pragma once

#include "objective/objective.hpp"
#include "solver/subset/column_model.hpp"

namespace bestlin {

inline SubsetGoal goal_of(const Task& task) { return {task.traits->count(), task.traits->positive}; }

// The tasks of a family that have one ridge differ only in size, so each can start from the one before.
inline bool same_chain(const Task& a, const Task& b) { return a.ridge == b.ridge; }

// What each column would gain if it were orthogonal to the support.
inline Vec addition_scores(const Objective& objective, const ConstVecRef& gradient, bool positive) {
  const auto variance = objective.variance().array();
  return (variance > kLeastVariance)
      .select(gradient.array().max(positive ? 0.0 : -kInfinity).square() / variance, 0.0);
}

// The groups of columns, less those that are kept.
inline Groups free_groups(const Objective& objective, Indices labels) {
  const Index groups = *std::max_element(labels.begin(), labels.end()) + 1;
  for (const Index column : objective.kept()) labels[column] = -1;
  return Groups(labels, groups);
}

}  // namespace bestlin
