// Sufficient statistics, z-scores and the factorisations behind them, against the rows.
#include "check.hpp"
#include "linalg/lanczos.hpp"
#include "linalg/symmetric.hpp"
#include "reference.hpp"

namespace bestlin::test {

TEST(a_pivoted_factor_finds_the_rank_and_gives_the_matrix_back) {
  for (const Index rank : {5, 96, 110}) {
    const Context context("rank ", rank);
    const Mat root = noise(110, rank, 1);
    const Mat matrix = product(root, transposed(root));
    const PivotedCholesky factor(matrix, 1e-9);
    CHECK(factor.rank() == rank);
    CHECK_CLOSE(product(factor.root, transposed(factor.root)), part(matrix, factor.order, factor.order),
                1e-10);
  }
}

TEST(lanczos_steps_end_with_the_eigenpairs) {
  const Mat root = noise(20, 20, 2);
  const Mat matrix = root + transposed(root);
  const RitzPairs pairs =
      BlockLanczos([&](const Mat& vectors) { return product(matrix, vectors); }, random_signs(20, 3, 0))
          .after(50);
  CHECK(pairs.values.size() == 20);
  CHECK_CLOSE(product(matrix, pairs.vectors),
              transposed(scaled_rows(transposed(pairs.vectors), pairs.values)), 1e-9);
}

TEST(joined_batches_and_z_scores_give_what_the_rows_do) {
  constexpr Index kRows = 80;
  constexpr Index kColumns = 50;
  Mat X = noise(kRows, kColumns, 3);
  X.rowwise() -= X.colwise().mean();
  X.colwise().normalize();
  Vec y = 4 * X.col(2) + product(X, noise(kColumns, 1, 4)) + 0.1 * noise(kRows, 1, 5);
  y = (y.array() - y.mean()).matrix().normalized();
  const auto batch = [&](Index first, Index rows) {
    return Dataset(MatrixView::dense(X.data() + first, rows, kColumns, Order::column_major, kRows),
                   Span(y.data() + first, rows));
  };
  const SufficientStatistics sums = join(statistics_of(batch(0, 7)), statistics_of(batch(7, kRows - 7)));
  const Mat expected = from_values(fit(batch(0, kRows), Sparse(3)).coef, kColumns);
  CHECK_CLOSE(from_values(fit(sums, Sparse(3)).coef, kColumns), expected, 1e-9);
  const double background = posterior(batch(0, kRows)).background;
  CHECK(background > 0);
  CHECK_CLOSE(posterior(sums).background, background, 1e-6);
  CHECK_REFUSED("need the rows", choose(sums));

  const Eigen::ArrayXd r = product(transposed(X), y);
  const Vec z = r * ((kRows - 2) / (1 - r.square())).sqrt();
  const Mat ld = product(transposed(X), X);
  CHECK_CLOSE(from_values(fit(statistics_of(ZScores{z, ld, kRows}), Sparse(3)).coef, kColumns), expected,
              1e-8);
  CHECK(posterior(statistics_of(ZScores{z, ld, kRows, 500})).inclusion[2] > 0.9);
}

}  // namespace bestlin::test
