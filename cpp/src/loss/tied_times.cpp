// Which times differ only by rounding. One tolerance would not do: a second is 6e-10 of an epoch time, and
// the difference of two dates can be that far off. But rounding leaves runs of times that are far narrower
// than the gaps around them, whatever the unit.
#include <cmath>

#include "loss/survival.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// A run is one time if it is no wider than `width`, and the gaps around it are `isolation` times as wide.
struct TieRule {
  double width;  // As a share of the time.
  double isolation;
  bool is_cancellation;  // Then the times are no clock's readings, so their range limits the width too.
};

// The widest is the tolerance of R's coxph. The others find runs among times that are closer than that.
constexpr TieRule kTieRules[] = {{2 * kEpsilon, 1e4, false},
                                 {1e-14, 1e6, true},
                                 {1e-12, 1e6, true},
                                 {1e-10, 1e6, true},
                                 {1.5e-8, 1e6, true}};
constexpr double kNearZero = 1e-10;  // As a share of the next time, since 0 has no size of its own.

// For each of the rising, distinct times, whether it is the one before it.
std::vector<bool> repeats_among(const std::vector<double>& times) {
  const Index n = count(times);
  const double range = times[n - 1 - n / 10] - times[n / 10];
  const auto gap_before = [&](Index i) { return i == 0 || i == n ? kInfinity : times[i] - times[i - 1]; };
  std::vector<bool> repeats(n);
  const auto tie = [&](Index begin, Index end) {
    std::fill(repeats.begin() + begin + 1, repeats.begin() + end, true);
  };
  for (const TieRule& rule : kTieRules) {
    const auto widest = [&](Index i) {
      return rule.width * std::min(std::abs(times[i]), rule.is_cancellation ? range : kInfinity);
    };
    for (Index begin = 0, end = 1; begin < n; begin = end++) {
      while (end < n && gap_before(end) <= widest(end)) ++end;
      const double width = times[end - 1] - times[begin];
      if (width > 0 && width <= widest(end - 1) &&
          rule.isolation * width <= std::min(gap_before(begin), gap_before(end)))
        tie(begin, end);
    }
  }
  for (Index end = 2; times[0] == 0 && end < n && times[end - 1] <= kNearZero * range; ++end) {
    if (times[end - 1] <= kNearZero * times[end]) tie(0, end);
    if (repeats[1]) break;
  }
  return repeats;
}

}  // namespace

void tie_times(VecRef times) {
  std::vector<double> distinct(times.begin(), times.end());
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() < 2) return;
  const std::vector<bool> repeats = repeats_among(distinct);
  std::vector<double> moved;
  std::vector<double> least;
  for (Index i = 1; i < count(distinct); ++i) {
    if (!repeats[i]) continue;
    least.push_back(repeats[i - 1] ? least.back() : distinct[i - 1]);
    moved.push_back(distinct[i]);
  }
  for (double& time : times) {
    const auto place = std::lower_bound(moved.begin(), moved.end(), time);
    if (place != moved.end() && *place == time) time = least[place - moved.begin()];
  }
}

void prepare_times(Outcomes& outcomes) {
  const Index entries = outcomes.entry.size();
  Vec both = (Vec(outcomes.rows() + entries) << outcomes.y.col(0), outcomes.entry).finished();
  tie_times(both);
  outcomes.y.col(0) = both.head(outcomes.rows());
  outcomes.entry = both.tail(entries);
  for (Index i = 0; i < entries; ++i) {
    require(outcomes.entry[i] < outcomes.y(i) || outcomes.weights[i] == 0, "Row ", i, " has the entry ",
            outcomes.entry[i], " and the time ", outcomes.y(i),
            "; it is at risk after its entry and up to its time, so the entry must come first. Give both on "
            "one clock, and drop any row with no time at risk.");
  }
}

}  // namespace bestlin
