// Random folds, stratified by class or event, that keep groups whole.
#include <cmath>
#include <utility>

#include "bestlin/choose.hpp"
#include "linalg/types.hpp"
#include "runtime/random.hpp"
#include "runtime/require.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

// For each group, the rank of the rarest kind among its rows. The rarest of all is 0.
Indices rarest_kinds(const Indices& kinds, const Indices& groups, Index group_count) {
  Indices totals(*std::max_element(kinds.begin(), kinds.end()) + 1);
  for (const Index kind : kinds) ++totals[kind];
  Indices by_rarity = sequence(0, count(totals));
  std::stable_sort(by_rarity.begin(), by_rarity.end(),
                   [&](Index a, Index b) { return totals[a] < totals[b]; });
  Indices ranks(totals.size());
  for (Index rank = 0; rank < count(ranks); ++rank) ranks[by_rarity[rank]] = rank;
  Indices rarest(group_count, count(ranks));
  for (Index i = 0; i < count(kinds); ++i) rarest[groups[i]] = std::min(rarest[groups[i]], ranks[kinds[i]]);
  return rarest;
}

// For each listed row, a number from 0. It is empty unless they are in two or more groups.
Indices groups_of_rows(const Indices& labels, const Indices& rows) {
  Indices groups = labels.empty() ? Indices() : pick(labels, rows);
  Indices distinct = groups;
  sort_unique(distinct);
  if (count(distinct) < 2) return {};
  for (Index& group : groups) group = position_in(distinct, group);
  return groups;
}

Indices random_order(Index size, const ChoiceOptions& options) {
  Indices order = sequence(0, size);
  if (!options.permutation) {
    Random(options.seed).shuffle(order);
    return order;
  }
  Indices given = options.permutation(size);
  Indices sorted = given;
  std::sort(sorted.begin(), sorted.end());
  require(sorted == order, "The permutation must list each number below ", size, " once.");
  return given;
}

}  // namespace

std::vector<Fold> random_folds(const Dataset& data, const ChoiceOptions& options) {
  require(options.fold_count >= 2, "fold_count is ", options.fold_count, "; it must be 2 or more.");
  require(options.groups.empty() || count(options.groups) == data.rows(), "groups has ",
          options.groups.size(), " labels; give one label for each of ", data.rows(), " rows.");
  require(data.sums() == nullptr, kDrawsNeedRows);
  const Indices rows = nonzero_rows(checked_row_weights(data));
  require(!rows.empty(), "The sample weights are all zero; give some rows a positive weight.");
  Indices groups = groups_of_rows(options.groups, rows);
  if (groups.empty()) {
    require(count(rows) >= options.fold_count, "cv=", options.fold_count,
            " needs as many rows of positive weight, and n_samples=", rows.size(), "; use fewer folds.");
    groups = sequence(0, count(rows));
  }
  Indices sizes(*std::max_element(groups.begin(), groups.end()) + 1);
  for (const Index group : groups) ++sizes[group];

  // Like groups come together in the order, and so are dealt to different folds. Those within a factor of two
  // in size count as alike, which keeps the folds about equal.
  const Indices kinds = rarest_kinds(pick(outcome_classes(data, options.loss), rows), groups, count(sizes));
  std::vector<std::pair<Index, int>> likeness;
  for (Index g = 0; g < count(sizes); ++g)
    likeness.emplace_back(kinds[g], -std::ilogb(size_product(sizes[g])));
  Indices order = random_order(count(sizes), options);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return likeness[a] < likeness[b]; });
  std::vector<Fold> folds(std::min(options.fold_count, count(sizes)));
  Indices fold_of(sizes.size());
  for (Index i = 0; i < count(order); ++i) fold_of[order[i]] = i % count(folds);
  for (Index i = 0; i < count(rows); ++i) folds[fold_of[groups[i]]].test.push_back(rows[i]);
  return folds;
}

}  // namespace bestlin
