#include "linalg/symmetric.hpp"

#include "linalg/products.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Exchanges two rows and their columns in a lower triangle, but for its columns before `first`.
void exchange(Mat& lower, Index first, Index a, Index b) {
  if (a == b) return;
  lower.row(a).segment(first, a - first).swap(lower.row(b).segment(first, a - first));
  lower.col(a).segment(a + 1, b - a - 1).swap(lower.row(b).segment(a + 1, b - a - 1).transpose());
  lower.col(a).tail(lower.rows() - b - 1).swap(lower.col(b).tail(lower.rows() - b - 1));
  std::swap(lower(a, a), lower(b, b));
}

}  // namespace

void require_symmetric(const ConstMatRef& matrix, const char* name) {
  constexpr Index kTile = 64;
  const double allowed = 1e-3 * matrix.diagonal().cwiseAbs().maxCoeff();
  for (Index first = 0; first < matrix.cols(); first += kTile) {
    checkpoint();
    for (Index i = first; i < matrix.rows(); ++i) {
      for (Index j = first; j < std::min(first + kTile, i); ++j) {
        if (std::abs(matrix(i, j) - matrix(j, i)) <= allowed) continue;
        require(false, name, " is not symmetric: its entries for ", j, " and ", i, " are ", matrix(i, j),
                " and ", matrix(j, i), ". Give the whole matrix, with its rows and columns in one order.");
      }
    }
  }
}

PivotedCholesky::PivotedCholesky(Mat matrix, double floor) : order(sequence(0, matrix.rows())) {
  constexpr Index kPanel = 96;
  const Index n = matrix.rows();
  Vec left = matrix.diagonal();
  std::vector<Indices> orders;  // Each panel keeps the order that the rows had when it was done.
  Index done = 0;
  for (Index first = 0; first == done && done < n; first += kPanel) {
    for (; done < std::min(first + kPanel, n); ++done) {
      const double largest = left.tail(n - done).maxCoeff();
      if (!(largest > std::max(floor, -4 * left.tail(n - done).minCoeff()))) break;
      Index pivot = done;
      while (left[pivot] < (1 - 1e-6) * largest) ++pivot;  // Rounding must not choose.
      exchange(matrix, first, done, pivot);
      std::swap(left[done], left[pivot]);
      std::swap(order[done], order[pivot]);
      auto column = matrix.col(done).tail(n - done);
      const auto earlier = matrix.block(done, first, n - done, done - first);
      add_columns(earlier, sequence(0, done - first), -earlier.row(0).transpose(), column);
      column[0] = left[done];
      column /= std::sqrt(left[done]);
      left.tail(n - done) -= column.cwiseAbs2();
    }
    orders.push_back(order);
    if (done < first + kPanel) break;
    const Mat panel = matrix.block(done, first, n - done, kPanel).transpose();
    const Mat negated = -panel;
    parallel_ranges({0, n - done}, kPanel, size_product(n - done, n - done, kPanel), [&](Range part) {
      const Index height = n - done - part.begin;
      add_transposed_times(panel.rightCols(height), negated.middleCols(part.begin, part.size()),
                           matrix.block(done + part.begin, done + part.begin, height, part.size()));
    });
  }
  if (done < n) error = left.tail(n - done).cwiseAbs().maxCoeff();
  Vec by_row(n);
  for (Index j = 0; j < done; ++j) {
    for (Index i = j; i < n; ++i) by_row[orders[j / kPanel][i]] = matrix(i, j);
    for (Index i = 0; i < n; ++i) matrix(i, j) = i < j ? 0.0 : by_row[order[i]];
  }
  matrix.conservativeResize(Eigen::NoChange, done);
  root = std::move(matrix);
}

}  // namespace bestlin
