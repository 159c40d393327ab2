#include "solver/proof/incumbents.hpp"

#include <tuple>

namespace bestlin {

Incumbents::Incumbents(const Objective& objective, Index target, double ridge, Indices features, Index wanted)
    : features_(std::move(features)),
      ridge_(ridge),
      factor_(objective.factor(features_, {target, target + 1})),
      errors_(objective.errors(features_)),
      rounding_(objective.rounding({target, target + 1})),
      wanted_(wanted) {}

RankSplit Incumbents::regress(const Indices& members, const Indices& others) const {
  Factor some{pick_columns(factor_.x, members), Mat(factor_.x.rows(), count(others) + 1)};
  for (Index i = 0; i < count(others); ++i) some.y.col(i) = factor_.x.col(others[i]);
  some.y.rightCols(1) = factor_.y;
  some = with_ridge(std::move(some), Vec::Constant(count(members), ridge_));
  return split_by_rank(some.x, pick_rows(errors_, members), some.y);
}

void Incumbents::start_from(Indices columns) {
  offer(std::move(columns));
  if (wants_one()) bar_ = std::min(bar(), entries_[0].value * (1 - kProofTolerance));
}

// The bar stays a little above the last entry, so that all that tie with it are seen, whatever the order.
void Incumbents::offer(Indices columns) {
  constexpr double kTie = 1e-9;
  checkpoint();
  sort_unique(columns);
  const double value = regress(columns, {}).left.squaredNorm();
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto place =
      std::lower_bound(entries_.begin(), entries_.end(), value, [&](const Incumbent& entry, double own) {
        return std::tie(entry.value, entry.columns) < std::tie(own, columns);
      });
  if (!(value <= bar()) || (place != entries_.end() && place->columns == columns)) return;
  entries_.insert(place, {std::move(columns), value});
  if (count(entries_) < wanted_) return;
  entries_.resize(wanted_);
  const double last = entries_.back().value;
  bar_ = rounding_.is_perfect(last) ? -1.0 : std::min(bar(), last * (1 + kTie));
}

}  // namespace bestlin
