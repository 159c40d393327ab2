// The sums of an objective's columns and target, under a background: generalised least squares. Its features
// are the objective's, in those coordinates, so it takes no intercept and no kept column.
#pragma once

#include "stats/posterior/spectrum.hpp"

namespace bestlin {

class WhitenedSums final : public RowSums {
 public:
  // The density must keep the reference that the spectrum was grown from.
  WhitenedSums(const TargetDensity& density, std::shared_ptr<const Spectrum> spectrum, double tau);

  Index rows() const override { return objective_.rows().rows(); }
  double stored() const override { return objective_.rows().stored(); }
  std::vector<Moments> moments(const Indices& row_sets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  Vec rss(const std::vector<Probe>& probes) override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;
  Vec group_grams(Index row_set, const Groups& groups) override;
  Mat factor(const FactorRequest& request) override;
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override;
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override;
  std::unique_ptr<RowSums> linearized(const Linearization& at) override;

 private:
  Mat whitened_gram(const Indices& columns, Mat block) const;  // Against the last of the columns.

  const Objective& objective_;
  const GramColumns& grams_;
  std::shared_ptr<const Spectrum> spectrum_;
  Whitening whitening_;
  Vec target_;  // Its products with the spectrum's vectors.
  Vec variance_;
  Vec is_present_;  // 0 for a column of which the kept ones leave only rounding.
};

}  // namespace bestlin
