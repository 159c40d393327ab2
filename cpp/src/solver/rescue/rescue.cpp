// Proximal Newton steps (Lee, Sun and Saunders 2014) with the exact Hessian, on the columns that can move.
#include "solver/rescue/rescue.hpp"

#include "linalg/groups.hpp"
#include "linalg/newton.hpp"
#include "solver/rescue/quadratic_step.hpp"
#include "verify/normals.hpp"
#include "verify/slopes.hpp"

namespace bestlin {
namespace {

constexpr int kRescueRounds = 24;  // The verifier looks after each.
constexpr int kStepsInRound = 8;
// A row that is steep and has no curvature would ask for an endless step.
constexpr double kLeastCurvature = 1e-4;
// Along a tail each step moves some row by about 1 and gains next to nothing, and yet may lead off it.
constexpr double kLongMove = 0.1;

class RescueModel final : public NewtonModel {
 public:
  RescueModel(const Problem& problem, ColumnCopy copy, const Mat& coef, StepMethod method)
      : problem_(problem), copy_(std::move(copy)), method_(method), here_(at(coef)) {}

  const Mat& coef() const { return here_.coef; }
  double value() const override { return here_.value; }

  // Its gain is measured, and is infinite where the full step fails.
  std::optional<Step> propose(double /*last_gain*/) override {
    const Indices& variables = copy_.variables();
    const Mat own = pick_rows(here_.coef, variables);
    const Mat neg_gradient = copy_.slope(here_.point).neg_gradient -
                             pick_rows(problem_.ridge, variables).col(0).asDiagonal() * own;
    const Curvature curvature =
        copy_.curvature(here_.point, {sequence(0, own.rows()), {}, kLeastCurvature, damping_, 1});
    const Mat goal = spread_rows(quadratic_step(problem_, variables, own, neg_gradient, curvature, method_),
                                 variables, problem_.size());
    if (!goal.allFinite()) return std::nullopt;
    direction_ = goal - here_.coef;
    const Mat moves = copy_.moves(here_.point, pick_rows(direction_, variables));
    move_ = moves.size() > 0 ? moves.cwiseAbs().maxCoeff() : 0.0;
    Step step{kInfinity};
    step.is_rough = move_ > kLongMove;
    step.slack = rounding();
    trial_ = at(goal);
    if (!(trial_.value <= here_.value + step.slack)) return step;
    if (move_ > kLongMove) lengthen(step.slack);
    step.gain = here_.value - trial_.value;
    return step;
  }

  double try_step(double length) override {
    is_cut_short_ = length < 1;
    if (is_cut_short_) trial_ = at(here_.coef + length * direction_);
    return trial_.value;
  }

  void accept() override {
    const double gain = std::max(here_.value - trial_.value, 0.0);
    damping_ = move_ > 1 && (damping_ > 0 || is_cut_short_) ? kDampingForGain * gain : 0.0;
    here_ = std::move(trial_);
  }

 private:
  struct Point {
    Mat coef;
    ColumnCopy::Point point;
    double value = 0;
  };

  Point at(Mat coef) const {
    ColumnCopy::Point point = copy_.at(pick_rows(coef, copy_.variables()));
    const double value = point.loss.value() + problem_.penalty(coef);
    return {std::move(coef), std::move(point), value};
  }

  double rounding() const {
    const double terms = (problem_.curvatures().cwiseSqrt().asDiagonal() * here_.coef).cwiseAbs().sum();
    return 16 * kEpsilon * (here_.value + problem_.baseline.least) +
           4 * kEpsilon * terms * std::sqrt(here_.value);
  }

  // Doubles the step for as long as that gains more than `least`.
  void lengthen(double least) {
    for (double length = 2; length <= 1e9; length *= 2) {
      Point further = at(problem_.projected(here_.coef + length * direction_));
      if (!(further.value < trial_.value - least)) return;
      trial_ = std::move(further);
    }
  }

  const Problem& problem_;
  ColumnCopy copy_;
  StepMethod method_;
  Point here_;
  Point trial_;
  Mat direction_;
  double move_ = 0;  // The most that the full step changes any row's u.
  bool is_cut_short_ = false;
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
    Indices groups = traits.column_groups_of(wanted);
    sort_unique(groups);
    wanted = Groups(*traits.groups).of(groups);
  }
  wanted = joined(std::move(wanted), problem.unconstrained());
  sort_unique(wanted);
  return wanted;
}

NewtonSummary take_steps(RescueModel& model, double enough) {
  NewtonOptions options{{0, enough}, kStepsInRound};
  options.trusts_model = false;
  options.small_steps = 2;  // One more after the gains have ended takes the gradient down to rounding.
  options.shortest_step = 1e-18;
  return minimise_by_newton(model, options);
}

bool has_room(const Problem& problem, Index variables) {
  const Index targets = problem.targets.size();
  return ColumnCopy::fits(problem,
                          variables * targets / (problem.loss != nullptr ? problem.loss->width(targets) : 1));
}

// Continuation. Huber's loss with σ near 0, and any loss whose predictors the set forces far out, is all but
// piecewise linear, and Newton's steps pass its corners one at a time. So the corners are first made round,
// and then sharpened by degrees. Returns the steps taken, which are none for any other problem.
Index sharpen_by_degrees(const Problem& problem, Mat& coef) {
  constexpr double kRatio = 4;
  constexpr Index kMostVariables = 1000;
  if (problem.loss == nullptr || problem.size() > kMostVariables || !has_room(problem, problem.size()))
    return 0;
  const bool has_scale = problem.loss->has_scale;
  const ColumnCopy sharp(problem, sequence(0, problem.size()), coef);
  const ColumnCopy::Point start = sharp.at(coef);
  const double last = has_scale ? start.loss.parameters.maxCoeff() : 1;
  const double first = has_scale ? problem.baseline.left / problem.objective.weight() / 20
                                 : start.u.cwiseAbs().maxCoeff() / 10;
  const bool is_forced = problem.rate() == 0 && start.loss.value() > 10 * problem.baseline.magnitude;
  if (!(has_scale || is_forced) || !(first > 100 * last && first < 1e14 * last)) return 0;
  Index steps = 0;
  for (double width = first; width > last; width /= kRatio) {
    Problem smoother = problem;
    if (!has_scale) smoother.ridge /= width;  // As the loss falls, so that the minimum stays near.
    ColumnCopy copy(smoother, sharp.variables(), coef);
    copy.smooth(width);
    RescueModel model(smoother, std::move(copy), coef, StepMethod::active_set);
    for (int rounds = 0; rounds < 3; ++rounds) {
      const Index taken = take_steps(model, 1e-3 * model.value() * last / first).steps;
      steps += taken;
      if (taken < kStepsInRound) break;
    }
    coef = model.coef();
  }
  return steps;
}

Index take_rounds(const Problem& problem, Mat& coef, Verdict& verdict, const Settings& settings) {
  Index steps = 0;
  Indices variables;
  bool is_moving = true;
  StepMethod method = StepMethod::active_set;
  for (int round = 0; round < kRescueRounds && verdict.finding == Verdict::Finding::undecided; ++round) {
    const Indices wanted = working_set(problem, coef, joined(variables, verdict.movable));
    if (wanted.empty() || !has_room(problem, count(wanted))) break;
    if (!is_moving && wanted == variables) {
      if (method == StepMethod::multipliers) break;
      method = StepMethod::multipliers;
    }
    if (round == kRescueRounds / 4) method = StepMethod::multipliers;
    variables = wanted;
    if (!problem.is_feasible(coef)) coef = problem.projected(coef);
    RescueModel model(problem, ColumnCopy(problem, variables, coef), coef, method);
    const NewtonSummary summary = take_steps(model, 1e-4 * settings.tol * verdict.value());
    steps += summary.steps;
    is_moving = summary.ending == Ending::going && summary.steps == kStepsInRound;
    coef = model.coef();
    verdict = verify(problem, coef, slope_on_rows(problem, coef), settings.tol);
  }
  return steps;
}

}  // namespace

Index rescue(const Problem& problem, Mat& coef, Verdict& verdict, const Settings& settings) {
  Index steps = take_rounds(problem, coef, verdict, settings);
  if (verdict.finding != Verdict::Finding::undecided) return steps;
  Mat other = coef;
  const Index smoothed_steps = sharpen_by_degrees(problem, other);
  if (smoothed_steps == 0) return steps;
  Verdict found = verify(problem, other, slope_on_rows(problem, other), settings.tol);
  steps += smoothed_steps + take_rounds(problem, other, found, settings);
  if (found.finding == Verdict::Finding::minimum || found.value() < verdict.value()) {
    coef = std::move(other);
    verdict = std::move(found);
  }
  return steps;
}

}  // namespace bestlin
