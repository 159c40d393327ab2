#include "solver/column_set.hpp"

#include "linalg/ranking.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestSet = 20'000;  // A Gram matrix of 3.2 GB.

}  // namespace

Indices ColumnSet::positions_of(const Indices& columns) const {
  Indices positions;
  for (const Index column : columns) positions.push_back(positions_.at(column));
  return positions;
}

void ColumnSet::add(const Indices& columns) {
  for (const Index column : columns) {
    if (objective_->is_kept(column)) continue;
    if (positions_.try_emplace(column, size()).second) columns_.push_back(column);
  }
  require(size() <= kLargestSet, "This fit needs a working set of ", size(), " columns, above the limit of ",
          kLargestSet, "; ask for a smaller model.");
}

Index ColumnSet::add_best(Vec scores, Index quota, double floor) {
  for (const Index column : columns_) scores[column] = -kInfinity;
  for (const Index column : objective_->kept()) scores[column] = -kInfinity;
  const Indices best = highest(scores, quota, floor);
  add(best);
  return count(best);
}

Index ColumnSet::add_best_groups(Vec scores, const Indices& groups, Index quota, double floor) {
  for (const Index column : columns_) scores[groups[column]] = -kInfinity;
  const Indices best = highest(scores, quota, floor);
  std::vector<bool> chosen(scores.size());
  for (const Index group : best) chosen[group] = true;
  Indices members;
  for (Index j = 0; j < count(groups); ++j) {
    if (chosen[groups[j]]) members.push_back(j);
  }
  add(members);
  return count(best);
}

Index ColumnSet::add_best_column_groups(Vec scores, const Indices* groups, Index columns, double floor) {
  if (groups == nullptr) return add_best(std::move(scores), columns, floor);
  // A group of kept columns alone would add nothing.
  Vec free_scores = Vec::Constant(scores.size(), -kInfinity);
  for (const Index j : objective_->free_columns()) free_scores[(*groups)[j]] = scores[(*groups)[j]];
  const Index quota = std::max<Index>(columns * scores.size() / objective_->features(), 4);
  return add_best_groups(std::move(free_scores), *groups, quota, floor) * columns / quota;
}

}  // namespace bestlin
