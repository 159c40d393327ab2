#pragma once

#include <functional>

#include "linalg/types.hpp"

namespace bestlin {

// The proximal map of a convex function after a step of some length. For a set it is the projection.
using Proximal = std::function<Vec(const Vec& point, double step)>;

// Minimises ‖x (point − start) − y‖² / 2 plus that function, which takes each `block` of entries by itself.
Vec by_multipliers(const Mat& x, const Vec& y, const Vec& start, const Proximal& proximal, Index block);

}  // namespace bestlin
