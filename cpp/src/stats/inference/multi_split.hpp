// From the tests of many random splits to one p-value and interval for each column (Meinshausen, Meier and
// Bühlmann, 2009).
#pragma once

#include <functional>

#include "stats/inference/split_tests.hpp"

namespace bestlin {

// The columns that one half of the rows chose, and the other half.
struct DataSplit {
  Indices columns;  // Rising.
  Indices test_rows;
};

using RunSplitTests = std::function<std::vector<SplitTest>(const std::vector<DataSplit>&)>;
// Those of some rows in which nothing was filled in for these columns.
using CompleteRows = std::function<Indices(Indices rows, const Indices& columns)>;

// Each test is on the rows that are complete in its columns. A p-value below `error` is a finding.
std::vector<SplitTest> test_on_complete_rows(std::vector<DataSplit> splits, double error,
                                             const RunSplitTests& run, const CompleteRows& complete);

struct AggregatedTest {
  Index column;
  double p_value;
  double lower;  // These are NaN for a column that most splits do not choose.
  double upper;
};

// By the median over the splits, for each column that any of them chose.
std::vector<AggregatedTest> aggregate_splits(const std::vector<SplitTest>& tests);

}  // namespace bestlin
