// Views of the caller's memory. Nothing here owns, copies or changes it.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace bestlin {

using Index = std::int64_t;

enum class Order { row_major, column_major };
enum class Scalar { float64, float32, int8, uint8 };

/// Consecutive doubles: a pointer and a count, or any container with data() and size().
class Span {
 public:
  Span() = default;
  Span(const double* data, Index size) : data_(data), size_(size) {}
  template <class Container, class = decltype(std::declval<const Container&>().data())>
  Span(const Container& values) : Span(values.data(), static_cast<Index>(values.size())) {}

  const double* data() const { return data_; }
  Index size() const { return size_; }

 private:
  const double* data_ = nullptr;
  Index size_ = 0;
};

/// All the bytes of a PLINK 1 .bed file.
struct BedFile {
  const void* bytes = nullptr;
  Index size = 0;
  Index variants = 0;
};

/// A dense, CSR or CSC matrix of double, float, std::int8_t or std::uint8_t, or the genotypes of a PLINK
/// file.
struct MatrixView {
  /// `stride` counts the entries from one row (row-major) or column to the next; 0 means packed.
  template <class T>
  static MatrixView dense(const T* values, Index rows, Index columns, Order order, Index stride = 0) {
    MatrixView view;
    view.values = values;
    view.scalar = scalar_of<T>();
    view.rows = rows;
    view.columns = columns;
    view.order = order;
    view.stride = stride != 0 ? stride : (order == Order::row_major ? columns : rows);
    return view;
  }

  /// `starts` has rows + 1 entries, `values` and `indices` have `stored`. Indices rise within a row.
  template <class T, class I>
  static MatrixView csr(const T* values, const I* indices, const I* starts, Index rows, Index columns,
                        Index stored) {
    static_assert(std::is_integral_v<I> && std::is_signed_v<I> && (sizeof(I) == 4 || sizeof(I) == 8),
                  "indices must be signed integers of 32 or 64 bits");
    MatrixView view = dense(values, rows, columns, Order::row_major);
    view.sparse = true;
    view.indices = indices;
    view.starts = starts;
    view.wide_indices = sizeof(I) == 8;
    view.stored = stored;
    return view;
  }

  /// As csr(), by columns.
  template <class T, class I>
  static MatrixView csc(const T* values, const I* indices, const I* starts, Index rows, Index columns,
                        Index stored) {
    MatrixView view = csr(values, indices, starts, rows, columns, stored);
    view.order = Order::column_major;
    return view;
  }

  /// All `size` bytes of a PLINK 1 .bed file, with a row for each sample and a column for each variant. An
  /// entry counts allele 1, and a missing call is its variant's mean over the whole file.
  static MatrixView plink(const void* file, Index size, Index samples, Index variants) {
    MatrixView view = dense(static_cast<const std::uint8_t*>(file), samples, variants, Order::column_major);
    view.is_plink = true;
    view.bed.size = size;
    view.bed.samples = samples;
    view.bed.variants = variants;
    return view;
  }

  /// Files of the same samples, such as one for each chromosome, as one. Their variants follow each other.
  static MatrixView plink(std::vector<BedFile> files, Index samples) {
    Index variants = 0;
    for (const BedFile& file : files) variants += file.variants;
    MatrixView view = plink(nullptr, 0, samples, variants);
    view.bed.files = std::make_shared<const std::vector<BedFile>>(std::move(files));
    return view;
  }

  /// For plink(): only these samples, numbered from 0 in the file. They may be in any order, and repeat.
  MatrixView with_samples(const Index* listed, Index count) const {
    MatrixView view = *this;
    view.bed.listed_samples = listed;
    view.rows = count;
    return view;
  }

  /// As with_samples(), for the variants.
  MatrixView with_variants(const Index* listed, Index count) const {
    MatrixView view = *this;
    view.bed.listed_variants = listed;
    view.columns = count + covariate_columns();
    return view;
  }

  /// For plink(): a missing call takes this value, from 0 to 2, in place of the file's mean. There is one for
  /// each variant of the view. To predict, pass the means of the file that the model was fitted to.
  MatrixView with_missing_as(const double* each) const {
    MatrixView view = *this;
    view.bed.missing_as = each;
    return view;
  }

  /// For plink(): the columns of `more` follow the variants. It has a row for each row of this view.
  MatrixView with_covariates(const MatrixView& more) const {
    MatrixView view = *this;
    view.covariates = std::make_shared<const MatrixView>(more);
    view.columns = columns - covariate_columns() + more.columns;
    return view;
  }

  Index covariate_columns() const { return covariates ? covariates->columns : 0; }

  const void* values = nullptr;
  Scalar scalar = Scalar::float64;
  Index rows = 0;
  Index columns = 0;
  Order order = Order::row_major;
  Index stride = 0;

  bool sparse = false;
  const void* indices = nullptr;
  const void* starts = nullptr;
  bool wide_indices = false;
  Index stored = 0;

  /// Set it for a mapped file. A fit then makes no 8-bit copy, which would take an eighth of its size.
  bool is_mapped = false;

  bool is_plink = false;
  struct Bed {
    Index size = 0;
    Index samples = 0;
    Index variants = 0;
    const Index* listed_samples = nullptr;  ///< Null means all, in the file's order.
    const Index* listed_variants = nullptr;
    const double* missing_as = nullptr;                 ///< Null means the file's means.
    std::shared_ptr<const std::vector<BedFile>> files;  ///< Null for one file.
  } bed;
  std::shared_ptr<const MatrixView> covariates;

 private:
  template <class T>
  static constexpr Scalar scalar_of() {
    if constexpr (std::is_same_v<T, double>) {
      return Scalar::float64;
    } else if constexpr (std::is_same_v<T, float>) {
      return Scalar::float32;
    } else if constexpr (std::is_same_v<T, std::int8_t>) {
      return Scalar::int8;
    } else {
      static_assert(std::is_same_v<T, std::uint8_t>, "X must hold double, float, int8_t or uint8_t");
      return Scalar::uint8;
    }
  }
};

/// A regression problem.
struct Data {
  Data(MatrixView x_view, Span y_view, Span weight_view = {}, Index target_count = 1)
      : X(x_view), y(y_view), weights(weight_view), targets(target_count) {}

  MatrixView X;
  Span y;        ///< One run of X.rows values for each target.
  Span weights;  ///< One for each row, as counts of repeats; empty means all 1.
  Index targets;
  Span offset;  ///< A known term of the linear predictor, laid out like y; empty means none.
  Span events;  ///< For the Cox loss: 1 where y is the time of an event, and 0 where it is censored.
  Span strata;  ///< For the Cox loss: rows with the same number share a baseline hazard. It may be empty.
  Span entry;   ///< For the Cox loss: a row is at risk after this time, and up to y. Empty means from the
                ///< start.
};

}  // namespace bestlin
