// The solvers that reduce a set to plain linear algebra on all the columns.
#pragma once

#include "solver/convex/smooth.hpp"

namespace bestlin {

// Whether the Gram matrix of all the columns is worth holding, against passes over X.
bool gram_pays(const Objective& objective);

struct LeastSquares {
  Solution solution;
  Mat fitted;  // The fitted values, with the ridge term's rows, on some orthonormal basis. It may be empty.
};

// With no constraint, for all targets. It keeps what several ridges can share.
class LeastSquaresSolver {
 public:
  // `whole` holds every free column, or is null.
  LeastSquaresSolver(const Objective& objective, const WorkingSet* whole, const Settings& settings)
      : objective_(objective), whole_(whole), settings_(settings) {}

  // Whether it is sure to ask for the Gram matrix, so that folds should form theirs together.
  static bool wants_gram(const Objective& objective, double ridge);
  // Whether a factorisation is within reach.
  static bool is_direct(const Objective& objective);

  // Without ridge the solution has rows for the kept columns too, since the least norm is over all columns.
  LeastSquares solve(double ridge);

 private:
  std::optional<LeastSquares> ridge_by_rows(double ridge);

  const Objective& objective_;
  const WorkingSet* whole_;
  Settings settings_;
  std::optional<WorkingSet> own_;
  std::optional<Factor> factor_;  // With its columns transposed.
  Mat row_gram_;
};

// The best coefficient matrix of the given rank, from the unconstrained one.
Solution reduce_rank(const Objective& objective, const LeastSquares& unconstrained, Index rank);

void solve_subspace(Smooth loss, Range targets, Task& task, const Settings& settings);

// The tasks are Sparse, with one dictionary and the loss's ridge, in order of size.
void solve_dictionary(const Smooth& loss, const std::vector<std::vector<Task*>>& tasks, double ridge,
                      const Settings& settings);

// Of two factors whose product is symmetric but for rounding.
Mat symmetric_product(const Mat& directions, const Mat& curved);

}  // namespace bestlin
