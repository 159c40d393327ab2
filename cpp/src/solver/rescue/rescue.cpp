// Proximal Newton steps (Lee, Sun and Saunders 2014) with the exact Hessian, on the columns that can move.
#include "solver/rescue/rescue.hpp"

#include "linalg/groups.hpp"
#include "solver/rescue/quadratic_step.hpp"
#include "verify/normals.hpp"
#include "verify/slopes.hpp"

namespace bestlin {
namespace {

constexpr int kRounds = 24;  // The verifier looks after each.
constexpr int kStepsInRound = 8;
// A row that is steep and has no curvature would ask for an endless step.
constexpr double kLeastCurvature = 1e-4;
constexpr double kLongMove = 0.1;

class Rescue {
 public:
  Rescue(const Problem& problem, Indices variables, const Mat& coef)
      : problem_(problem), copy_(problem, std::move(variables), coef), here_(trial(coef)) {}

  const Mat& coef() const { return here_.coef; }

  // Returns whether another step is worth taking.
  bool step(double enough, StepMethod method) {
    const Indices& variables = copy_.variables();
    const Mat own = pick_rows(here_.coef, variables);
    const Mat descent =
        copy_.slope(here_.point).descent - pick_rows(problem_.ridge, variables).col(0).asDiagonal() * own;
    const Curvature curvature =
        copy_.curvature(here_.point, {sequence(0, own.rows()), {}, kLeastCurvature, damping_, 1});
    const Mat goal = spread_rows(quadratic_step(problem_, variables, own, descent, curvature, method),
                                 variables, problem_.size());
    if (!goal.allFinite()) return false;
    const Mat moves = copy_.moves(here_.point, pick_rows(goal - here_.coef, variables));
    const double move = moves.size() > 0 ? moves.cwiseAbs().maxCoeff() : 0.0;
    std::optional<Trial> next = search_line(goal, move);
    if (!next) return false;
    const double gain = here_.value - next->value;
    damping_ = move > 1 && (damping_ > 0 || next->is_cut_short) ? kDampingForGain * std::max(gain, 0.0) : 0.0;
    here_ = std::move(*next);
    // Along a tail each step gains next to nothing, and yet may lead off it.
    return gain > enough || move > kLongMove;
  }

 private:
  struct Trial {
    Mat coef;
    ColumnCopy::Point point;
    double value;
    bool is_cut_short = false;
  };

  Trial trial(Mat coef) const {
    ColumnCopy::Point point = copy_.at(pick_rows(coef, copy_.variables()));
    const double value = point.loss.value() + problem_.penalty(coef);
    return {std::move(coef), std::move(point), value};
  }

  std::optional<Trial> search_line(const Mat& goal, double move) const {
    const Mat direction = goal - here_.coef;
    const double terms = (problem_.curvatures().cwiseSqrt().asDiagonal() * here_.coef).cwiseAbs().sum();
    const double rounding = 16 * kEpsilon * (here_.value + problem_.baseline.least) +
                            4 * kEpsilon * terms * std::sqrt(here_.value);
    Trial best = trial(goal);
    if (best.value <= here_.value + rounding) {
      for (double length = 2; move > kLongMove && length <= 1e9; length *= 2) {
        Trial further = trial(problem_.projected(here_.coef + length * direction));
        if (!(further.value < best.value - rounding)) break;
        best = std::move(further);
      }
      return best;
    }
    for (double length = 0.5; length > 1e-18; length *= length > 0.1 ? 0.5 : 0.1) {
      best = trial(here_.coef + length * direction);
      best.is_cut_short = true;
      if (best.value < here_.value) return best;
    }
    return std::nullopt;
  }

  const Problem& problem_;
  ColumnCopy copy_;
  Trial here_;
  double damping_ = 0;
};

// The set must be able to stand on these alone, with the others at zero.
Indices working_set(const Problem& problem, const Mat& coef, Indices wanted) {
  const Traits& traits = problem.traits;
  if (traits.method != Method::sparse_convex) return sequence(0, problem.size());
  wanted = joined(std::move(wanted), nonzero_rows(coef));
  // A constant column takes up a simplex's slack for nothing.
  if (traits.size_kind == Size::total)
    wanted =
        joined(std::move(wanted), where(problem.covered, [&](Index v) { return problem.is_constant(v); }));
  wanted = filtered(std::move(wanted), [&](Index v) { return v < problem.covered; });
  if (traits.groups != nullptr) {
    Indices groups = traits.units_of(wanted);
    sort_unique(groups);
    wanted = Groups(*traits.groups).of(groups);
  }
  wanted = joined(std::move(wanted), problem.unconstrained());
  sort_unique(wanted);
  return wanted;
}

}  // namespace

Index rescue(const Problem& problem, Mat& coef, Verdict& verdict, const Settings& settings) {
  Index steps = 0;
  Indices variables;
  bool is_moving = true;
  StepMethod method = StepMethod::active_set;
  for (int round = 0; round < kRounds && verdict.finding == Verdict::Finding::undecided; ++round) {
    const Indices wanted = working_set(problem, coef, joined(variables, verdict.movable));
    const bool is_large =
        !ColumnCopy::fits(problem, count(wanted) * coef.cols() /
                                       (problem.loss != nullptr ? problem.loss->width(coef.cols()) : 1));
    if (is_large || wanted.empty()) break;
    if (!is_moving && wanted == variables) {
      if (method == StepMethod::multipliers) break;
      method = StepMethod::multipliers;
    }
    if (round == kRounds / 4) method = StepMethod::multipliers;
    variables = wanted;
    Rescue newton(problem, variables, is_feasible(problem, coef) ? coef : problem.projected(coef));
    const double enough = 1e-4 * settings.tol * verdict.value();
    // One more step after the gains have ended takes the gradient down to rounding.
    int calm = 0;
    for (int i = 0; i < kStepsInRound && calm < 2; ++i, ++steps)
      calm = newton.step(enough, method) ? 0 : calm + 1;
    is_moving = calm < 2;
    coef = newton.coef();
    verdict = verify(problem, coef, slope_on_rows(problem, coef), settings.tol);
  }
  return steps;
}

}  // namespace bestlin
