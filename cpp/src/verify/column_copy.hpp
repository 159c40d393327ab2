// A Problem along a few of its variables, on a copy of their columns as given.
#pragma once

#include "verify/hessian.hpp"
#include "verify/problem.hpp"

namespace bestlin {

// For least squares: RowSums::factor() of some columns and all the targets, which many copies can draw on.
struct SharedFactor {
  Indices features;  // Rising.
  Mat rows;
};

// As RowSums::factor(), but from the record where the columns are far from dependent.
Mat factor_of(const Objective& objective, const Indices& features, Range targets);

// One Hessian for each run of targets that the loss ties, or one for all those of least squares.
struct Curvature {
  std::vector<Hessian> runs;

  Index rank() const;
  bool is_definite() const;
  // With `directions`, each target's step lies in their span.
  NewtonStep step(const Mat& neg_gradient, const Mat& directions = {}) const;
};

// After a step that went too far, this share of its gain is the damping. Rows that have all but no curvature
// then move some tens at most.
constexpr double kDampingForGain = 1e-2;

struct CurvatureRequest {
  Indices positions;      // Of the copy's variables, rising. The intercept is among them.
  Mat counts{};           // For each row and target, 1 or 0: whether its curvature is taken. Empty takes all.
  double floor = 0;       // A row has at least this times its slope for a curvature.
  double damping = 0;     // Shared out over the rows, and added to their curvature.
  double tolerance = 4;   // Times a column's rounding is what counts as dependence. The solvers take 1.
  bool is_rough = false;  // Whether nearly dependent columns are simply left out of a step.
};

// For least squares its rows are those of a triangular factor. Its matrices of coefficients have a row for
// each of its own variables.
class ColumnCopy {
 public:
  // The `variables` rise, and include any intercept. The others stay as they are in `coef`; least squares
  // then has its curvature alone. `stride` takes one row in so many.
  ColumnCopy(const Problem& problem, Indices variables, const Mat& coef, Index stride = 1,
             const SharedFactor* shared = nullptr);

  // Whether there is room for such a copy and its Hessian, and the multiplications that those take.
  static bool fits(const Problem& problem, Index variables, Index stride = 1);
  static double cost(const Problem& problem, Index variables);

  struct Point {
    Mat u;
    Expansion loss;
  };
  const Indices& variables() const { return variables_; }
  Point at(const Mat& coef) const;
  // For one target, at each column of `coefs`: the least curvature that each row has.
  Point flattest(const Mat& coefs) const;
  Vec largest_entries() const { return x_.cwiseAbs().colwise().maxCoeff(); }
  // As if there were no offset, and the other variables were zero.
  Point at_alone(const Mat& coef) const;
  bool stands_alone() const { return held_.size() == 0 && loss_->outcomes().offset.size() == 0; }
  Slope slope(const Point& point) const;
  // The most curvature that a row has for each unit of its weight.
  double steepest(const Point& point) const;
  Curvature curvature(const Point& point, const CurvatureRequest& request) const;
  // How far a step moves each row's predictors, against what the loss compares them with. Over a move of
  // about 1 the curvature changes by a factor of e. It is empty for a loss that is quadratic in pieces.
  Mat moves(const Point& point, const Mat& step) const;

  // Rounds the loss's corners: it takes this for its scale if it has one, and else divides u by it.
  void smooth(double width);
  // A copy in which no row dwarfs the others on these variables, if one does here. Shortening a row does not
  // change which directions separate.
  std::optional<ColumnCopy> without_far_entries(const Indices& positions) const;

 private:
  Hessian hessian(const Point& point, const CurvatureRequest& request, Range run) const;

  const Problem& problem_;
  Indices variables_;
  Mat x_;
  Mat held_;  // What the other variables add to u.
  std::shared_ptr<const RowLoss> loss_;
};

// Whether a Hessian on so many variables has no room, or would dwarf a sparse X.
bool is_hessian_out_of_reach(const Problem& problem, Index variables);

}  // namespace bestlin
