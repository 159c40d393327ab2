#pragma once

#include <memory>

#include "linalg/types.hpp"

namespace bestlin {

// A view, and whatever memory it needs beyond that of the matrix that it came from.
struct OwnedMatrix {
  MatrixView view;
  std::shared_ptr<const void> owner;
};

constexpr Index kZeroColumn = -1;

// Some columns of a view that make_design() has accepted, in its own type. They rise, but for any
// kZeroColumn. Genotypes are not copied, and none of their variants can be made zero.
OwnedMatrix copy_columns(const MatrixView& X, const Indices& columns);

}  // namespace bestlin
