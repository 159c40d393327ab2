#include "stats/inference/multi_split.hpp"

#include <cmath>
#include <map>

namespace bestlin {
namespace {

// A column with a smaller statistic is not worth the rows that it lacks.
constexpr double kRelevantStatistic = 2;

// The added columns that weakened the findings most.
Indices confounders_of_findings(const SplitTest& test, double error) {
  Indices columns =
      pick(test.confounders, where(count(test.columns), [&](Index i) { return test.p_values[i] < error; }));
  sort_unique(columns);
  return filtered(std::move(columns), [&](Index j) { return j >= 0 && !holds(test.columns, j); });
}

void take_weaker(const SplitTest& wider, SplitTest& test) {
  for (Index i = 0; i < count(test.columns); ++i) {
    const Index place = position_in(wider.columns, test.columns[i]);
    test.p_values[i] = std::max(test.p_values[i], wider.p_values[place]);
    test.lower[i] = std::min(test.lower[i], wider.lower[place]);
    test.upper[i] = std::max(test.upper[i], wider.upper[place]);
  }
}

// The least value that half of the splits reach. Those that are not listed have infinity.
double lower_median(std::vector<double> values, Index splits) {
  values.resize(splits, kInfinity);
  const auto middle = values.begin() + (splits - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

// A test adds each other column in turn, but as it is filled, which leaves part of its effect in. So where a
// finding's confounder has gaps, the test is made again on the rows that have that one too.
std::vector<SplitTest> test_on_complete_rows(std::vector<DataSplit> splits, double error,
                                             const RunSplitTests& run, const CompleteRows& complete) {
  for (DataSplit& split : splits) split.test_rows = complete(std::move(split.test_rows), split.columns);
  std::vector<SplitTest> tests = run(splits);
  std::vector<DataSplit> wider;
  std::vector<std::pair<Index, Index>> origins;  // The split and the confounder.
  for (Index s = 0; s < count(splits); ++s) {
    for (const Index confounder : confounders_of_findings(tests[s], error)) {
      Indices rows = complete(splits[s].test_rows, {confounder});
      if (rows.size() == splits[s].test_rows.size()) continue;
      wider.push_back({joined(splits[s].columns, {confounder}), std::move(rows)});
      sort_unique(wider.back().columns);
      origins.emplace_back(s, confounder);
    }
  }
  if (wider.empty()) return tests;
  const std::vector<SplitTest> again = run(wider);
  for (Index i = 0; i < count(again); ++i) {
    const auto [split, confounder] = origins[i];
    if (again[i].statistic[position_in(again[i].columns, confounder)] > kRelevantStatistic)
      take_weaker(again[i], tests[split]);
  }
  return tests;
}

std::vector<AggregatedTest> aggregate_splits(const std::vector<SplitTest>& tests) {
  struct BySplit {
    std::vector<double> p_values, minus_lower, upper;
  };
  std::map<Index, BySplit> by_column;
  for (const SplitTest& test : tests) {
    for (Index i = 0; i < count(test.columns); ++i) {
      BySplit& values = by_column[test.columns[i]];
      values.p_values.push_back(test.p_values[i]);
      values.minus_lower.push_back(-test.lower[i]);
      values.upper.push_back(test.upper[i]);
    }
  }
  const auto bound = [&](const std::vector<double>& values) {
    const double median = lower_median(values, count(tests));
    return std::isfinite(median) ? median : std::numeric_limits<double>::quiet_NaN();
  };
  std::vector<AggregatedTest> all;
  all.reserve(by_column.size());
  for (const auto& [column, values] : by_column) {
    all.push_back({column, std::min(2 * lower_median(values.p_values, count(tests)), 1.0),
                   -bound(values.minus_lower), bound(values.upper)});
  }
  return all;
}

}  // namespace bestlin
