#include "solver/conditioned/qp_model.hpp"

#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "runtime/parallel.hpp"
#include "solver/subset/local_search.hpp"
#include "solver/subset/refit.hpp"

namespace bestlin {
namespace {

// The square of the total's error is added to the loss. It is 0 for any allowed point, and with this weight
// it nearly holds the total, while the Gram matrix loses only three digits.
constexpr double kStiffness = 1e3;
constexpr Index kQpRefits = 12;  // The bounds rank well, so a later move seldom helps.

}  // namespace

SearchBudget qp_budget(Effort effort) {
  return {kNoLimit, effort == Effort::fold ? kQpRefits / 3 : kQpRefits};
}

SearchBudget exhaustive_budget(const QpFit& fit) {
  return {kNoLimit, static_cast<Index>(2e10 / qp_work(fit.beta.size())) + kQpRefits};
}

// The members' bounds are replaced by their multipliers, which leaves a plain quadratic whose minimum is the
// fit itself.
struct QpModel::Relaxation {
  double stiffness = 0;
  Mat cross;  // Its Gram columns for the members.
  Vec neg_gradient;
  Mat whitener;
  Removals removals;
  Vec released;  // What each member's bounds add to the cost of its removal.
};

QpModel::Relaxation QpModel::relax() const {
  const QpProblem& problem = *problem_;
  const Indices& inside = fit_.coordinates;
  Relaxation relaxed;
  Mat& cross = relaxed.cross = pick_columns(problem.quadratic.gram, inside);
  for (Index i = 0; i < count(inside); ++i) cross(inside[i], i) += problem.extra[inside[i]];
  relaxed.neg_gradient =
      problem.quadratic.correlation - times(cross, fit_.beta) - fit_.multiplier * problem.normal;
  if (problem.side.total && !inside.empty()) {
    const Vec normal = pick_rows(problem.normal, inside);
    relaxed.stiffness = kStiffness / normal.cwiseAbs2().maxCoeff();
    add_times(problem.normal, relaxed.stiffness * normal.transpose(), cross);
  }
  relaxed.whitener = definite_factor(pick_rows(cross, inside), Vec::Zero(count(inside)), QpProblem::kProximal)
                         .inverse_transposed();
  const Groups own = runs_of(problem.column_groups, members());
  relaxed.removals = {relaxed.whitener, fit_.beta, own};
  const Vec forces = pick_rows(relaxed.neg_gradient, inside) - QpProblem::kProximal * fit_.beta;
  relaxed.released = Vec::NullaryExpr(size(), [&](Index m) {
    return 2 * forces.segment(own.starts[m], own.size(m)).dot(fit_.beta.segment(own.starts[m], own.size(m)));
  });
  return relaxed;
}

Vec QpModel::removal_costs() const {
  const Relaxation relaxed = relax();
  return relaxed.removals.costs() + relaxed.released;
}

bool QpModel::is_ill_conditioned() const {
  const Eigen::ArrayXd inverse_diagonal = relax().whitener.colwise().squaredNorm().transpose();
  return (inverse_diagonal > largest_inflation(problem_->quadratic) && fit_.beta.array() != 0).any();
}

MoveGains QpModel::gain_bounds(bool with_removals) const {
  const QpProblem& problem = *problem_;
  Relaxation relaxed = relax();
  if (!with_removals) relaxed.removals = {};
  CandidateColumns candidates{&problem.column_groups, relaxed.neg_gradient};
  candidates.set_blocks(problem.quadratic.gram);
  if (relaxed.stiffness > 0) candidates.update_blocks(problem.normal, relaxed.stiffness);
  candidates.regress(times(relaxed.cross, relaxed.whitener.transpose()), relaxed.removals);
  candidates.for_each_variance([&](Index j, double& variance) {
    variance = std::max(variance + problem.extra[j], 0.0) + QpProblem::kProximal;
  });
  candidates.floor.setConstant(problem.extra.size(), QpProblem::kProximal / 2);
  for (const Index j : fit_.coordinates) candidates.floor[j] = kInfinity;
  if ((problem.lower.array() > -kInfinity || problem.upper.array() < kInfinity).any()) {
    candidates.lower = problem.lower;
    candidates.upper = problem.upper;
  }
  MoveGains gains(candidates, relaxed.removals, with_removals ? members() : Indices());
  if (with_removals) gains.costs += relaxed.released;
  return gains;
}

Scan QpModel::moves_above(double bar, const MoveRule& rule, const SearchBudget& budget) const {
  if (!(value() < kInfinity)) return {};
  const MoveGains gains = gain_bounds(budget.members > 0);
  Scan found = gains.best_moves(members(), rule, budget.refits, bar);
  if (!problem_->side.hierarchy || budget.members == 0) return found;
  const MoveRule with_room{kNoLimit, rule.relations};
  const Vec blocked = Vec::NullaryExpr(column_groups(), [&](Index column_group) {
    return count(rule.needs(column_group)) < rule.k && !with_room.admits(members(), {-1, column_group})
               ? gains.additions[column_group]
               : 0.0;
  });
  for (const Index column_group : ranked(blocked, std::min(budget.refits, kQpRefits) / 2, 0))
    found.compound_moves.push_back({-1, column_group});
  return found;
}

void QpModel::force(const Indices& leaving, const Indices& entering) {
  checkpoint();
  fit_ = problem_->refit(joined(
      filtered(members(), [&](Index column_group) { return !holds(leaving, column_group); }), entering));
}

std::optional<QpModel> QpModel::after(const Move& move, const MoveRule& rule) const {
  QpModel next = *this;
  if (rule.admits(members(), move)) {
    next.fit_ = problem_->refit(after_move(members(), move));
    return next.value() < kInfinity ? std::optional(std::move(next)) : std::nullopt;
  }
  if (move.out >= 0) return std::nullopt;
  const Indices entering = joined(rule.needs(move.in), {move.in});
  if (holds(entering, -1)) return std::nullopt;
  next.force({}, entering);
  return backward_elimination(next, rule, entering) ? std::optional(std::move(next)) : std::nullopt;
}

bool QpModel::try_move(const Move& move, const MoveRule& rule) {
  std::optional<QpModel> next = after(move, rule);
  if (!next || !(next->value() < value() - least_gain())) return false;
  *this = std::move(*next);
  return true;
}

// Under a total of zero no group can enter alone. The steepest upwards and downwards enter together.
bool QpModel::grow(const MoveRule& rule, const SearchBudget& budget) {
  const QpProblem& problem = *problem_;
  if (!problem.side.total || size() > 0) return SubsetModel::grow(rule, budget);
  const Eigen::ArrayXd offers = problem.quadratic.correlation.col(0).cwiseQuotient(problem.normal);
  const Vec upwards = (problem.upper.array() > 0).select(offers, -kInfinity);
  const Vec downwards = (problem.lower.array() < 0).select(-offers, -kInfinity);
  const auto steepest = [&](Vec slopes, const Indices& chosen, Index most) {
    for (Index j = 0; j < slopes.size(); ++j) {
      if (holds(chosen, j) || !rule.admits(chosen, {-1, j})) slopes[j] = -kInfinity;
    }
    return ranked(slopes, most, -kInfinity);
  };
  for (const Index up : steepest(upwards, {}, kQpRefits)) {
    for (const Index down : steepest(downwards, {up}, kQpRefits)) {
      Indices chosen{up, down};
      QpFit fit = problem.refit(chosen);
      // Bounds that exclude zero may need more than a pair.
      while (!(fit.value < kInfinity)) {
        checkpoint();
        const bool is_short = pick_rows(problem.upper.cwiseProduct(problem.normal), chosen).sum() < 0;
        const Indices next = steepest(is_short ? upwards : downwards, chosen, 1);
        if (next.empty()) break;
        chosen.push_back(next[0]);
        fit = problem.refit(chosen);
      }
      if (fit.value < value() - least_gain()) fit_ = std::move(fit);
    }
  }
  return size() > 0;
}

// Most often a promising one, since most others would only come to rest at a bound.
void QpModel::add_at_random(const MoveRule& rule, Random& random) {
  if (!(value() < kInfinity)) return ForcibleModel::add_at_random(rule, random);
  Vec gains = gain_bounds(false).additions;
  for (const Index column_group : joined(members(), rule.tabu)) gains[column_group] = -kInfinity;
  const auto rank =
      static_cast<Index>(std::pow(size_product(column_groups() - size() + 1), random.uniform()));
  const Indices best = ranked(gains, rank, -kInfinity);
  if (best.empty()) return;
  if (std::optional<QpModel> next = after({-1, best.back()}, rule)) *this = std::move(*next);
}

}  // namespace bestlin
