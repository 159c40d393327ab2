// The factorisations that are updated in place, against fresh solves.
#include "check.hpp"
#include "reference.hpp"
#include "runtime/random.hpp"
#include "solver/subset/tableau.hpp"

namespace bestlin::test {
namespace {

void check_solves(const Cholesky& factor, const Mat& matrix) {
  const Mat right = noise(factor.size(), 2, 9);
  CHECK_CLOSE(factor.solve(right), eliminate(part(matrix, factor.members(), factor.members()), right), 1e-10);
}

Quadratic quadratic_of(const Problem& problem) {
  const Mat zero = Mat::Zero(problem.X.cols(), problem.y.cols());
  const double total = 2 * problem.loss(zero);
  return {problem.hessian(),
          problem.neg_gradient(zero),
          problem.hessian().diagonal(),
          total,
          {Rounding::kGram, std::sqrt(total)},
          Rounding::kGram * problem.hessian().diagonal()};
}

}  // namespace

TEST(cholesky_follows_appends_and_removals) {
  const Mat A = noise(90, 75, 1);
  const Mat gram = product(transposed(A), A);
  Cholesky factor;
  factor.append(gram, Vec(), {7, 2, 4}, 1e-9);
  check_solves(factor, gram);
  factor.append(gram, Vec(), sequence(8, 75), 1e-9);
  CHECK(factor.size() == 70);
  for (const Index position : {69, 0, 30}) {
    Indices left = factor.members();
    left.erase(left.begin() + position);
    factor.remove(position);
    CHECK(factor.members() == left);
    check_solves(factor, gram);
  }
  factor.append(gram, Vec(), {7, 0}, 1e-9);
  check_solves(factor, gram);
}

TEST(cholesky_passes_over_dependent_columns_unless_ridged) {
  const Mat A = part(noise(10, 3, 1), sequence(0, 10), {0, 1, 0, 2, 1});
  Mat gram = product(transposed(A), A);
  const Cholesky plain(gram, Vec::Zero(5), 1e-9);
  CHECK(plain.members() == Indices{0, 1, 3});
  check_solves(plain, gram);
  const Cholesky ridged(gram, Vec::Constant(5, 0.5), 1e-9);
  CHECK(ridged.size() == 5);
  for (Index j = 0; j < 5; ++j) gram(j, j) += 0.5;
  check_solves(ridged, gram);
}

TEST(tableau_follows_a_random_walk) {
  const Problem problem(25, 11, 2);
  const Quadratic quadratic = quadratic_of(problem);
  for (const double ridge : {0.0, 0.2}) {
    Tableau tableau(quadratic, ridge);
    tableau.reset({3, 8});
    Random random(1);
    for (int step = 0; step < 30; ++step) {
      const Indices& support = tableau.support();
      const Index column = random.below(11);
      const Index position = std::find(support.begin(), support.end(), column) - support.begin();
      const double value_if_removed =
          position < tableau.size() ? tableau.value() + tableau.cost(position) : 0;
      if (position < tableau.size()) {
        tableau.remove(position);
        CHECK_CLOSE(tableau.value(), value_if_removed, 1e-10);
      } else {
        tableau.add(column);
      }
      const Mat coef = problem.refit(support, ridge);
      CHECK_CLOSE(tableau.beta(), part(coef, support, {0, 1}), 1e-10);
      CHECK_CLOSE(tableau.value(), 2 * problem.loss(coef, ridge), 1e-10);
      CHECK_CLOSE(tableau.correlation(), problem.neg_gradient(coef, ridge), 1e-10);
    }
  }
}

TEST(tableau_finds_the_best_addition_and_exchange) {
  const Problem problem(25, 11);
  const Quadratic quadratic = quadratic_of(problem);
  const auto loss_with = [&](Index position, Index column) {
    Indices support{0, 1, 2};
    support.resize(std::max<Index>(3, position + 1));
    support[position] = column;
    return problem.loss(problem.refit(support));
  };
  Tableau tableau(quadratic, 0);
  tableau.reset({0, 1, 2});
  const double added = loss_with(3, tableau.best_addition(false));
  const Tableau::Exchange best = tableau.best_exchange(false);
  CHECK(best.out >= 0);
  const double exchanged = loss_with(best.out, best.in);
  for (Index column = 3; column < 11; ++column) {
    CHECK(added <= loss_with(3, column));
    for (Index position = 0; position < 3; ++position) CHECK(exchanged <= loss_with(position, column));
  }
}

}  // namespace bestlin::test
