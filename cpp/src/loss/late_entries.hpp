// Sums over risk sets that rows both join and leave. Taking a row off a running sum would lose the others to
// rounding wherever its risk is far above theirs. So each row's span of event times is cut into nodes of a
// segment tree, and risks are only ever added.
#pragma once

#include "linalg/types.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

class LateEntries {
 public:
  // A row is at risk at the times of its span. The sums leave out the first, where it may have its event.
  LateEntries(std::vector<Range> spans, Index times);

  Range span(Index row) const { return spans_[row]; }

  // The largest u at risk at each time. Risks are weight × exp(u − level), and `factors` gets what makes
  // them.
  Vec levels(const ConstVecRef& u, const Vec& weights, Vec& factors) const;
  // For each time, Σ risk × x over its rows.
  Mat over_rows(const Vec& factors, const ConstMatRef& x) const;
  // For each row, Σ risk × values over its times.
  Mat over_times(const Vec& factors, const ConstMatRef& values) const;

 private:
  // Node 1 is the root, a node's parent is half its number, and the times are the last half of the nodes.
  Index nodes() const { return 2 * times_; }

  std::vector<Range> spans_;
  Index times_;
  Indices pieces_;  // The nodes of one row after another.
  Indices starts_;  // Of each row's.
};

}  // namespace bestlin
