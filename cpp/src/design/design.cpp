#include "design/design.hpp"

#include "bestlin/result.hpp"
#include "design/storage.hpp"
#include "linalg/aligned.hpp"
#include "linalg/block_sums.hpp"
#include "linalg/products.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kGatherColumns = 64;

void check_shape(const MatrixView& X) {
  require(X.rows > 0 && X.columns > 0, "X has ", X.rows, " rows and ", X.columns,
          " columns; it needs at least one of each.");
  require(X.is_plink || (X.bed.listed_samples == nullptr && X.bed.listed_variants == nullptr &&
                         X.covariate_columns() == 0),
          "Only a view from MatrixView::plink() can list samples or variants, or have covariates; select or "
          "join the entries of X yourself.");
}

// `first` is the number by which the caller knows its first column.
void check_finite(const MatrixView& X, Index first) {
  if (X.scalar != Scalar::float64 && X.scalar != Scalar::float32) return;
  const Mat sums = make_design(X, 1)->transposed_times(Vec::Zero(X.rows));
  for (Index j = 0; j < sums.rows(); ++j) {
    if (sums(j, 0) != 0) throw ColumnError(first + j, kNotFinite);
  }
}

}  // namespace

ColumnError::ColumnError(Index column, const std::string& problem)
    : std::invalid_argument(sentence("Column ", column, " of X ", problem)), column_(column) {}

ColumnError::~ColumnError() = default;

Vec Design::propose_shift(const Indices& three_rows) const {
  constexpr Index kStep = 4096;
  Vec median(columns_);
  parallel_ranges({0, columns_}, kStep, size_product(50, columns_), [&](Range part) {
    Mat values(3, part.size());
    const Indices numbers = sequence(part.begin, part.end);
    for (Index i = 0; i < 3; ++i) gather({three_rows[i]}, numbers, values.middleRows(i, 1));
    for (Index j = 0; j < part.size(); ++j) median[part.begin + j] = median_of_three(values.col(j).data());
  });
  return median;
}

std::unique_ptr<Design> Design::shifted(Vec shift) const {
  std::unique_ptr<Design> copy = able_to_apply(shift);
  copy->shift_ = std::move(shift);
  return copy;
}

// Whole numbers, such as years, lost nothing by being stored in single precision. A pass to tell them apart
// would double a fit's time, so a few rows do, and more confirm it. They are spread, since X may be sorted.
Vec Design::precision_of(Scalar scalar) const {
  if (scalar != Scalar::float32) return {};
  constexpr Index kFewRows = 8;
  constexpr Index kMoreRows = 61;
  constexpr Index kCheapEntries = 1 << 15;
  constexpr double kLargestWhole = 1 << 24;
  const auto whole_among = [&](const Indices& columns, Index wanted) {
    Indices rows = sequence(0, std::min(wanted, rows_));
    for (Index& i : rows) i = i * (rows_ - 1) / std::max<Index>(count(rows) - 1, 1);
    Mat values(count(rows), count(columns));
    gather(rows, columns, values);
    return pick(columns, where(count(columns), [&](Index j) {
                  const auto column = (values.col(j).array() + shift_[columns[j]]).abs();
                  return (wanted > kFewRows || (column > 1).any()) &&
                         (column < kLargestWhole && column == column.floor()).all();
                }));
  };
  Vec precision = Vec::Constant(columns_, std::numeric_limits<float>::epsilon());
  parallel_ranges({0, columns_}, 4096, size_product(50, columns_), [&](Range part) {
    const Indices likely = whole_among(sequence(part.begin, part.end), kFewRows);
    if (likely.empty()) return;
    for (const Index j : whole_among(likely, std::max(kMoreRows, kCheapEntries / count(likely))))
      precision[j] = 0;
  });
  return precision;
}

Mat Design::transposed_times(const ConstMatRef& right) const {
  return sum_over_blocks(
      rows_, block_rows(right.cols()), columns_, right.cols(), stored() * size_product(2 + right.cols()),
      [&](Range part, MatRef out) { correlate(part, right.middleRows(part.begin, part.size()), 0, out); });
}

void Design::correlate_visiting(Range rows, const ConstMatRef& right, Index squared, MatRef out,
                                const Visitor& visit) const {
  correlate(rows, right, squared, out);
  visit(rows, {0, columns_}, {});
}

Vec Design::correlate_some(const Indices& columns, const Vec& right) const {
  constexpr Index kRows = 128;
  if (columns.empty()) return {};
  const auto add = [&](Range part, MatRef out) {
    const Indices numbers = sequence(part.begin, part.end);
    Mat block(part.size(), std::min(4 * kGatherColumns, count(columns)));
    parallel_ranges({0, count(columns)}, block.cols(), 0, [&](Range some) {
      gather(numbers, slice(columns, some), block.leftCols(some.size()));
      add_transposed_times(block.leftCols(some.size()), right.segment(part.begin, part.size()),
                           out.middleRows(some.begin, some.size()));
    });
  };
  return sum_over_blocks(rows_, std::min(kRows, ceil_div(rows_, 8)), count(columns), 1,
                         size_product(64, rows_, count(columns)), add);
}

void Design::multiply(Range rows, const Indices& columns, const ConstMatRef& values, MatRef out) const {
  constexpr Index kRows = 256;
  parallel_ranges(rows, kRows, size_product(rows.size(), count(columns), 16 + values.cols()),
                  [&](Range part) {
                    const Indices numbers = sequence(part.begin, part.end);
                    Mat block(part.size(), std::min(kGatherColumns, count(columns)));
                    parallel_ranges({0, count(columns)}, kGatherColumns, 0, [&](Range some) {
                      gather(numbers, slice(columns, some), block.leftCols(some.size()));
                      add_times(block.leftCols(some.size()), values.middleRows(some.begin, some.size()),
                                out.middleRows(part.begin - rows.begin, part.size()));
                    });
                  });
}

Mat Design::gram(const Indices& rows, const Vec& weights, const Indices& columns, Index fresh) const {
  constexpr Index kLine = AlignedMat::kLine;
  const Index width = count(columns);
  const Index block = gram_block_rows(count(rows));
  const bool unweighted = (weights.array() == 1).all();
  const double work = size_product(count(rows), width, 16 + fresh);
  Mat sum = sum_over_blocks(count(rows), block, width, fresh, work, [&](Range part, MatRef out) {
    const Index height = ceil_div(part.size(), kLine) * kLine;  // Zeros fill up the last vector.
    AlignedMat memory(height, width);
    auto packed = memory.values();
    const Indices numbers = slice(rows, part);
    const Vec roots = weights.segment(part.begin, part.size()).cwiseSqrt();
    parallel_ranges({0, width}, kGatherColumns, size_product(16, part.size(), width), [&](Range some) {
      auto values = packed.block(0, some.begin, part.size(), some.size());
      gather(numbers, slice(columns, some), values);
      if (!unweighted) values.array().colwise() *= roots.array();
      packed.block(part.size(), some.begin, height - part.size(), some.size()).setZero();
    });
    add_gram_tail(packed, out);
  });
  mirror_tail(sum);
  return sum;
}

Vec Design::group_grams(const Indices& rows, const Vec& weights, const Groups& groups) const {
  // Small groups are gathered several at a time, which suits a row-major X.
  constexpr Index kRows = 1024;
  Indices cuts{0};
  for (Index g = 1; g <= groups.count(); ++g) {
    if (g == groups.count() || groups.starts[g + 1] - groups.starts[cuts.back()] > kGatherColumns)
      cuts.push_back(g);
  }
  const Vec roots = weights.cwiseSqrt();
  Vec packed = Vec::Zero(groups.packed_size());
  parallel_for(count(cuts) - 1, size_product(count(rows), 16 * count(groups.members) + packed.size()),
               [&](Index cut) {
                 const Range span{groups.starts[cuts[cut]], groups.starts[cuts[cut + 1]]};
                 const Indices columns = slice(groups.members, span);
                 parallel_ranges({0, count(rows)}, kRows, 0, [&](Range part) {
                   Mat values(part.size(), span.size());
                   gather(slice(rows, part), columns, values);
                   values.array().colwise() *= roots.segment(part.begin, part.size()).array();
                   for (Index g = cuts[cut]; g < cuts[cut + 1]; ++g) {
                     const auto own = values.middleCols(groups.starts[g] - span.begin, groups.size(g));
                     add_transposed_times(own, own, groups.block(packed, g));
                   }
                 });
               });
  return packed;
}

Index Design::block_rows(Index right_columns) const {
  return std::clamp<Index>((Index{1} << 19) / right_columns / 512 * 512, 512, 4096);
}

std::unique_ptr<Design> make_design(const MatrixView& X, Monomials monomials) {
  check_shape(X);
  auto design = X.is_plink ? make_plink_design(X) : X.sparse ? make_sparse_design(X) : make_dense_design(X);
  return monomials.degree == 1 ? std::move(design) : make_monomial_design(std::move(design), monomials);
}

void add_checked_product(const MatrixView& X, Monomials monomials, const ConstMatRef& values, MatRef out) {
  check_shape(X);
  if (X.sparse && monomials.degree == 1) return add_sparse_times(X, values, out);
  const std::unique_ptr<Design> design = make_design(X, monomials);
  check_finite(X, 0);
  if (X.covariate_columns() > 0) check_finite(*X.covariates, X.columns - X.covariate_columns());
  const Indices used = nonzero_rows(values);
  if (!used.empty()) design->multiply({0, X.rows}, used, pick_rows(values, used), out);
}

}  // namespace bestlin
