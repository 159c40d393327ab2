// A source of sums that needs no rows: least squares asks only for inner products, and a triangular factor
// has them all. It may hold a few rows beside the factor, for row sets to tell apart.
#pragma once

#include "objective/row_sets.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// The sufficient statistics of some rows, for [X y].
struct CrossProducts {
  // From RowSums::factor() of all the columns and targets, under these shifts.
  CrossProducts(Mat factor, const Shifts& shifts, Index row_count);
  CrossProducts(Index row_count, double total, Vec centre, Mat factor)
      : rows(row_count), weight(total), means(std::move(centre)), centred_factor(std::move(factor)) {}

  Index rows;
  double weight;
  Vec means;
  Mat centred_factor;
};

// What needs rows, which is any other loss and any copy of a column, is refused.
class FactorSums final : public RowSums {
 public:
  // `rows` has [X y] for the rows that the row sets list. Those of `common` are in each that is_rest. It
  // takes the shifts of `source`, and adds to its count of passes.
  FactorSums(const RowSums& source, const CrossProducts& common, const Mat& rows, const Vec& weights,
             std::vector<RowSet> row_sets);
  // With no rows at all. `precision` is that of each column, or empty.
  FactorSums(const CrossProducts& common, Index targets, bool shifted, const Vec& precision);

  // The rows that these row sets list, or none if condensing all the others would save little.
  static Indices rows_to_hold(const RowSums& source, Index height, const std::vector<RowSet>& row_sets);
  // Numbers the rows as their places in that list.
  static std::vector<RowSet> renumbered(std::vector<RowSet> row_sets, const Indices& held);

  Index rows() const override { return held_ + common_rows_; }
  double stored() const override { return size_product(shifted_.size()); }
  std::vector<Moments> moments(const Indices& row_sets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  Vec rss(const std::vector<Probe>& probes) override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;
  Vec group_grams(Index row_set, const Groups& groups) override;
  Mat factor(const FactorRequest& request) override;
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override;
  std::unique_ptr<RowSums> condensed(const Indices& row_sets) const override;
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override;
  std::unique_ptr<RowSums> linearized(const Linearization& at) override;

 private:
  void stack(const CrossProducts& common, const Mat& rows, const Vec& weights);
  void set_shifts(Shifts shifts);
  Vec weights_of(Index row_set) const;
  Vec residuals(const Probe& probe) const;
  // The lines of positive weight, times its root.
  Mat weighted(const Vec& weights, const Mat& lines) const;

  // Its lines are the held rows, the others' means, and their centred factor.
  Mat shifted_;    // [d, y less its shift]
  Mat unshifted_;  // Its lines before the factor, as they were given.
  Vec ones_;       // The intercept's column, which is 0 on the factor.
  Vec weights_;
  Index held_ = 0;
  Index common_rows_;
  std::shared_ptr<const std::vector<RowSet>> row_sets_;
};

}  // namespace bestlin
