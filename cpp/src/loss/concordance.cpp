#include "loss/survival.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Fenwick's tree of the weight at each rank.
class RankWeights {
 public:
  explicit RankWeights(Index ranks) : sums_(ranks + 1) {}

  void add(Index rank, double weight) {
    for (Index i = rank + 1; i < count(sums_); i += i & -i) sums_[i] += weight;
  }

  double below(Index rank) const {
    double sum = 0;
    for (Index i = rank; i > 0; i -= i & -i) sum += sums_[i];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

// Risks that differ by rounding alone share a rank.
Indices ranks_of(const ConstVecRef& risks) {
  Indices order = sequence(0, risks.size());
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return risks[a] < risks[b]; });
  Indices ranks(order.size());
  for (Index i = 1; i < count(order); ++i) {
    const bool is_higher = risks[order[i]] - risks[order[i - 1]] > 1e-13 * std::abs(risks[order[i]]);
    ranks[order[i]] = ranks[order[i - 1]] + (is_higher ? 1 : 0);
  }
  return ranks;
}

}  // namespace

double concordance(const Outcomes& outcomes, const Vec& risks) {
  double right = 0;
  double pairs = 0;
  for (Range stratum; stratum.end < outcomes.rows(); stratum.begin = stratum.end) {
    while (stratum.end < outcomes.rows() &&
           (outcomes.strata.size() == 0 || outcomes.strata[stratum.end] == outcomes.strata[stratum.begin]))
      ++stratum.end;
    const Indices ranks = ranks_of(risks.segment(stratum.begin, stratum.size()));
    RankWeights outlasting(stratum.size());
    Indices entering = outcomes.entry.size() > 0 ? sequence(stratum.begin, stratum.end) : Indices();
    std::stable_sort(entering.begin(), entering.end(),
                     [&](Index a, Index b) { return outcomes.entry[a] < outcomes.entry[b]; });
    Index at_risk = 0;
    const auto change = [&](Index row, Index sign) {
      outlasting.add(ranks[row - stratum.begin], size_product(sign) * outcomes.weights[row]);
      if (outcomes.weights[row] > 0) at_risk += sign;
    };
    for (Index i = stratum.begin, added = i; i < stratum.end; ++i) {
      if (outcomes.events[i] == 0 || outcomes.weights[i] == 0) continue;
      for (; outcomes.y(added) > outcomes.y(i) || outcomes.events[added] == 0; ++added) change(added, 1);
      for (; !entering.empty() && outcomes.entry[entering.back()] >= outcomes.y(i); entering.pop_back())
        change(entering.back(), -1);
      if (at_risk == 0) continue;  // The tree may still hold rounding errors.
      const Index rank = ranks[i - stratum.begin];
      right += outcomes.weights[i] * (outlasting.below(rank) + outlasting.below(rank + 1)) / 2;
      pairs += outcomes.weights[i] * outlasting.below(stratum.size());
    }
  }
  require(pairs > 0,
          "No two rows can be put in order, so there is no concordance; it needs an event that some "
          "other row outlasts.");
  return right / pairs;
}

}  // namespace bestlin
