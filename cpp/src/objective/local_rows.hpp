#pragma once

#include "design/design.hpp"
#include "objective/row_sets.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// The sums over rows that are in this process's memory.
class LocalRows final : public RowSums {
 public:
  // Checks all but the values of X, which the first pass checks for free. The shifts start at zero.
  LocalRows(const Data& data, Monomials monomials, std::vector<RowSet> row_sets = {});

  // Shifts taken from rows of positive weight; empty if there is no such row.
  Shifts propose_shifts() const { return propose_shifts(weights_of(0)); }
  void set_shifts(Shifts shifts);
  Vec column_precision() const { return design_->precision(); }

  Index rows() const override { return design_->rows(); }
  double stored() const override { return design_->stored(); }
  bool has_events() const override { return risk_order_ != nullptr; }
  std::vector<Moments> moments(const Indices& row_sets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  void want_sketch() override { wants_sketch_ = true; }
  const Sketch* sketch() const override { return sketch_.get(); }
  double largest_weight(Index row_set) const override { return weights_of(row_set).maxCoeff(); }
  Answers estimates(const std::vector<Probe>& probes) override;
  Mat uncounted_gram(const GramRequest& request) const override;
  Vec correlate_some(const Indices& columns, const Vec& r) const override {
    return design_->correlate_some(columns, r);
  }
  Vec rss(const std::vector<Probe>& probes) override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override;
  SparseCopy sparse_copy(Index row_set) const override;
  bool is_compressed() const override { return design_->is_compressed(); }
  void hold(const Indices& columns) override { design_ = holding(design_, columns, room()); }
  Vec group_grams(Index row_set, const Groups& groups) override;
  Mat factor(const FactorRequest& request) override;
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override;
  std::unique_ptr<RowSums> condensed(const Indices& row_sets) const override;
  std::unique_ptr<RowSums> linearized(const Linearization& at) override;

  // For stochastic gradients: a copy of some rows with no shift, and gradients() over a part of the rows.
  LocalRows take(const Indices& rows) const;
  Mat gradients_over(Range rows, const std::vector<Probe>& probes) const;

 private:
  friend LocalRows open_rows(const Data&, Monomials, bool, std::vector<RowSet>);
  class Residuals;

  Shifts propose_shifts(const Vec& weights) const;
  Mat factor_of(const Vec& weights, const FactorRequest& request) const;
  Vec weights_of(Index row_set) const;
  void own(Mat y, Vec weights);
  void take_extras(const Data& data);
  // The places of the positive weights, in the order that a loss needs.
  Indices counted(const Vec& weights) const;
  // Of the rows at those places, counted from row `first`.
  Outcomes outcomes_of(const Indices& places, Index first, const Vec& weights, Range targets) const;
  Vec precise_gradient(const Probe& probe) const;

  std::shared_ptr<const Design> design_;
  bool wants_sketch_ = false;
  std::shared_ptr<Sketch> sketch_;
  const double* y_;        // Less the offset, as least squares needs it.
  const double* weights_;  // Null if all are 1.
  std::shared_ptr<const std::vector<RowSet>> row_sets_;
  std::shared_ptr<const std::pair<Mat, Vec>> owned_;  // y and the weights, where they are not the caller's.
  std::shared_ptr<const Outcomes> extras_;            // y as given and what goes with it, if anything does.
  std::shared_ptr<const Indices> risk_order_;
};

// Rows ready for a fit: shifted if there is an intercept.
LocalRows open_rows(const Data& data, Monomials monomials, bool shifted, std::vector<RowSet> row_sets = {});

}  // namespace bestlin
