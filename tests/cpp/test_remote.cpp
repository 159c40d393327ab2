// Rows held in chunks give the fits of the same rows held together.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

// The first chunk has no weight, and so no shifts to offer.
constexpr Index kCuts[] = {0, 3, 4, 17, 30};

Dataset chunk_of(const Problem& problem, Index chunk, std::vector<RowSet> sets) {
  const Index first = kCuts[chunk];
  const Index rows = kCuts[chunk + 1] - first;
  for (RowSet& set : sets) {
    set.rows = filtered(set.rows, [&](Index row) { return row >= first && row < first + rows; });
    for (Index& row : set.rows) row -= first;
  }
  const auto X =
      MatrixView::dense(&problem.X(first, 0), rows, problem.X.cols(), Order::column_major, problem.X.rows());
  return Dataset(X, {&problem.y(first), rows}, {&problem.weights(first), rows}).with_row_sets(sets);
}

Dataset in_chunks(const Problem& problem) {
  const auto connect = [&problem](const std::vector<RowSet>& sets) {
    return [&problem, sets](const Message& question, bool any) {
      Message merged;
      for (Index c = 0; c < 4 && (!any || merged.empty()); ++c) {
        const Message reply = answer(chunk_of(problem, c, sets), question);
        merged = merged.empty() ? reply : merge_answers(merged, reply);
      }
      return merged;
    };
  };
  return Dataset(Chunks{30, problem.X.cols(), 1, connect, problem.y, problem.weights});
}

void check_remote_fit(Problem problem, const Constraint& constraint, const Options& options = {}) {
  for (Index i = 0; i < kCuts[1]; ++i) problem.weights(i) = 0;
  const Result local = fit(problem.data(), constraint, options);
  const Result remote = fit(in_chunks(problem), constraint, options);
  CHECK_CLOSE(coef_of(remote), coef_of(local), 1e-8);
  CHECK_CLOSE(remote.intercept[0], local.intercept[0], 1e-8);
  CHECK_CLOSE(remote.report.loss, local.report.loss, 1e-8);
}

}  // namespace

TEST(remote_fits_equal_local_ones) {
  for (const Index columns : {6, 40}) {
    const Context context(columns, " columns");
    check_remote_fit(Problem(30, columns), Sparse(3));
    check_remote_fit(Problem(30, columns), L1Ball(1.5));
    check_remote_fit(Problem(30, columns), Unconstrained());
  }
}

TEST(remote_fits_survive_large_means) {
  Problem problem(30, 6);
  problem.X += Mat::Constant(30, 6, 1e8);
  check_remote_fit(problem, Sparse(3));
}

TEST(remote_fits_take_activations) {
  Options options;
  options.activation = Activation::softplus;
  check_remote_fit(Problem(30, 6), Sparse(2), options);
}

TEST(remote_choices_equal_local_ones) {
  const Problem problem(30, 6);
  const Selection local = choose(problem.data());
  const Selection remote = choose(in_chunks(problem));
  CHECK(remote.best == local.best);
  CHECK_CLOSE(remote.scores[local.best].mean_loss, local.scores[local.best].mean_loss, 1e-8);
  CHECK_CLOSE(coef_of(remote.result), coef_of(local.result), 1e-8);
}

TEST(remote_pgd_equals_local) {
  const Problem problem(30, 6);
  PgdOptions options;
  options.iterations = 5;
  CHECK_CLOSE(from_values(pgd(in_chunks(problem), Sparse(2), options).coefs, 6, 6),
              from_values(pgd(problem.data(), Sparse(2), options).coefs, 6, 6), 1e-11);
}

}  // namespace bestlin::test
