// Tests of columns that were chosen on some rows, made on other rows.
//
// A best subset often holds a neighbour in place of a true column, and then plain tests reject far too often.
// So each member is tested again with any one other column added, and the weakest result counts.
#pragma once

#include "solver/task.hpp"
#include "stats/inference/covariance.hpp"

namespace bestlin {

struct SplitTest {
  Index row_set = 0;
  Indices columns;
  double freedom = 0;       // Of the residual, with one column added.
  double error = 0;         // The chance that an interval misses.
  Dependence dependence{};  // Of its rows.

  // For each of the columns: the smallest size of its statistic, and the union of its intervals.
  Vec statistic{};
  Vec p_values{};  // With Bonferroni's correction for the number of columns.
  Vec lower{};
  Vec upper{};
  Indices confounders{};  // The added column that gave that statistic; −1 where there was no test.
  bool is_robust = false;
  bool separates = false;  // Then the columns that do so get statistics near 0.
};

// For one target. Under a Loss they are Wald's tests, on the quadratic model at each subset's own fit.
void run_split_tests(RowSums& rows, std::vector<SplitTest>& tests, const CovarianceRequest& request,
                     Options options, const Settings& settings);

}  // namespace bestlin
