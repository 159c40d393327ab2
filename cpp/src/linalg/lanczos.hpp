// The block Lanczos method with full reorthogonalisation. It learns a symmetric matrix from its products with
// a few vectors at a time: its leading eigenvectors, and Gauss's quadrature for vᵀ f(A) v for each starting
// v.
#pragma once

#include <functional>

#include "linalg/types.hpp"

namespace bestlin {

// The eigenpairs of the matrix within a subspace, with rising values.
struct RitzPairs {
  Vec values;
  Mat vectors;
  Mat images;  // The matrix times the vectors.
};

class BlockLanczos {
 public:
  using Product = std::function<Mat(const Mat&)>;
  BlockLanczos(Product product, Mat start);

  // Goes on until it has taken so many products in all, or its subspace is invariant.
  RitzPairs after(Index steps);

 private:
  Mat new_directions(Mat block) const;

  Product product_;
  Mat basis_;
  Mat images_;
  Mat next_;
  Index steps_ = 0;
};

// Entries of 1 and −1.
Mat random_signs(Index rows, Index columns, std::uint64_t seed);

}  // namespace bestlin
