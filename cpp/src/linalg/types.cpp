#include "linalg/types.hpp"

#include <cstdint>

#include "runtime/parallel.hpp"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace bestlin {

Indices complement(const Indices& excluded, Index size) {
  std::vector<bool> out(size);
  for (const Index i : excluded) out[i] = true;
  Indices rest;
  rest.reserve(size);
  for (Index i = 0; i < size; ++i) {
    if (!out[i]) rest.push_back(i);
  }
  return rest;
}

Indices pick(const Indices& values, const Indices& positions) {
  Indices picked(positions.size());
  for (Index i = 0; i < count(positions); ++i) picked[i] = values[positions[i]];
  return picked;
}

Mat pick_rows(const ConstMatRef& matrix, const Indices& rows) {
  return pick_block(matrix, rows, sequence(0, matrix.cols()));
}

Mat pick_columns(const ConstMatRef& matrix, const Indices& columns) {
  Mat picked(matrix.rows(), count(columns));
  for (Index j = 0; j < count(columns); ++j) picked.col(j) = matrix.col(columns[j]);
  return picked;
}

Mat pick_block(const ConstMatRef& matrix, const Indices& rows, const Indices& columns) {
  Mat picked(count(rows), count(columns));
  for (Index j = 0; j < count(columns); ++j) {
    for (Index i = 0; i < count(rows); ++i) picked(i, j) = matrix(rows[i], columns[j]);
  }
  return picked;
}

Mat scaled_transpose(const Vec& scales, const ConstMatRef& matrix) {
  constexpr Index kStrip = 32;
  Mat out = large_zeros(matrix.cols(), matrix.rows());
  parallel_ranges({0, matrix.cols()}, kStrip, size_product(8, matrix.size()), [&](Range strip) {
    out.middleRows(strip.begin, strip.size()) = scales.segment(strip.begin, strip.size()).asDiagonal() *
                                                matrix.middleCols(strip.begin, strip.size()).transpose();
  });
  return out;
}

Mat spread_rows(const ConstMatRef& values, const Indices& rows, Index size) {
  Mat spread = Mat::Zero(size, values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    for (Index i = 0; i < count(rows); ++i) spread(rows[i], j) = values(i, j);
  }
  return spread;
}

Indices nonzero_rows(const ConstMatRef& matrix) {
  Indices rows;
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) {
      if (matrix(i, j) != 0) {
        rows.push_back(i);
        break;
      }
    }
  }
  return rows;
}

constexpr Index kHugePage = Index{1} << 21;

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] Index bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < 2 * kHugePage) return;
  // Advice for a part of a block would split its mapping, and realloc would then have to copy it.
  const auto before = static_cast<Index>(reinterpret_cast<std::uintptr_t>(memory) % sysconf(_SC_PAGESIZE));
  madvise(static_cast<char*>(memory) - before, before + bytes, MADV_HUGEPAGE);
#endif
}

Mat large_zeros(Index rows, Index columns) {
  constexpr Index kStep = kHugePage / sizeof(double);
  Mat zeros(rows, columns);
  if (zeros.size() <= kStep) return std::move(zeros.setZero());
  prefer_huge_pages(zeros.data(), zeros.size() * Index{sizeof(double)});
  parallel_ranges({0, zeros.size()}, kStep, size_product(zeros.size()),
                  [&](Range part) { std::fill_n(zeros.data() + part.begin, part.size(), 0.0); });
  return zeros;
}

}  // namespace bestlin
