#include "solver/conditioned/outsiders.hpp"

#include "solver/conditioned/descent.hpp"
#include "solver/subset/gram_cache.hpp"

namespace bestlin {

Outsiders::Outsiders(const SupportRules& rules, const WorkingSet& set) : rules_(rules), set_(set) {
  for (Index unit = 0; unit < rules.units(); ++unit) {
    const Indices columns = rules.columns_of(unit);
    if (columns.empty() || set.contains(columns[0])) continue;
    units_.push_back(unit);
    groups_.append(columns);
  }
  blocks_ = set.objective().group_grams(groups_);
}

// The loss on the support and some outsiders. No single move reads the entries between two of those.
Quadratic Outsiders::beside(const Indices& columns, const std::vector<const double*>& gram_columns,
                            const Indices& some) const {
  const Objective& objective = set_.objective();
  const Index size = count(gram_columns);
  Quadratic loss{Mat::Zero(count(columns), count(columns)),
                 pick_rows(objective.correlation().col(set_.targets().begin), columns),
                 objective.shrinkages(columns),
                 set_.quadratic().total,
                 set_.quadratic().rounding,
                 {}};
  const Mat cross = cross_block(gram_columns, columns);
  loss.gram.leftCols(size) = cross;
  loss.gram.topRows(size) = cross.transpose();
  Index first = size;
  for (const Index g : some) {
    loss.gram.block(first, first, groups_.size(g), groups_.size(g)) = groups_.block(blocks_, g);
    first += groups_.size(g);
  }
  return loss;
}

Outsiders::Findings Outsiders::check(const Indices& support, const std::vector<const double*>& gram_columns,
                                     Index k, double ridge) const {
  const Index step = std::max<Index>(128, 2 * count(support));
  Vec hopes = Vec::Constant(rules_.units(), -kInfinity);
  const Indices outside =
      where(groups_.count(), [&](Index g) { return !set_.contains(groups_.members[groups_.starts[g]]); });
  std::vector<Findings> parts(ceil_div(count(outside), step));
  parallel_ranges(
      {0, count(outside)}, step, volume(count(outside), step, count(support) + 4), [&](Range part) {
        const Indices some = slice(outside, part);
        const Indices columns = joined(support, groups_.of(some));
        const Quadratic loss = beside(columns, gram_columns, some);
        const Pool pool(rules_, columns, loss, ridge);
        const Indices members = pool.units_at(sequence(0, count(support)));
        const Choice choice = pool.refit(members);
        Findings& found = parts[part.begin / step];
        found.is_sure = choice.value < kInfinity;
        if (!found.is_sure) return;
        const Outlook outlook(pool, choice);
        const Descent::Verdict verdict = Descent(pool, k, Effort::automatic).try_every_move(outlook, choice);
        found.is_sure = verdict.is_sure;
        if (verdict.better) found.helpful = pick(columns, verdict.better->coordinates);
        const auto hope = [&](Index unit) -> double& { return hopes[units_[some[unit - count(members)]]]; };
        double cheapest = count(choice.units) < k ? 0.0 : kInfinity;
        for (Index i = 0; i < count(choice.units); ++i) cheapest = std::min(cheapest, outlook.cost(i));
        for (Index unit = count(members); unit < pool.units.count(); ++unit)
          hope(unit) = outlook.gain(unit) - cheapest;
        for (const Move& move : outlook.exchanges(cheapest)) {
          if (move.entering >= count(members))
            hope(move.entering) = std::max(hope(move.entering), -move.change);
        }
      });
  Findings all{{}, std::move(hopes)};
  for (const Findings& part : parts) {
    all.helpful =
        joined(std::move(all.helpful), filtered(part.helpful, [&](Index j) { return !set_.contains(j); }));
    all.is_sure &= part.is_sure;
  }
  return all;
}

}  // namespace bestlin
