#pragma once

#include "solver/column_set.hpp"
#include "solver/task.hpp"

namespace bestlin {

// A set of columns that is told their Gram entries. New ones count as members at once, but their entries come
// only through extend().
class GramSet : public ColumnSet {
 public:
  using ColumnSet::ColumnSet;
  GramSet(const GramSet&) = default;
  GramSet(GramSet&&) = default;
  GramSet& operator=(const GramSet&) = default;
  GramSet& operator=(GramSet&&) = default;
  virtual ~GramSet() = default;

  bool has_pending() const { return size() > known(); }
  GramRequest pending() const { return {objective().row_set(), columns(), size() - known()}; }
  virtual void extend(Mat block) = 0;  // Takes the answer to pending().

 private:
  virtual Index known() const = 0;
};

// One that keeps them, as a Gram matrix.
class WorkingSet final : public GramSet {
 public:
  WorkingSet(const Objective& objective, Range targets);

  Range targets() const { return targets_; }
  const Quadratic& quadratic() const { return quadratic_; }
  Vec error_bound_of(const Indices& columns) const;  // As in quadratic(), for any columns.
  // The Gram entries of any columns with the members at some positions. Only for rows in memory: it counts no
  // pass, and may be called from any thread.
  Mat cross_gram(const Indices& others, const Indices& positions) const;

  void extend(Mat block) override;

 private:
  Index known() const override { return quadratic_.gram.rows(); }

  Range targets_;
  Quadratic quadratic_;
};

// Extends all the sets in one sweep over the rows.
void extend_all(const std::vector<GramSet*>& sets);

}  // namespace bestlin
