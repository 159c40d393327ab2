// From a public Dataset to the RowSums that the solvers read.
#pragma once

#include <memory>
#include <vector>

#include "bestlin/dataset.hpp"
#include "bestlin/selection.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// The Dataset's row sets are numbered from 1. `shifted` is for a fit with an intercept. The caller holds the
// Session.
std::unique_ptr<RowSums> open_dataset(const Dataset& data, const CommonOptions& options, bool shifted);

// One call into the library: its threads, its interrupt hook, and the open rows.
class Call {
 public:
  Call(const Dataset& data, const CommonOptions& options, bool shifted)
      : session_(options.threads, options.poll), rows_(open_dataset(data, options, shifted)) {}
  Call(const Dataset& data, const CommonOptions& options) : Call(data, options, options.fit_intercept) {}

  RowSums& rows() const { return *rows_; }

 private:
  Session session_;
  std::unique_ptr<RowSums> rows_;
};

// Fold f trains on row set 2f + 1 and tests on row set 2f + 2.
std::vector<RowSet> row_sets_of(const std::vector<Fold>& folds);

// For each column of X, the number of its input column: a category's indicators share one.
Indices input_columns(const Dataset& data);

// Constraints as they apply to a Dataset: Sparse counts a categorical column once.
class CategoryCounter {
 public:
  CategoryCounter(const Dataset& data, const Options& options);

  // The result lives as long as this and the original do.
  const Constraint& operator()(const Constraint& constraint);
  std::vector<Candidate> operator()(std::vector<Candidate> candidates);

 private:
  Indices groups_;  // Of the terms; empty if each is its own.
  bool are_levels_;
  Indices kept_;
  std::vector<std::shared_ptr<const Constraint>> made_;
};

}  // namespace bestlin
