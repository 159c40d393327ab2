// What the local quadratic model expects of every removal, addition and exchange of a unit: a column, or a
// group of them, with all its coefficients.
#pragma once

#include "solver/newton/newton_steps.hpp"

namespace bestlin {

// The gain gᵀ B⁻¹ g of a block of coordinates. It passes over those whose pivot is within its floor, and
// overwrites the block and g.
double block_gain(Eigen::Map<Mat> block, double* gradient, const double* floors);

// The members of a support, each a run of coordinates.
class Removals {
 public:
  Removals(const InverseHessian& metric, const Vec& coef, std::vector<Range> members);

  Index size() const { return count(members_); }
  const Vec& costs() const { return costs_; }

 private:
  friend class ExchangeScan;

  std::vector<Range> members_;
  Mat whitener_;
  Mat directions_;  // For each member, an orthonormal basis of what it alone adds to the whitened support.
  Vec along_;       // The fit's coordinates on them.
  Vec costs_;
};

// Units outside the support, each a run of coordinates.
struct OutsideUnits {
  std::vector<Range> runs;
  Mat cross;  // The second derivative between their coordinates and the support's.
  Mat own;    // Each unit's block with itself, with the ridge term, side by side.
  Vec descent;
  std::vector<bool> is_barred;
};

class ExchangeScan {
 public:
  struct Entry {
    Index unit = -1;  // −1 if none gains.
    double gain = 0;
  };

  ExchangeScan(const Removals& removals, OutsideUnits outside, double least_pivot, bool positive);

  // The best unit to enter once a member has left; or with −1, beside them all.
  Entry best_entry(Index member);

 private:
  Entry best_column(Index member);
  Entry best_block(Index member);

  const Removals& removals_;
  OutsideUnits outside_;  // Its blocks are what the support leaves of them.
  bool positive_;
  Mat shared_;  // Their coordinates on the members' directions.
  Vec diagonal_;
  Vec floors_;
  Vec gains_;
};

}  // namespace bestlin
