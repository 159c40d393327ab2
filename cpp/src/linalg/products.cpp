#include "linalg/products.hpp"

#include "kernels/kernels.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kTaskRows = 256;
constexpr Index kTaskColumns = 96;
constexpr double kUnpolled = 1e5;  // A product this small costs less than the loop that would run it.

kernels::Product describe(const ConstMatRef& a, const ConstMatRef& b, MatRef out) {
  kernels::Product product;
  product.x = a.data();
  product.stride = a.outerStride();
  product.lines = a.cols();
  product.length = a.rows();
  product.right = b.data();
  product.right_stride = b.outerStride();
  product.columns = b.cols();
  product.out = out.data();
  product.out_stride = out.outerStride();
  return product;
}

// Splits a matrix into tiles, and runs them in parallel.
template <class Task>
void for_tiles(const MatRef& out, Index tile_rows, Index depth, const Task& task) {
  if (out.size() == 0) return;
  if (out.rows() <= tile_rows && out.cols() <= kTaskColumns && size_product(out.size(), depth) < kUnpolled)
    return task(Range{0, out.rows()}, Range{0, out.cols()});
  const Index down = ceil_div(out.rows(), tile_rows);
  parallel_for(down * ceil_div(out.cols(), kTaskColumns), size_product(out.size() + 2 * out.rows(), depth),
               [&](Index i) {
                 const Index row = i % down * tile_rows;
                 const Index column = i / down * kTaskColumns;
                 task({row, std::min<Index>(row + tile_rows, out.rows())},
                      {column, std::min<Index>(column + kTaskColumns, out.cols())});
               });
}

}  // namespace

void add_transposed_times(const ConstMatRef& a, const ConstMatRef& b, MatRef out) {
  for_tiles(out, kTaskColumns, a.rows(), [&](Range rows, Range columns) {
    kernels::active().transposed_times(
        describe(a.middleCols(rows.begin, rows.size()), b.middleCols(columns.begin, columns.size()),
                 out.block(rows.begin, columns.begin, rows.size(), columns.size())));
  });
}

Mat transposed_times(const ConstMatRef& a, const ConstMatRef& b) {
  Mat out = Mat::Zero(a.cols(), b.cols());
  add_transposed_times(a, b, out);
  return out;
}

Mat transposed_squares_times(const ConstMatRef& a, const ConstMatRef& b) {
  Mat out = Mat::Zero(a.cols(), b.cols());
  for_tiles(out, kTaskColumns, a.rows(), [&](Range rows, Range columns) {
    kernels::Product product =
        describe(a.middleCols(rows.begin, rows.size()), b.middleCols(columns.begin, columns.size()),
                 out.block(rows.begin, columns.begin, rows.size(), columns.size()));
    product.squared = product.columns;
    kernels::active().transposed_times(product);
  });
  return out;
}

void add_times(const ConstMatRef& a, const ConstMatRef& b, MatRef out) {
  for_tiles(out, kTaskRows, a.cols(), [&](Range rows, Range columns) {
    kernels::active().times(describe(a.middleRows(rows.begin, rows.size()),
                                     b.middleCols(columns.begin, columns.size()),
                                     out.block(rows.begin, columns.begin, rows.size(), columns.size())));
  });
}

Mat times(const ConstMatRef& a, const ConstMatRef& b) {
  Mat out = Mat::Zero(a.rows(), b.cols());
  add_times(a, b, out);
  return out;
}

void add_columns(const ConstMatRef& a, const Indices& columns, const ConstVecRef& weights, VecRef out) {
  const auto add = [&](Range rows) {
    kernels::active().add_columns(out.data() + rows.begin, rows.size(), a.data() + rows.begin,
                                  a.outerStride(), columns.data(), weights.data(), count(columns));
  };
  if (a.rows() * count(columns) < 100'000) return add({0, a.rows()});
  parallel_ranges({0, a.rows()}, ceil_div(a.rows(), 16) * 8, size_product(4, a.rows(), count(columns)), add);
}

Vec columns_times(const ConstMatRef& a, const Indices& columns, const ConstVecRef& b) {
  Vec sums = Vec::Zero(count(columns));
  const auto add = [&](Range some) {
    kernels::Product product = describe(a, b, sums.segment(some.begin, some.size()));
    product.lines = some.size();
    kernels::active().correlate_listed[static_cast<int>(Scalar::float64)](product,
                                                                          columns.data() + some.begin);
  };
  if (size_product(a.rows(), count(columns)) < kUnpolled) {
    add({0, count(columns)});
  } else {
    parallel_ranges({0, count(columns)}, ceil_div(count(columns), 32) * 4,
                    size_product(4, a.rows(), count(columns)), add);
  }
  return sums;
}

Mat times_sparse(const ConstMatRef& a, const ConstMatRef& b) {
  if (b.cols() != 1) return times(a, b);
  const Indices used = nonzero_rows(b);
  Mat out = Mat::Zero(a.rows(), 1);
  add_columns(a, used, pick_rows(b, used).col(0), out.col(0));
  return out;
}

void add_gram_tail(const ConstMatRef& a, MatRef out) {
  constexpr Index kStair = 24;  // The width of the steps by which tiles follow the diagonal.
  const Index head = a.cols() - out.cols();
  for_tiles(out, kTaskColumns, a.rows(), [&](Range rows, Range columns) {
    const Index step = rows.end <= head + columns.begin ? columns.size() : kStair;
    for (Index column = columns.begin; column < columns.end; column += step) {
      const Index width = std::min(step, columns.end - column);
      const Index height = std::min(rows.end, head + column + width) - rows.begin;
      if (height <= 0) continue;
      kernels::active().transposed_times(describe(a.middleCols(rows.begin, height),
                                                  a.middleCols(head + column, width),
                                                  out.block(rows.begin, column, height, width)));
    }
  });
}

void mirror_tail(MatRef out) {
  constexpr Index kBlock = 32;
  auto square = out.bottomRows(out.cols());
  const Index size = square.cols();
  for (Index first = 0; first < size; first += kBlock) {
    for (Index i = first + 1; i < size; ++i) {
      for (Index j = first; j < std::min(first + kBlock, i); ++j) square(i, j) = square(j, i);
    }
  }
}

Mat gram_of(const ConstMatRef& a) {
  Mat out = Mat::Zero(a.cols(), a.cols());
  add_gram_tail(a, out);
  mirror_tail(out);
  return out;
}

}  // namespace bestlin
