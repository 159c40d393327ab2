// Rows that are held in chunks elsewhere. The caller supplies the transport; this file is both ends.
#pragma once

#include "bestlin/dataset.hpp"
#include "objective/local_rows.hpp"
#include "objective/wire.hpp"

namespace bestlin {

class RemoteRows final : public RowSums {
 public:
  RemoteRows(Transport transport, Index rows, Index features, Index targets, bool shifted);

  Index rows() const override { return rows_; }
  double stored() const override { return size_product(rows_, features()); }
  std::vector<Moments> moments(const Indices& row_sets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  Vec rss(const std::vector<Probe>& probes) override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override;
  Vec group_grams(Index row_set, const Groups& groups) override;
  Mat factor(const FactorRequest& request) override;
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override;
  std::unique_ptr<RowSums> linearized(const Linearization& at) override;

 private:
  template <class... Arguments>
  std::vector<Mat> ask(const Arguments&... arguments);

  Transport transport_;
  Index rows_;
  Shifts base_shifts_;
  // Chunks keep nothing between questions, so a lost one is simply asked again.
  Linearization linearization_;
};

Message answer(LocalRows& chunk, Span question);

}  // namespace bestlin
