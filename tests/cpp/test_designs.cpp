// One contract, which every way of storing X must meet.
#include "bed_file.hpp"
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

  // Weights of 0 and 1 may take a way of their own.
  Mat weights = (part(right, rows, {0, 1, 0}).array() > 0).cast<double>();
  weights.col(1) = part(right, rows, {1});
  expected << product(block, weights.leftCols(2)), product(block.cwiseAbs2(), weights.rightCols(1));
  sums.setZero();
  design.correlate(range, weights, 1, sums);
  CHECK_CLOSE(sums, expected, 1e-12);

  const Indices some = every(2, p);
  CHECK_CLOSE(design.correlate_some(some, right.col(0)),
              product(transposed(part(values, sequence(0, values.rows()), some)), right.col(0)), 1e-12);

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
  check_products(*design->take(rows), part(plain, rows, sequence(0, p)));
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

// Its products must be within the errors that it states.
void check_sketch(const MatrixView& view, const Mat& plain) {
  std::unique_ptr<Design> design = make_design(view, 1);
  design = design->shifted(Vec::Ones(plain.cols()));
  const std::unique_ptr<Sketch> sketch = design->sketch();
  CHECK(sketch != nullptr && sketch->is_blank());
  sketch->finish(Vec::Zero(plain.cols()));
  Mat right = noise(plain.rows(), 7, 1);
  Mat sums = Mat::Zero(plain.cols(), right.cols());
  for (const Range rows : {Range{0, 301}, Range{301, plain.rows()}})
    sketch->correlate(rows, right.middleRows(rows.begin, rows.size()), sums);
  const Mat exact = product(transposed(plain.array() - 1), right);
  for (Index c = 0; c < right.cols(); ++c) {
    sketch->decode(design->shift(), right.col(c).sum(), sums.col(c));
    const Vec bound = sketch->errors() * right.col(c).norm();
    CHECK(((sums - exact).col(c).array().abs() <= bound.array() + 1e-9).all());
  }
  CHECK(sketch->errors().maxCoeff() < 0.004 * std::sqrt(size_product(plain.rows())));
}

Mat side_by_side(const Mat& left, const Mat& right) {
  return (Mat(left.rows(), left.cols() + right.cols()) << left, right).finished();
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

TEST(plink_files) {
  for (const auto& [n, p] : {std::pair{1, 1}, {37, 21}, {4201, 3}, {5, 700}, {256, 300}}) {
    const Context context(n, " × ", p);
    const BedFile file(n, p);
    check_contract(file.view(), 1, file.X);
  }
  const BedFile file(523, 4);
  check_contract(file.view(), 2, expanded(file.X, 2));
}

TEST(selections_of_a_plink_file_and_covariates) {
  const BedFile file(1003, 23);
  const Indices variants{22, 3, 3, 0, 11, 21};
  Indices shuffled(900);
  for (Index i = 0; i < 900; ++i) shuffled[i] = i * 389 % 1003;
  for (const Indices& samples :
       {sequence(7, 1003), every(3, 1003), every(40, 1003), shuffled, joined(shuffled, every(2, 1003))}) {
    const Context context(count(samples), " samples");
    const MatrixView view = file.view()
                                .with_samples(samples.data(), count(samples))
                                .with_variants(variants.data(), count(variants));
    const Mat X = part(file.X, samples, variants);
    check_contract(view, 1, X);
    const Mat more = counts(count(samples), 3);
    const DenseCopy<float> covariates(more, Order::row_major, 1);
    check_contract(view.with_covariates(covariates.view), 1, side_by_side(X, more));
    check_contract(view.with_covariates(covariates.view), 2, expanded(side_by_side(X, more), 2));
    check_contract(view.with_covariates(covariates.view).with_variants(nullptr, 0), 1, more);
    const SparseCopy<double, int> sparse(more, Order::column_major);
    check_contract(view.with_covariates(sparse.view()), 1, side_by_side(X, more));
  }
}

TEST(missing_calls_may_take_other_values) {
  const BedFile file(203, 6);
  const Indices variants{5, 0, 2};
  std::vector<double> values{0.25, 2, 0};
  Mat X = part(file.X, sequence(0, 203), variants);
  for (Index j = 0; j < 3; ++j) {
    for (Index i = 0; i < 203; ++i) X(i, j) = file.code(i, variants[j]) == 1 ? values[j] : X(i, j);
  }
  const MatrixView view = file.view().with_variants(variants.data(), 3).with_missing_as(values.data());
  check_contract(view, 1, X);
  values[1] = 3;
  CHECK_REFUSED("from 0 to 2", make_design(view, 1));
}

TEST(sketch_of_a_plink_file) {
  const BedFile file(2601, 903);
  check_sketch(file.view(), file.X);
  Indices samples(2300);
  for (Index i = 0; i < count(samples); ++i) samples[i] = i * 389 % 2601;
  const Mat more = noise(count(samples), 2, 9);
  check_sketch(file.view().with_samples(samples.data(), count(samples)).with_covariates(view_of(more)),
               side_by_side(part(file.X, samples, sequence(0, 903)), more));
}

TEST(bad_plink_views_are_refused) {
  BedFile file(9, 4);
  const Index outside = 9;
  const Mat more = noise(8, 2, 1);
  CHECK_REFUSED("does not fit",
                make_design(MatrixView::plink(file.bytes.data(), count(file.bytes) - 1, 9, 4), 1));
  CHECK_REFUSED("no memory", make_design(MatrixView::plink(nullptr, count(file.bytes), 9, 4), 1));
  CHECK_REFUSED("sample 9", make_design(file.view().with_samples(&outside, 1), 1));
  CHECK_REFUSED("variant 9", make_design(file.view().with_variants(&outside, 1), 1));
  CHECK_REFUSED("covariates have 8", make_design(file.view().with_covariates(view_of(more)), 1));
  CHECK_REFUSED("plink()", make_design(view_of(more).with_samples(&outside, 1), 1));
  file.bytes[2] = 0;
  CHECK_REFUSED("sample-major", make_design(file.view(), 1));
  file.bytes[0] = 0;
  CHECK_REFUSED("first byte", make_design(file.view(), 1));
}

TEST(terms_are_counted_and_named) {
  const std::vector<Indices> terms = monomials(5, 3);
  CHECK(term_count(5, 3) == count(terms));
  for (Index term = 0; term < count(terms); ++term) CHECK(term_factors(term, 5, 3) == terms[term]);
}

}  // namespace bestlin::test
