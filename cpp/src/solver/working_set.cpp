#include "solver/working_set.hpp"

#include <map>

#include "linalg/ranking.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestSet = 20'000;  // A Gram matrix of 3.2 GB.

}  // namespace

WorkingSet::WorkingSet(const Objective& objective, Range targets)
    : objective_(&objective), targets_(targets) {
  quadratic_.correlation.resize(0, targets.size());
  quadratic_.total = objective.total(targets);
  quadratic_.rounding = objective.rounding(targets);
}

Indices WorkingSet::positions_of(const Indices& columns) const {
  Indices positions;
  for (const Index column : columns) positions.push_back(positions_.at(column));
  return positions;
}

Vec WorkingSet::blur_of(const Indices& columns) const {
  return objective_->errors(columns).array().square() + quadratic_.rounding.gram;
}

void WorkingSet::add(const Indices& columns) {
  for (const Index column : columns) {
    if (objective_->is_kept(column)) continue;
    if (positions_.try_emplace(column, size()).second) columns_.push_back(column);
  }
  require(size() <= kLargestSet, "This fit needs a working set of ", size(), " columns, above the limit of ",
          kLargestSet, "; ask for a smaller model.");
}

Index WorkingSet::add_best(Vec scores, Index quota, double floor) {
  for (const Index column : columns_) scores[column] = -kInfinity;
  for (const Index column : objective_->kept()) scores[column] = -kInfinity;
  const Indices best = highest(scores, quota, floor);
  add(best);
  return count(best);
}

Index WorkingSet::add_best_groups(Vec scores, const Indices& groups, Index quota, double floor) {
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

void WorkingSet::extend(Mat block) {
  const Index old = quadratic_.gram.rows();
  objective_->standardise_gram(columns_, block);
  if (old == 0) {
    quadratic_.gram = std::move(block);
  } else {
    Mat gram = large_zeros(size(), size());
    gram.topLeftCorner(old, old) = quadratic_.gram;
    gram.rightCols(block.cols()) = block;
    constexpr Index kStrip = 16;  // Transposing by strips keeps the reads in cache.
    for (Index first = 0; first < block.cols(); first += kStrip) {
      const Index width = std::min<Index>(kStrip, block.cols() - first);
      gram.block(old + first, 0, width, old) = block.block(0, first, old, width).transpose();
    }
    quadratic_.gram = std::move(gram);
  }
  quadratic_.correlation =
      pick_rows(objective_->correlation().middleCols(targets_.begin, targets_.size()), columns_);
  quadratic_.shrinkage = objective_->shrinkages(columns_);
  quadratic_.blur = blur_of(columns_);
}

void extend_all(const std::vector<WorkingSet*>& sets) {
  std::map<RowSums*, std::vector<WorkingSet*>> by_rows;
  for (WorkingSet* set : sets) {
    if (set->has_pending()) by_rows[&set->objective().rows()].push_back(set);
  }
  for (const auto& entry : by_rows) {
    const std::vector<WorkingSet*>& growing = entry.second;
    std::vector<GramRequest> requests;
    double work = 0;
    for (const WorkingSet* set : growing) {
      requests.push_back(set->pending());
      work += volume(16, set->size(), set->size());
    }
    std::vector<Mat> blocks = entry.first->grams(requests);
    parallel_for(count(growing), work, [&](Index i) { growing[i]->extend(std::move(blocks[i])); });
  }
}

}  // namespace bestlin
