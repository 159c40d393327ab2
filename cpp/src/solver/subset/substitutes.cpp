#include "solver/subset/substitutes.hpp"

#include "linalg/ranking.hpp"
#include "solver/subset/exchange_check.hpp"

namespace bestlin {

std::vector<std::vector<Substitute>> find_substitutes(const Objective& objective, const Indices& support,
                                                      double ridge, Index wanted) {
  WorkingSet set(objective, {0, 1});
  set.add(support);
  extend_all({&set});
  const Refit refit(set.quadratic(), ridge, sequence(0, set.size()));
  const Indices members = pick(set.columns(), refit.support());
  std::vector<std::vector<Substitute>> lists(support.size());
  if (members.empty()) return lists;
  std::vector<Probe> probes;
  for (const Index column : members) probes.push_back(objective.column_probe(column));
  const Mat answers = objective.ask(probes);
  std::vector<const double*> gram_columns;
  for (Index i = 0; i < answers.cols(); ++i) gram_columns.push_back(answers.col(i).data());
  const Mat falls = exchange_table(set, refit, ridge, gram_columns);
  for (Index i = 0; i < count(members); ++i) {
    auto& list = lists[place_of(support, members[i])];
    for (const Index j : ranked(falls.col(i), wanted, -kInfinity)) list.push_back({j, -falls(j, i) / 2});
  }
  return lists;
}

}  // namespace bestlin
