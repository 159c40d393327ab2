#pragma once

#include <optional>

#include "solver/proof/incumbents.hpp"

namespace bestlin {

// The error in a Gram entry is this times the roots of its two columns' error bounds.
constexpr double kGramError = Rounding::kGram;

// The subsets that hold all the members, and `places` of the open columns. The members have been regressed
// out of the rest. Each vector and matrix is in use only as far as size().
struct Node {
  // The fit on all the open columns, from which the drop bound follows.
  struct Whole {
    Mat inverse;
    Vec coef;
    double value;
    double error;
  };

  // From the rows, which sets its errors back to the least.
  Node(const Incumbents& incumbents, Indices given_members, Indices given_open, Index given_places);

  Index size() const { return count(open); }
  void move_to_end(Index position);
  void drop_last();
  // Whether rounding would swamp what is left after regressing this column out.
  bool needs_rows(Index position, double bar) const;
  Node with_last(const Incumbents& incumbents) const;

  // Sets `whole`, unless the open columns are too nearly dependent.
  void invert();

  Indices members;
  Indices open;
  Index places = 0;
  Mat gram;  // With the ridge.
  Vec correlation;
  double value = 0;
  Vec error_bound;
  double target_error_bound = 0;
  bool has_idle_member = false;  // Whether the members are dependent.

  double bound = 0;  // None of its subsets has a lower value.
  std::optional<Whole> whole;
  Index invertible_below = 0;  // The size at which invert() is next worth a try.
  Vec relaxed;                 // Where the dual bound starts.
  double threshold = 0;

 private:
  Node() = default;
};

}  // namespace bestlin
