#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "bestlin/data.hpp"

namespace bestlin {

using Vec = Eigen::VectorXd;
using Mat = Eigen::MatrixXd;
using MatRef = Eigen::Ref<Mat>;
using ConstMatRef = Eigen::Ref<const Mat>;
using VecRef = Eigen::Ref<Vec>;
using ConstVecRef = Eigen::Ref<const Vec>;
using Indices = std::vector<Index>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
Index count(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

// The product of sizes, as an estimate of work that cannot overflow.
template <class... Sizes>
double size_product(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

inline Indices sequence(Index begin, Index end) {
  Indices numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

inline void sort_unique(Indices& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

inline Index position_in(const Indices& sorted, Index value) {
  return std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
}

// For a short list, in any order. The place is its size if the value is absent.
inline Index place_of(const Indices& values, Index value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}
inline bool holds(const Indices& values, Index value) { return place_of(values, value) < count(values); }

inline Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The numbers below `size` that pass the test.
template <class Test>
Indices where(Index size, const Test& passes) {
  Indices found;
  for (Index i = 0; i < size; ++i) {
    if (passes(i)) found.push_back(i);
  }
  return found;
}

template <class Test>
Indices filtered(Indices values, const Test& passes) {
  values.erase(std::remove_if(values.begin(), values.end(), [&](Index i) { return !passes(i); }),
               values.end());
  return values;
}

// The numbers below `size` that `excluded` lacks.
Indices complement(const Indices& excluded, Index size);

Indices pick(const Indices& values, const Indices& positions);
Mat pick_rows(const ConstMatRef& matrix, const Indices& rows);
Mat pick_columns(const ConstMatRef& matrix, const Indices& columns);
Mat pick_block(const ConstMatRef& matrix, const Indices& rows, const Indices& columns);

// diag(scales) matrixᵀ, by blocks that stay in cache.
Mat scaled_transpose(const Vec& scales, const ConstMatRef& matrix);

// A matrix of `size` rows: `values` in the given ones, and zero elsewhere.
Mat spread_rows(const ConstMatRef& values, const Indices& rows, Index size);

Indices nonzero_rows(const ConstMatRef& matrix);

// For fresh memory: faulting small pages in can cost more than the arithmetic that fills them.
void prefer_huge_pages(void* memory, Index bytes);

// Zeros whose pages are first touched in parallel, and are huge where the system offers that.
Mat large_zeros(Index rows, Index columns);

}  // namespace bestlin
