#include "stats/likeliest_subset.hpp"

#include "solver/solve.hpp"

namespace bestlin {

Solution likeliest_subset(const Objective& objective, const Evidence& evidence, Index p, Settings settings) {
  constexpr Index kAlwaysTried = 32;
  const auto largest = static_cast<Index>(std::min({evidence.freedom() / 3, size_product(p), 128.0}));
  settings.effort = Effort::fast;
  Solution best;
  best.beta.resize(0, 1);
  if (!(objective.total()[0] > 0)) return best;
  double best_evidence = 0;
  for (Index size = 0; size < largest && (size == 0 || 2 * count(best.columns) > size);) {
    std::vector<Sparse> sizes;
    do {
      size = std::min(std::max<Index>(2 * size, 1), largest);
      sizes.emplace_back(size);
    } while (size < std::min(kAlwaysTried, largest));
    std::vector<Candidate> candidates;
    for (const Sparse& constraint : sizes) candidates.push_back({constraint});
    for (const Fit& fit : solve(objective, candidates, {}, settings)) {
      Solution found = as_warm_start(objective, fit);
      const Index k = count(found.columns);
      const double score = evidence.log_odds(p, k, fit.rss / objective.total()[0]);
      if (score <= best_evidence) continue;
      best_evidence = score;
      best = std::move(found);
    }
  }
  return best;
}

}  // namespace bestlin
