// A covariance is held as a root: a matrix that gives it when it is multiplied by its own transpose.
#pragma once

#include "linalg/cholesky.hpp"

namespace bestlin {

// A row, or a cluster, with this leverage is fitted exactly, so that its noise cannot be seen.
constexpr double kFullLeverage = 1 - 1e-9;

Mat root_of(const Mat& square);

// The directions that the factor passed over, along which the matrix has no curvature.
Mat flat_directions(const Mat& square, const Cholesky& factor);

Mat side_by_side(Mat left, const Mat& right);

}  // namespace bestlin
