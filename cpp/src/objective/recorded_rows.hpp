// Rows that keep what they answered, so that the verifier need not read X for sums that it has just given.
// Only raw answers are kept, under the questions that they answer: nothing that a solver made of them.
#pragma once

#include <deque>
#include <mutex>

#include "objective/row_sums.hpp"

namespace bestlin {

class RecordedRows final : public RowSums {
 public:
  // Gradients are of no use to the check of a subset, and take room.
  RecordedRows(RowSums& rows, bool keeps_gradients)
      : RowSums(rows), rows_(rows), keeps_gradients_(keeps_gradients) {}

  struct Answer {
    Vec sums;  // As gradients() gives them.
    // Where some are estimates: bounds on the errors of Σ r d, and the exact r. Else both are empty.
    Vec errors{};
    Vec residuals{};
  };
  // Each is empty unless the record gives it to nearly full precision.
  std::optional<Answer> recall(const Probe& probe, bool takes_estimates) const;
  Mat recall_factor(const Indices& columns) const;

  std::vector<Moments> moments(const Indices& row_sets) override;
  Mat gradients(const std::vector<Probe>& probes, bool precise) override;
  Answers estimates(const std::vector<Probe>& probes) override;
  Vec correlate_some(const Indices& columns, const Vec& r) const override;
  std::vector<Mat> grams(const std::vector<GramRequest>& requests) override;

  Index rows() const override { return rows_.rows(); }
  double stored() const override { return rows_.stored(); }
  bool has_events() const override { return rows_.has_events(); }
  void want_sketch() override { rows_.want_sketch(); }
  const Sketch* sketch() const override { return rows_.sketch(); }
  double largest_weight(Index row_set) const override { return rows_.largest_weight(row_set); }
  Mat uncounted_gram(const GramRequest& request) const override { return rows_.uncounted_gram(request); }
  Vec rss(const std::vector<Probe>& probes) override { return rows_.rss(probes); }
  std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) override {
    return rows_.gather(requests);
  }
  SparseCopy sparse_copy(Index row_set) const override { return rows_.sparse_copy(row_set); }
  bool is_compressed() const override { return rows_.is_compressed(); }
  void hold(const Indices& columns) override { rows_.hold(columns); }
  Vec group_grams(Index row_set, const Groups& groups) override { return rows_.group_grams(row_set, groups); }
  Mat factor(const FactorRequest& request) override { return rows_.factor(request); }
  std::unique_ptr<RowSums> shifted(Shifts shifts) const override { return rows_.shifted(std::move(shifts)); }
  std::unique_ptr<RowSums> linearized(const Linearization& at) override { return rows_.linearized(at); }

 private:
  struct Entry {
    Probe probe;
    Vec sums;
    Vec residuals;  // For an estimate.
    double rounding;
    Indices exact{};  // The columns that have been read since.
  };

  void keep(Entry entry);
  // Of the columns in the Gram matrix; empty if it lacks one.
  std::optional<Indices> places_of(const Indices& columns) const;
  // Fills in Σ r d for the columns of the Gram matrix, and the two totals. Returns whether enough digits are
  // left.
  bool fill_from_gram(const Probe& probe, Vec& sums) const;

  RowSums& rows_;
  bool keeps_gradients_;
  std::optional<Moments> moments_;
  Indices gram_columns_;
  std::vector<Mat> gram_blocks_;  // As they were asked for: each has its own columns against all up to them.
  mutable std::deque<Entry> entries_;
  mutable std::mutex mutex_;  // For correlate_some(), which any thread may call.
  Index numbers_ = 0;
};

}  // namespace bestlin
