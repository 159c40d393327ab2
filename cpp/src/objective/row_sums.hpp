// All that a solver may ask of the data. Every answer but gather()'s is the size of the coefficients and adds
// up over rows, so the rows may be here or spread over a cluster. Requests come in batches that share a pass.
//
// Below, d is X less its shift. Row set 0 is all rows; the others are the lists given at construction.
#pragma once

#include <memory>

#include "design/sketch.hpp"
#include "linalg/groups.hpp"
#include "linalg/sparse_columns.hpp"
#include "loss/loss.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

// Values near the means, subtracted before anything is squared. All zero when there is no intercept.
struct Shifts {
  Vec x;
  Vec y;
};

// Weighted sums over one row set, with y less its shift.
struct Moments {
  auto sums() const { return by_column.col(0); }                                 // Σd
  auto products() const { return by_column.middleCols(1, target_sums.size()); }  // Σdy
  auto squares() const { return by_column.col(by_column.cols() - 1); }           // Σd²

  Mat by_column;  // Those three side by side, as one product leaves them.
  Vec target_sums;
  Vec target_squares;
  double weight = 0;
  double rows = 0;  // Of positive weight.
};

// The linear function u = d[columns]·values + offset, to be compared with a target.
struct Probe {
  static constexpr Index kNoTarget = -1;

  Index row_set = 0;
  Index target = kNoTarget;  // With none, the "residual" is u, which gives products with the Gram matrix.
  Indices columns;           // Rising.
  Vec values;
  double offset = 0;
  const Loss* loss = nullptr;
  bool is_rough = false;  // Whether it is for estimates().
  double parameter = 0;   // For a loss that owns one. 0 takes the loss's own, or the best for this u.
  // For a survival loss: a row set that joins these rows in the risk sets, and whose own loss is taken off.
  Index given = -1;
};

// The answers to a batch of probes, exact or from a Sketch.
struct Answers {
  Mat sums;  // As gradients() gives them. In an estimate, only the RSS is exact.
  // The rest is for estimates. Each r was rounded by some δ, and √(Σ δ² / weight) is at most this.
  Vec rounding;
  std::vector<Vec> residuals;  // The exact r of each probe that has a target.
};

// Σ d[columns] d[the last `fresh` of columns]ᵀ.
struct GramRequest {
  Index row_set = 0;
  Indices columns;
  Index fresh = 0;
};

// A matrix of few rows with the same Gram matrix as √w [1, d[columns], y[targets] − shift].
struct FactorRequest {
  Index row_set = 0;
  Indices columns;
  Range targets;
  // Unless it is empty, d[fitted_columns] × fitted first comes off all but the 1.
  Indices fitted_columns{};  // Rising.
  Mat fitted{};
};

// A copy of some columns, on the rows that count in one row set. Rows with times come in risk_order().
struct Gathered {
  Mat x;  // d
  Outcomes outcomes;
};

// The same for all the columns of a sparse X.
struct SparseCopy {
  SparseColumns x;
  Outcomes outcomes;
};

struct GatherRequest {
  Index row_set = 0;
  Indices columns;
  Mat values{};      // Unless it is empty, the copy is of d[columns] × values.
  Index stride = 1;  // It takes one row in so many.
};

// The weighted linear problem that matches the loss of the probes, one for each target, to second order.
// `damping` adds to the curvature of a row of weight 1.
struct Linearization {
  std::vector<Probe> probes;
  double damping = 0;

  // They serve as the shifts of the linear problem's targets.
  Vec offsets() const {
    return Vec::NullaryExpr(count(probes), [this](Index t) { return probes[t].offset; });
  }
};

class RowSums {
 public:
  virtual ~RowSums() = default;

  Index features() const { return shifts_.x.size(); }
  Index targets() const { return shifts_.y.size(); }
  const Shifts& shifts() const { return shifts_; }
  // The relative rounding error that a column's type has left in it, if that is coarser than a double's.
  double precision(Index column) const {
    return precision_ && precision_->size() > 0 ? (*precision_)[column] : 0.0;
  }
  virtual Index rows() const = 0;
  virtual double stored() const = 0;  // The number of entries that X holds.
  virtual bool has_events() const { return false; }

  // How many numbers a batch of answers may hold: 32 MB, or a quarter of a large X.
  Index room() const { return static_cast<Index>(std::clamp(stored() / 4, 4e6, 1.28e8)); }

  virtual std::vector<Moments> moments(const Indices& row_sets) = 0;

  // One column for each probe: Σ r d for each feature, then Σ r, then the RSS; r is minus the derivative of
  // the loss in u. With `precise`, linear probes are summed in extended precision.
  virtual Mat gradients(const std::vector<Probe>& probes, bool precise) = 0;

  // Asks the next moments() to leave a Sketch, where one pays. The questions after it need that sketch.
  virtual void want_sketch() {}
  virtual const Sketch* sketch() const { return nullptr; }
  virtual double largest_weight(Index /*row_set*/) const { return kInfinity; }
  virtual Answers estimates(const std::vector<Probe>& probes) { return {gradients(probes, false), {}, {}}; }
  // These read a few columns again, exactly. They count no pass, and may be called from any thread.
  virtual Mat uncounted_gram(const GramRequest& /*request*/) const { return {}; }
  virtual Vec correlate_some(const Indices& /*columns*/, const Vec& /*r*/) const { return {}; }

  virtual Vec rss(const std::vector<Probe>& probes) = 0;

  virtual std::vector<Mat> grams(const std::vector<GramRequest>& requests) = 0;

  virtual std::vector<Gathered> gather(const std::vector<GatherRequest>& requests) = 0;

  // Only for an X that is_compressed(). It counts no pass, and may be called from any thread.
  virtual SparseCopy sparse_copy(Index /*row_set*/) const { return {}; }
  virtual bool is_compressed() const { return false; }
  // A hint that these rising columns will be read again and again.
  virtual void hold(const Indices& /*columns*/) {}
  // Σ d dᵀ within each group of columns, packed.
  virtual Vec group_grams(Index row_set, const Groups& groups) = 0;

  virtual Mat factor(const FactorRequest& request) = 0;

  // The same rows under other shifts.
  virtual std::unique_ptr<RowSums> shifted(Shifts shifts) const = 0;

  // For least squares: a smaller source of these row sets' sums, or null if little would be saved. The row
  // sets are then numbered from 1, in this order.
  virtual std::unique_ptr<RowSums> condensed(const Indices& /*row_sets*/) const { return nullptr; }

  // Its row set 0 is the probes' row set.
  virtual std::unique_ptr<RowSums> linearized(const Linearization& at) = 0;

  Index passes() const { return tally_->passes; }
  void report_passes_to(std::function<void(Index)> listener) { tally_->listener = std::move(listener); }

 protected:
  void count_pass() {
    ++tally_->passes;
    if (tally_->listener) tally_->listener(tally_->passes);
  }

  Shifts shifts_;
  std::shared_ptr<const Vec> precision_;

 private:
  struct Tally {
    Index passes = 0;
    std::function<void(Index)> listener;
  };
  std::shared_ptr<Tally> tally_ = std::make_shared<Tally>();  // Copies add to the same count.
};

}  // namespace bestlin
