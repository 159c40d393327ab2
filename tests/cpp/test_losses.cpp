// The other losses and the penalties, against their optimality conditions.
#include <cmath>
#include <numeric>

#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

// Outcomes that depend on the first column. They are classes or counts, as the loss needs.
struct Observed {
  Observed(LossKind loss, Index rows, Index columns)
      : X(noise(rows, columns, 3)), y(Mat::Zero(rows, loss == LossKind::multinomial ? 3 : 1)) {
    options.loss = loss;
    const Mat u = X.col(0) + 1.5 * noise(rows, 1, 4);
    for (Index i = 0; i < rows; ++i) {
      if (loss == LossKind::multinomial) y(i, u(i) < -0.5 ? 0 : u(i) < 0.5 ? 1 : 2) = 1;
      if (loss == LossKind::logistic) y(i) = u(i) > 0 ? 1 : 0;
      if (loss != LossKind::multinomial && loss != LossKind::logistic) y(i) = std::ceil(3 * std::exp(u(i)));
      if (loss == LossKind::cox) events.push_back(i % 4 == 0 ? 0 : 1);
    }
  }

  Data data() const {
    Data all{view_of(X), y, {}, y.cols()};
    all.events = events;
    return all;
  }

  Mat X;
  Mat y;
  std::vector<double> events;
  Options options;
};

}  // namespace

TEST(under_a_canonical_link_the_lasso_bounds_the_correlations_with_y_less_its_mean) {
  for (const LossKind loss :
       {LossKind::squared, LossKind::logistic, LossKind::multinomial, LossKind::poisson}) {
    const Context context("loss ", static_cast<int>(loss));
    const Observed problem(loss, 90, 7);
    const double alpha = alpha_grid(problem.data(), L1Penalty(0), problem.options).at(20);
    const Result result = fit(problem.data(), L1Penalty(alpha), problem.options);
    CHECK(result.report.status == Status::optimal);
    const Mat means = from_values(predict(view_of(problem.X), result.coef, result.intercept, problem.options),
                                  90, problem.y.cols());
    const Mat pulls = product(transposed(problem.X), problem.y - means) / 90;
    const Mat coef = coef_of(result);
    CHECK(!coef.isZero(0));
    for (Index j = 0; j < 7; ++j) {
      CHECK(pulls.row(j).norm() <= alpha * (1 + 1e-3));
      if (!coef.row(j).isZero(0)) CHECK_CLOSE(pulls.row(j) / alpha, coef.row(j).normalized(), 1e-3);
    }
  }
}

TEST(a_result_predicts_with_its_own_degree_and_link) {
  Observed problem(LossKind::logistic, 90, 3);
  problem.options.degree = 2;
  problem.options.interaction_only = true;
  const Result result = fit(problem.data(), L2Ball(1), problem.options);
  const Mat& X = problem.X;
  const std::vector<double> chances = predict(view_of(X), result);
  for (Index i = 0; i < X.rows(); ++i) {
    const double terms[] = {X(i, 0),           X(i, 1),           X(i, 2),
                            X(i, 0) * X(i, 1), X(i, 0) * X(i, 2), X(i, 1) * X(i, 2)};
    const double odds =
        std::inner_product(result.coef.begin(), result.coef.end(), terms, result.intercept[0]);
    CHECK(std::abs(chances[i] - 1 / (1 + std::exp(-odds))) < 1e-12);
  }
}

TEST(every_loss_finds_its_column_and_nests_its_sets) {
  for (const LossKind loss : {LossKind::logistic, LossKind::multinomial, LossKind::poisson, LossKind::gamma,
                              LossKind::huber, LossKind::cox, LossKind::tweedie, LossKind::quantile}) {
    const Context context("loss ", static_cast<int>(loss));
    const Observed problem(loss, 90, 5);
    const Result one = fit(problem.data(), Sparse(1), problem.options);
    const Result all = fit(problem.data(), Unconstrained(), problem.options);
    CHECK(!coef_of(one).row(0).isZero(0) && coef_of(one).bottomRows(4).isZero(0));
    CHECK(all.report.loss < one.report.loss && one.report.loss < one.report.null_loss);
    CHECK_CLOSE(fit(problem.data(), L2Ball(100), problem.options).report.loss, all.report.loss, 1e-7);
    CHECK(all.hazards.empty() == (loss != LossKind::cox) && all.scale.empty() == (loss != LossKind::huber));
  }
}

TEST(the_negative_binomial_fit_balances_its_scores) {
  const Observed problem(LossKind::negative_binomial, 300, 3);
  const Result result = fit(problem.data(), Unconstrained(), problem.options);
  CHECK(result.report.status == Status::optimal && result.dispersion.at(0) > 0.1);
  const Mat means = from_values(predict(view_of(problem.X), result), 300, 1);
  const Mat scores = (problem.y - means).array() / (1 + result.dispersion[0] * means.array());
  CHECK(product(transposed(problem.X), scores).cwiseAbs().maxCoeff() < 1e-3);
}

TEST(rows_that_enter_after_the_others_have_left_are_a_stratum) {
  Observed problem(LossKind::cox, 90, 3);
  const Vec late = Vec::NullaryExpr(90, [](Index i) { return 1e6 * size_product(i % 3); });
  Data data = problem.data();
  data.strata = late;
  const Result stratified = fit(data, Unconstrained(), problem.options);
  problem.y += late;
  data = problem.data();
  data.entry = late;
  CHECK_CLOSE(coef_of(fit(data, Unconstrained(), problem.options)), coef_of(stratified), 1e-6);
}

TEST(separable_classes_have_no_minimum) {
  Observed problem(LossKind::logistic, 40, 3);
  problem.y = (problem.X.col(1).array() > 0).cast<double>();
  const Report report = fit(problem.data(), Sparse(2), problem.options).report;
  CHECK(!report.has_minimum && report.status == Status::stopped);
}

TEST(outcomes_that_do_not_suit_the_loss_are_refused) {
  Observed problem(LossKind::poisson, 20, 3);
  problem.options.loss = LossKind::logistic;
  CHECK_REFUSED("0 and 1", fit(problem.data(), Sparse(1), problem.options));
  problem.options.loss = LossKind::cox;
  CHECK_REFUSED("event", fit(problem.data(), Sparse(1), problem.options));
}

}  // namespace bestlin::test
