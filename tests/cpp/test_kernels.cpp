// Every kernel, at every level that this CPU has, against plain loops.
#include "bed_file.hpp"
#include "check.hpp"
#include "kernels/kernels.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

struct Size {
  Index rows;
  Index columns;
  Index right;
  Index squared;
};

// Below, at and past the vector widths and the register tiles, and long enough for any inner blocking.
const Size kSizes[] = {{1, 1, 1, 0},   {1, 1, 1, 1},   {3, 2, 2, 1},      {8, 4, 5, 0},     {7, 9, 3, 1},
                       {16, 32, 1, 0}, {17, 5, 4, 2},  {33, 35, 6, 1},    {19, 67, 7, 3},   {13, 11, 13, 6},
                       {531, 3, 2, 1}, {3, 531, 1, 0}, {67, 547, 101, 2}, {547, 67, 27, 3}, {18, 8201, 2, 0}};

void at_each_level_and_size(const std::function<void(const kernels::Table&, Size)>& body) {
  const std::string before = simd_level();
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const Size& size : kSizes) {
      const Context context(level, ", ", size.rows, " × ", size.columns, ", right ", size.right);
      body(kernels::active(), size);
    }
  }
  set_simd_level(before);
}

Mat less_shift(Mat X, const Mat& shift) {
  for (Index j = 0; j < X.cols(); ++j) {
    for (Index i = 0; i < X.rows(); ++i) X(i, j) -= shift(j);
  }
  return X;
}

// Adds `right` and an output to the description, runs the kernel, and expects `left` × right to be added.
// Both have spare rows, which must be neither used nor changed.
void check_product(kernels::ProductKernel kernel, kernels::Product call, const Mat& left, Size size) {
  const Mat right = noise(left.cols() + 3, size.right, 2);
  Mat out = noise(left.rows() + 2, size.right, 3);
  Mat expected = out;
  const Mat used = part(right, sequence(0, left.cols()), sequence(0, size.right));
  const Mat plain = product(left, used);
  const Mat of_squares = product(left.cwiseAbs2(), used);
  for (Index c = 0; c < size.right; ++c) {
    const Mat& sums = c < size.right - size.squared ? plain : of_squares;
    for (Index i = 0; i < left.rows(); ++i) expected(i, c) += sums(i, c);
  }
  call.right = right.data();
  call.right_stride = right.rows();
  call.columns = size.right;
  call.squared = size.squared;
  call.out = out.data();
  call.out_stride = out.rows();
  kernel(call);
  CHECK_CLOSE(out, expected, 1e-13);
}

kernels::Product describe(const MatrixView& X) {
  kernels::Product call;
  call.x = X.values;
  call.stride = X.stride;
  call.lines = X.order == Order::row_major ? X.rows : X.columns;
  call.length = X.order == Order::row_major ? X.columns : X.rows;
  return call;
}

template <class T>
void check_passes(const kernels::Table& table, Size size) {
  Mat X = noise(size.rows, size.columns, 1);
  std::for_each_n(X.data(), X.size(),
                  [](double& x) { x = static_cast<T>(127 * (x + std::is_unsigned_v<T>)); });
  const Mat shift = noise(size.columns, 1, 4) * 50;
  const Mat shifted = less_shift(X, shift);
  for (const Order order : {Order::row_major, Order::column_major}) {
    const Context context(order == Order::row_major ? "by rows" : "by columns");
    const DenseCopy<T> copy(X, order, size.rows % 3);
    kernels::Product call = describe(copy.view);
    call.shift = shift.data();
    const auto by = static_cast<int>(order);
    const auto type = static_cast<int>(copy.view.scalar);
    check_product(table.correlate[by][type], call, transposed(shifted), size);
    check_product(table.multiply[by][type], call, shifted, {size.rows, size.columns, size.right, 0});
  }
}

// Lines of size.columns codes, with the slack that kernels may read.
struct CodeLines {
  explicit CodeLines(Size size) : file(size.columns, size.rows) {
    file.bytes.insert(file.bytes.end(), kernels::kCallSlack, 0xD9);
    for (Index j = 0; j < size.rows; ++j) starts.push_back(file.line(j));
    lines = {starts.data(), size.rows, size.columns};
  }

  // A row for each line, given a column of four values for each.
  Mat decoded(const Mat& values) const {
    return Mat::NullaryExpr(lines.count, lines.length,
                            [&](Index j, Index i) { return values(file.code(i, j), j); });
  }

  BedFile file;
  std::vector<const std::uint8_t*> starts;
  kernels::CallLines lines{};
};

}  // namespace

TEST(levels_can_be_listed_and_forced) {
  const std::string before = simd_level();
  CHECK(simd_levels().back() == "baseline");
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    CHECK(simd_level() == level);
  }
  CHECK_REFUSED("baseline", set_simd_level("mmx"));
  set_simd_level(before);
}

TEST(passes_over_float64) { at_each_level_and_size(check_passes<double>); }
TEST(passes_over_float32) { at_each_level_and_size(check_passes<float>); }
TEST(passes_over_int8) { at_each_level_and_size(check_passes<std::int8_t>); }
TEST(passes_over_uint8) { at_each_level_and_size(check_passes<std::uint8_t>); }

TEST(passes_over_calls) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    const CodeLines codes(size);
    const Mat values = noise(4, size.rows, 1);
    const Mat X = codes.decoded(values);
    Mat right = Mat::Zero((size.columns + 7) / 8 * 8, size.right);
    right.topRows(size.columns) = noise(size.columns, size.right, 2);
    Mat out = noise(size.rows + 2, size.right, 3);
    Mat expected = out;
    expected.topRows(size.rows) += product(X, right.topRows(size.columns));
    table.calls.correlate(
        {codes.lines, values.data(), right.data(), right.rows(), size.right, out.data(), out.rows()});
    CHECK_CLOSE(out, expected, 1e-13);

    Mat line(1, size.columns / 8 * 8);
    table.calls.unpack(codes.starts[0], line.size(), values.data(), line.data());
    CHECK(line == X.topLeftCorner(1, line.size()));
  });
}

TEST(tallies_of_calls) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    size.columns *= 3;
    CodeLines codes(size);
    std::fill_n(&codes.file.bytes[3], size.columns / 4, 0xFF);  // The first line fills every counter.
    for (const Index step : {1, 3}) {
      std::vector<std::uint8_t> mask((size.columns + 3) / 4 + kernels::kCallSlack);
      Indices expected(3 * size.rows);
      for (Index i = 0; i < size.columns; i += step) {
        mask[i / 4] |= 1 << (i % 4 * 2);
        for (Index j = 0; j < size.rows; ++j) {
          if (const int code = codes.file.code(i, j); code > 0) ++expected[3 * j + code - 1];
        }
      }
      Indices found(3 * size.rows);
      table.calls.tally(codes.lines, mask.data(), found.data());
      CHECK(found == expected);
    }
  });
}

TEST(passes_over_calls_in_whole_numbers) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    const CodeLines codes(size);
    std::vector<std::uint8_t> missing(size.rows);
    Mat values(4, size.rows);
    for (Index j = 0; j < size.rows; ++j) {
      missing[j] = static_cast<std::uint8_t>(254 - j * 37 % 255);
      values.col(j) << 0, missing[j], kernels::kCallStep, 2 * kernels::kCallStep;
    }
    const Mat right = (noise(size.columns, size.right, 2) * kernels::kLargestWord).array().round();
    const Index stride = (size.columns + 255) / 256 * 256;
    std::vector<std::int16_t> words(stride * size.right);
    for (Index c = 0; c < size.right; ++c) {
      for (Index i = 0; i < size.columns; ++i)
        words[c * stride + i / 256 * 256 + i % 8 * 32 + i % 256 / 8] = static_cast<std::int16_t>(right(i, c));
    }
    const Vec scales = Vec::Constant(size.right, 0.5);
    const Mat expected = 0.5 * product(codes.decoded(values), right);
    for (const kernels::ByteTable* bytes : {&table.bytes, &kernels::active_for_bytes()}) {
      Mat out = Mat::Zero(size.rows, size.right);
      bytes->correlate_calls({codes.lines, missing.data(), words.data(), stride, size.right, scales.data(),
                              out.data(), out.rows()});
      CHECK_CLOSE(out, expected, 0);
    }
  });
}

TEST(passes_over_monomials) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    const Mat X = noise(size.rows, size.columns, 1);
    const Mat factor = noise(size.rows, 1, 5);
    const Mat shift = noise(size.columns, 1, 4);
    kernels::Product call = describe(view_of(X));
    call.factor = factor.data();
    call.shift = shift.data();
    check_product(table.correlate_monomials, call, transposed(less_shift(scaled_rows(X, factor), shift)),
                  size);
  });
}

TEST(products_with_no_shift) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    const Mat X = noise(size.rows, size.columns, 1);
    const DenseCopy<double> copy(X, Order::column_major, 1);
    size.squared = 0;
    check_product(table.transposed_times, describe(copy.view), transposed(X), size);
    check_product(table.times, describe(copy.view), X, size);
  });
}

TEST(sums_of_columns_and_outer_products) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    Mat matrix = noise(size.rows, size.columns, 1);
    Indices columns;
    for (Index i = 0; i < size.right; ++i) columns.push_back(i * 7 % size.columns);
    const Mat weights = noise(size.right, 1, 2);
    Mat left = noise(size.rows, 1, 3);
    const Mat sum = left + product(part(matrix, sequence(0, size.rows), columns), weights);
    table.add_columns(left.data(), size.rows, matrix.data(), size.rows, columns.data(), weights.data(),
                      size.right);
    CHECK_CLOSE(left, sum, 1e-13);

    const Mat right = noise(1, size.columns, 4);
    const Mat updated = matrix + product(left, right);
    table.rank_one(matrix.data(), size.rows, left.data(), size.rows, right.data(), size.columns);
    CHECK_CLOSE(matrix, updated, 1e-13);
  });
}

TEST(gains_of_exchanges) {
  at_each_level_and_size([](const kernels::Table& table, Size size) {
    const Index n = size.rows;
    const Mat a = noise(n, 1, 1);
    const Mat g = noise(n, 1, 2);
    const Mat d = noise(n, 1, 3).cwiseAbs2();
    Mat floor(n, 1);
    for (Index j = 0; j < n; ++j) floor(j) = j % 5 == 3 ? kInfinity : 0.1;
    for (const bool positive : {false, true}) {
      Mat expected(n, 1);
      for (Index j = 0; j < n; ++j) {
        const double correlation = g(j) + 0.3 * a(j);
        const double variance = d(j) + 0.5 * a(j) * a(j);
        const bool allowed = variance > floor(j) && (!positive || correlation > 0);
        expected(j) = allowed ? correlation * correlation / variance : 0;
      }
      Mat gains(n, 1);
      const double best = table.exchange_gains(
          {a.data(), g.data(), d.data(), floor.data(), n, 0.3, 0.5, positive}, gains.data());
      CHECK_CLOSE(gains, expected, 1e-13);
      CHECK_CLOSE(best, expected.maxCoeff(), 1e-13);
    }
  });
}

}  // namespace bestlin::test
