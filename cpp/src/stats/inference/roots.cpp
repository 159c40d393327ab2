#include "stats/inference/roots.hpp"

namespace bestlin {

Mat root_of(const Mat& square) {
  const Cholesky factor(square, Vec(), square.size() > 0 ? 1e-15 * square.diagonal().maxCoeff() : 0.0);
  return factor.forward(pick_rows(square, factor.members())).transpose();
}

Mat flat_directions(const Mat& square, const Cholesky& factor) {
  const Indices flat = complement(factor.members(), square.rows());
  Mat directions = -factor.solve_spread(pick_columns(square, flat));
  for (Index i = 0; i < count(flat); ++i) directions(flat[i], i) = 1;
  return directions;
}

Mat side_by_side(Mat left, const Mat& right) {
  left.conservativeResize(Eigen::NoChange, left.cols() + right.cols());
  left.rightCols(right.cols()) = right;
  return left;
}

}  // namespace bestlin
