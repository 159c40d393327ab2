#include "design/picked_columns.hpp"

#include <type_traits>

#include "design/compressed.hpp"
#include "design/design.hpp"

namespace bestlin {
namespace {

// With a nonzero in one entry of so many, the dense kernels' speed is worth their zeros.
constexpr double kEntriesPerNonzero = 8;

template <class T>
OwnedMatrix picked_from_dense(const MatrixView& X, const Indices& columns) {
  const auto* source = static_cast<const T*>(X.values);
  const Index width = count(columns);
  const auto values = std::make_shared<std::vector<T>>(X.rows * width);
  const bool by_rows = X.order == Order::row_major;
  for (Index line = 0; line < (by_rows ? X.rows : width); ++line) {
    checkpoint();
    if (by_rows) {
      for (Index j = 0; j < width; ++j) {
        if (columns[j] != kZeroColumn) (*values)[line * width + j] = source[line * X.stride + columns[j]];
      }
    } else if (columns[line] != kZeroColumn) {
      std::copy_n(source + columns[line] * X.stride, X.rows, values->data() + line * X.rows);
    }
  }
  return {MatrixView::dense(values->data(), X.rows, width, X.order), values};
}

template <class T, class I>
OwnedMatrix picked_from_sparse(const MatrixView& X, const Indices& columns) {
  const Index width = count(columns);
  Indices places(X.columns, -1);
  for (Index j = 0; j < width; ++j) {
    if (columns[j] != kZeroColumn) places[columns[j]] = j;
  }
  const Compressed<T, I> source(X);
  const auto for_entries = [&](const auto& visit) {
    source.for_block({0, X.rows}, {0, X.columns}, [&](Index i, Index j, double x) {
      if (places[j] >= 0) visit(i, places[j], static_cast<T>(x));
    });
  };
  std::vector<I> starts(width + 1);
  for_entries([&](Index, Index j, T) { ++starts[j + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Index stored = starts.back();
  if (kEntriesPerNonzero * size_product(stored) >= size_product(X.rows, width)) {
    const auto values = std::make_shared<std::vector<T>>(X.rows * width);
    for_entries([&](Index i, Index j, T x) { (*values)[i + j * X.rows] = x; });
    return {MatrixView::dense(values->data(), X.rows, width, Order::column_major), values};
  }
  struct Arrays {
    std::vector<T> values;
    std::vector<I> rows;
    std::vector<I> starts;
  };
  const auto copy = std::make_shared<Arrays>(Arrays{std::vector<T>(stored), std::vector<I>(stored), starts});
  for_entries([&](Index i, Index j, T x) {
    copy->values[starts[j]] = x;
    copy->rows[starts[j]++] = static_cast<I>(i);
  });
  return {MatrixView::csc(copy->values.data(), copy->rows.data(), copy->starts.data(), X.rows, width, stored),
          copy};
}

OwnedMatrix picked_from_genotypes(const MatrixView& X, const Indices& columns) {
  struct Parts {
    Indices variants;
    std::vector<double> missing_as;
    OwnedMatrix covariates;
  };
  const auto parts = std::make_shared<Parts>();
  const Index variants = X.columns - X.covariate_columns();
  Indices others;
  for (const Index j : columns) {
    if (j == kZeroColumn || j >= variants) {
      others.push_back(j == kZeroColumn ? j : j - variants);
      continue;
    }
    parts->variants.push_back(X.bed.listed_variants != nullptr ? X.bed.listed_variants[j] : j);
    if (X.bed.missing_as != nullptr) parts->missing_as.push_back(X.bed.missing_as[j]);
  }
  if (!others.empty()) parts->covariates = copy_columns(*X.covariates, others);
  if (parts->variants.empty()) return parts->covariates;
  MatrixView view = X;
  view.covariates = nullptr;
  view = view.with_variants(parts->variants.data(), count(parts->variants));
  if (!parts->missing_as.empty()) view = view.with_missing_as(parts->missing_as.data());
  return {others.empty() ? view : view.with_covariates(parts->covariates.view), parts};
}

}  // namespace

OwnedMatrix copy_columns(const MatrixView& X, const Indices& columns) {
  if (X.is_plink) return picked_from_genotypes(X, columns);
  return with_scalar(X.scalar, [&](auto* value) {
    using T = std::decay_t<decltype(*value)>;
    if (!X.sparse) return picked_from_dense<T>(X, columns);
    return X.wide_indices ? picked_from_sparse<T, std::int64_t>(X, columns)
                          : picked_from_sparse<T, std::int32_t>(X, columns);
  });
}

}  // namespace bestlin
