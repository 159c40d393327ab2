// One contract, which every way of storing X must meet.
#include "check.hpp"
#include "design/design.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

// Small whole numbers, which every type holds. Column 0 is full, column 1 is empty, the rest are half zeros.
Mat counts(Index rows, Index columns) {
  Mat X = noise(rows, columns, 7);
  std::for_each_n(X.data(), X.size(), [](double& x) { x = std::max(0.0, std::ceil(5 * x)); });
  for (Index i = 0; i < rows; ++i) {
    X(i, 0) += 1;
    if (columns > 1) X(i, 1) = 0;
  }
  return X;
}

Mat gathered(const Design& design, const Indices& rows, const Indices& columns) {
  Mat out = Mat::Constant(count(rows), count(columns), 99);
  design.gather(rows, columns, out);
  return out;
}

Indices every(Index step, Index size) {
  Indices numbers;
  for (Index i = 0; i < size; i += step) numbers.push_back(i);
  return numbers;
}

void check_products(const Design& design, const Mat& values) {
  const Index p = values.cols();
  const Range range{values.rows() / 3, values.rows()};
  const Indices rows = sequence(range.begin, range.end);
  const Mat right = noise(values.rows(), 3, 1);
  CHECK_CLOSE(design.transposed_times(right), product(transposed(values), right), 1e-12);

  const Mat block = transposed(part(values, rows, sequence(0, p)));
  Mat sums = noise(p, 3, 2);
  Mat expected = sums;
  expected.leftCols(2) += product(block, part(right, rows, {0, 1}));
  expected.rightCols(1) += product(block.cwiseAbs2(), part(right, rows, {2}));
  design.correlate(range, part(right, rows, {0, 1, 2}), 1, sums);
  CHECK_CLOSE(sums, expected, 1e-12);

  // Many columns are read in place, and few are gathered.
  for (const Index step : {1, 9}) {
    const Indices columns = every(step, p);
    const Mat coef = noise(count(columns), step == 1 ? 2 : 4, 3);
    Mat out = noise(range.size(), coef.cols(), 4);
    expected = out + product(part(values, rows, columns), coef);
    design.multiply(range, columns, coef, out);
    CHECK_CLOSE(out, expected, 1e-12);
  }
}

void check_contract(const MatrixView& view, int degree, const Mat& plain) {
  std::unique_ptr<Design> design = make_design(view, degree);
  const Index n = plain.rows();
  const Index p = plain.cols();
  CHECK(design->rows() == n && design->columns() == p);
  const Indices unsorted = n > 2 ? Indices{n - 1, 0, n / 2} : Indices{0};
  CHECK_CLOSE(gathered(*design, unsorted, sequence(0, p)), part(plain, unsorted, sequence(0, p)), 0);

  // A column with no zeros may have a large mean, so it must get one of its own values as its shift.
  design = design->shifted(design->propose_shift({0, n / 2, n - 1}));
  const Mat shift = design->shift();
  CHECK(shift(0) == plain(0, 0) || shift(0) == plain(n / 2, 0) || shift(0) == plain(n - 1, 0));
  const Mat values = plain - product(Mat::Constant(n, 1, 1), transposed(shift));
  check_products(*design, values);

  Indices columns = every(p / 7 + 1, p);
  std::reverse(columns.begin(), columns.end());
  const Indices rows = every(2, n);
  const Mat block = part(values, rows, columns);
  CHECK_CLOSE(gathered(*design, rows, columns), block, 0);
  const Mat weights = noise(count(rows), 1, 5).cwiseAbs2();
  const Mat gram = product(transposed(block), scaled_rows(block, weights));
  const Index width = count(columns);
  for (const Index fresh : {width, (width + 1) / 2}) {
    CHECK_CLOSE(design->gram(rows, weights, columns, fresh),
                part(gram, sequence(0, width), sequence(width - fresh, width)), 1e-12);
  }
  Groups halves;
  for (const Indices& half : {sequence(0, width / 2), sequence(width / 2, width)})
    halves.append(pick(columns, half));
  const Vec packed = design->group_grams(rows, weights, halves);
  CHECK_CLOSE(halves.block(packed, 1), part(gram, sequence(width / 2, width), sequence(width / 2, width)),
              1e-12);
  // Any shift must be possible, even one that meets the zeros of a sparse matrix.
  CHECK_CLOSE(gathered(*design->shifted(Vec::Constant(p, 2)), rows, columns),
              part(plain, rows, columns) - Mat::Constant(count(rows), width, 2), 0);
  CHECK_CLOSE(gathered(*design->take(unsorted), sequence(0, count(unsorted)), columns),
              part(plain, unsorted, columns), 0);
}

template <class T, class I>
void check_storages(Index rows, Index columns, int degree) {
  const Mat X = counts(rows, columns);
  const Mat plain = expanded(X, degree);
  for (const Order order : {Order::row_major, Order::column_major}) {
    const Context context(rows, " × ", columns, order == Order::row_major ? " by rows" : " by columns");
    check_contract(DenseCopy<T>(X, order, rows % 2).view, degree, plain);
    const Context sparse("sparse");
    check_contract(SparseCopy<T, I>(X, order).view(), degree, plain);
  }
}

}  // namespace

TEST(every_type_and_storage) {
  check_storages<double, std::int32_t>(37, 21, 1);
  check_storages<float, std::int64_t>(37, 21, 1);
  check_storages<std::int8_t, std::int32_t>(37, 21, 1);
  check_storages<std::uint8_t, std::int64_t>(37, 21, 1);
}

TEST(one_entry_tall_and_wide) {
  check_storages<double, std::int64_t>(1, 1, 1);
  check_storages<double, std::int64_t>(4200, 3, 1);
  check_storages<float, std::int32_t>(5, 700, 1);
}

TEST(monomials_of_every_storage) {
  check_storages<double, std::int32_t>(23, 6, 2);
  check_storages<std::int8_t, std::int32_t>(520, 3, 3);
  check_storages<float, std::int32_t>(3, 66, 2);
}

TEST(terms_are_counted_and_named) {
  const std::vector<Indices> terms = monomials(5, 3);
  CHECK(term_count(5, 3) == count(terms));
  for (Index term = 0; term < count(terms); ++term) CHECK(term_factors(term, 5, 3) == terms[term]);
}

}  // namespace bestlin::test
