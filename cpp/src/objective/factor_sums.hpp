// A source of sums that needs no rows: least squares asks only for inner products, and a triangular factor
// has them all. It may hold a few rows beside the factor, for subsets to tell apart.
#pragma once

#include "objective/row_sums.hpp"
#include "objective/subsets.hpp"

namespace bestlin {

// The sufficient statistics of some rows, for [X y].
struct CrossProducts {
  // From RowSums::factor() of all the columns and targets, under these shifts.
  CrossProducts(Mat factor, const Shifts& shifts, Index row_count);

  Index rows;
  double weight;
  Vec means;
  Mat centred_factor;
};

// What needs rows, which is any other loss and any copy of a column, is refused.
class FactorSums final : public RowSums {
 public:
  // `rows` has [X y] for the rows that the subsets list. Those of `common` are in each that is_rest. It takes
  // the shifts of `source`, and adds to its count of passes.
  FactorSums(const RowSums& source, const CrossProducts& common, const Mat& rows, const Vec& weights,
             std::vector<Subset> subsets);

  // The rows that these subsets list, or none if condensing all the others would save little.
  static Indices rows_to_hold(const RowSums& source, Index height, const std::vector<Subset>& subsets);
  // Numbers the rows as their places in that list.
  static std::vector<Subset> renumbered(std::vector<Subset> subsets, const Indices& held);

  Index rows() const override { return held_ + common_rows_; }
  double stored() const override { return volume(values_->size()); }
  std::vector<Moments> moments(const Indices& subsets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  Vec rss(const std::vector<Probe>& probes) override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;
  Vec group_grams(Index subset, const Groups& groups) override;
  Mat factor(const FactorRequest& request) override;
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override;
  std::unique_ptr<RowSums> condensed(const Indices& subsets) const override;
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override;
  std::unique_ptr<RowSums> linearized(const Linearization& at) override;

 private:
  void set_shifts(Shifts shifts);
  Vec weights_of(Index subset) const;
  Vec residuals(const Probe& probe) const;
  // The lines of positive weight, times its root.
  Mat weighted(const Vec& weights, const Mat& lines) const;

  // Its lines are the held rows, the others' means, and their centred factor.
  std::shared_ptr<const Mat> values_;
  Mat shifted_;  // [d, y less its shift]
  Vec ones_;     // The intercept's column, which is 0 on the factor.
  Vec weights_;
  Index held_;
  Index common_rows_;
  std::shared_ptr<const std::vector<Subset>> subsets_;
};

}  // namespace bestlin
