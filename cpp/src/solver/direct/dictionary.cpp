// Subset selection among the atoms of a dictionary.
#include "constraints/views.hpp"
#include "linalg/products.hpp"
#include "runtime/require.hpp"
#include "solver/direct/direct.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/column_search.hpp"
#include "solver/subset/exchange_check.hpp"
#include "solver/subset/qr_model.hpp"

namespace bestlin {
namespace {

constexpr Index kMostAtoms = 20'000;

}  // namespace

void solve_dictionary(const Smooth& loss, const std::vector<std::vector<Task*>>& tasks, double ridge,
                      const Settings& settings) {
  const Objective& objective = *loss.objective;
  const auto dictionary = as_matrix(*tasks[0][0]->traits->directions);
  require(dictionary.cols() <= kMostAtoms, "The dictionary has ", dictionary.cols(),
          " atoms, above the limit of ", kMostAtoms, "; use fewer, or fit Sparse on X @ dictionary.");
  Mat atoms = loss.scale.asDiagonal() * pick_rows(dictionary, loss.columns);
  const Vec lengths = atoms.colwise().stableNorm().cwiseMax(1e-300);
  atoms.array().rowwise() /= lengths.transpose().array();
  Quadratic quadratic;
  quadratic.gram = symmetric_product(atoms, loss.curvature_times(atoms));
  // An atom's columns may cancel, which leaves it a larger share of their errors.
  const Vec errors = transposed_times(atoms.cwiseAbs2(), objective.errors(loss.columns).cwiseAbs2())
                         .cwiseSqrt()
                         .cwiseMax(kEpsilon);
  const Vec to_unit = quadratic.gram.diagonal().cwiseMax(kLeastVariance).cwiseSqrt().cwiseInverse();
  quadratic.gram = to_unit.asDiagonal() * quadratic.gram * to_unit.asDiagonal();
  quadratic.shrinkage = Vec::Zero(to_unit.size());
  quadratic.error_bound = (errors.array().square() + loss.rounding.gram) * to_unit.array().square();
  atoms *= to_unit.asDiagonal();
  for (Index t = 0; t < count(tasks); ++t) {
    quadratic.correlation = transposed_times(atoms, loss.correlation.col(t));
    quadratic.total = objective.total()[t];
    quadratic.rounding = objective.rounding({t, t + 1});
    ColumnModel model(quadratic, 0, goal_of(*tasks[t][0]).positive,
                      nonzero_rows(tasks[t][0]->solution.atoms));
    std::optional<QrModel> on_rows;
    for (Task* task : tasks[t]) {
      Solution& solution = task->solution;
      Random random(settings.seed);
      search_whole_set(model, goal_of(*task).k, settings.effort, random);
      const Refit refit(quadratic, 0, model.members());
      Mat weights = spread_rows(refit.beta, refit.support(), atoms.cols());
      solution.value = refit.value;
      const bool checks_all = settings.effort >= Effort::automatic;
      bool is_settled = !checks_all || (!is_beyond_gram(quadratic, refit) &&
                                        !may_improve(quadratic, refit, 0, goal_of(*task)));
      if (!is_settled && LeastSquaresSolver::is_direct(objective) && (ridge == 0 || gram_pays(objective))) {
        if (!on_rows) {
          Factor factor = with_ridge(objective.factor(loss.columns, {t, t + 1}), loss.extra);
          factor.x = times(factor.x, atoms);
          on_rows.emplace(std::move(factor), errors.cwiseProduct(to_unit), sequence(0, atoms.cols()),
                          quadratic.rounding);
        }
        is_settled = on_rows->search_from(refit.support(), goal_of(*task));
        weights = spread_rows(on_rows->beta(), on_rows->support(), atoms.cols());
        solution.value = on_rows->value();
      }
      solution.status = checks_all && is_settled ? Status::swap_optimal : Status::stationary;
      solution.atoms = weights.cwiseProduct(to_unit).cwiseQuotient(lengths);
      solution.iterations = 1;
      loss.store(times_sparse(atoms, weights), solution);
    }
  }
}

}  // namespace bestlin
