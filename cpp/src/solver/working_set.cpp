#include "solver/working_set.hpp"

#include <map>

namespace bestlin {

WorkingSet::WorkingSet(const Objective& objective, Range targets) : GramSet(objective), targets_(targets) {
  quadratic_.correlation.resize(0, targets.size());
  quadratic_.total = objective.total(targets);
  quadratic_.rounding = objective.rounding(targets);
}

Vec WorkingSet::error_bound_of(const Indices& columns) const {
  return objective().errors(columns).array().square() + quadratic_.rounding.gram;
}

Mat WorkingSet::cross_gram(const Indices& others, const Indices& positions) const {
  const Indices members = pick(columns(), positions);
  const Indices outside = where(count(others), [&](Index i) { return !contains(others[i]); });
  Mat cross(count(others), count(members));
  for (const Index i : complement(outside, count(others)))
    cross.row(i) = pick_rows(quadratic_.gram.col(positions_of({others[i]})[0]), positions).transpose();
  constexpr Index kAtOnce = 1024;  // It bounds the memory that their rows are packed into.
  parallel_ranges({0, count(outside)}, kAtOnce, 0, [&](Range part) {
    const Indices places = slice(outside, part);
    const Indices all = joined(pick(others, places), members);
    Mat block = objective().rows().uncounted_gram({objective().row_set(), all, count(members)});
    objective().standardise_gram(all, block);
    for (Index i = 0; i < part.size(); ++i) cross.row(places[i]) = block.row(i);
  });
  return cross;
}

void WorkingSet::extend(Mat block) {
  const Index old = quadratic_.gram.rows();
  objective().standardise_gram(columns(), block);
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
  quadratic_.correlation = pick_rows(objective().correlation(targets_), columns());
  quadratic_.shrinkage = objective().shrinkages(columns());
  quadratic_.error_bound = error_bound_of(columns());
}

void extend_all(const std::vector<GramSet*>& sets) {
  std::map<RowSums*, std::vector<GramSet*>> by_rows;
  for (GramSet* set : sets) {
    if (set->has_pending()) by_rows[&set->objective().rows()].push_back(set);
  }
  for (const auto& entry : by_rows) {
    const std::vector<GramSet*>& growing = entry.second;
    std::vector<GramRequest> requests;
    double work = 0;
    for (const GramSet* set : growing) {
      requests.push_back(set->pending());
      work += size_product(16, set->size(), set->size());
    }
    std::vector<Mat> blocks = entry.first->grams(requests);
    parallel_for(count(growing), work, [&](Index i) { growing[i]->extend(std::move(blocks[i])); });
  }
}

}  // namespace bestlin
