// A convex Loss with no constraint. Small data is copied whole. On tall data the second derivative of every
// row would be most of the cost, so a sample of the rows gives it, and each step is one pass over all of
// them.
#include "runtime/thresholds.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/newton_steps.hpp"
#include "solver/newton/sparse_newton.hpp"

namespace bestlin {
namespace {

constexpr Index kMostCoefficients = 2500;  // A second derivative of 50 MB.
constexpr Index kMostForClasses = 4200;    // Their other method has only a bound for a curvature, and crawls.
constexpr Index kMostWithFewRows = 400;    // Beyond it, the rows' own Gram matrix is the cheaper one.
constexpr double kSmallCopy = 2e6;         // Entries. So few are copied whole.
constexpr Index kRowsForEach = 24;  // Coefficient. The sample's curvature is then right to about a third.
constexpr Index kLeastSample = 12000;
constexpr Index kSampledSteps = 40;  // A sample that needs more has the wrong curvature.

bool is_independent(const WorkingSetLoss& loss, const Iterate& point, const InverseHessian& inverse) {
  const Index varying =
      count(filtered(point.columns, [&](Index column) { return !loss.is_constant(column); }));
  return count(inverse.members()) >= varying * loss.width();
}

// Steps with the sample's curvature, as in subsampled Newton methods (Byrd, Chin, Neveitt and Nocedal 2011).
// Each trial is one pass over all the rows, which gives both its value and its gradient.
class SubsampledModel final : public NewtonModel {
 public:
  SubsampledModel(const NewtonPath& path, const WorkingSetLoss& loss, Iterate start, InverseHessian inverse)
      : path_(path),
        loss_(loss),
        sampled_(std::move(start)),
        inverse_(std::move(inverse)),
        here_(on_all_rows(sampled_.coef)) {}

  Fit& fit() { return here_.fit; }

  double value() const override { return value_of(here_.fit); }
  double left() const override { return value() * sampled_.left() / std::max(sampled_.value(), 1e-300); }

  std::optional<Step> propose(double /*last_gain*/) override {
    direction_ = inverse_.step(here_.neg_gradient);
    const double gain = here_.neg_gradient.dot(direction_);
    // Gains that shrink this fast leave less than the next one, so the tolerance needs little margin.
    return Step{4 * gain <= last_fall_ ? gain / 10 : gain};
  }

  double try_step(double length) override {
    trial_ = on_all_rows(here_.coef + length * direction_);
    return value_of(trial_.fit);
  }

  void accept() override {
    inverse_.learn(trial_.coef - here_.coef, here_.neg_gradient - trial_.neg_gradient);
    last_fall_ = value() - value_of(trial_.fit);
    here_ = std::move(trial_);
  }

 private:
  struct Point {
    Vec coef;  // In the sample's coordinates.
    Vec neg_gradient;
    Fit fit;
  };

  Point on_all_rows(Vec coef) const {
    const Objective& objective = *path_.objective;
    Iterate point;
    point.columns = sampled_.columns;
    point.coef = coef;
    point.ridge = sampled_.ridge;
    Fit fit = loss_.fit_of(point);
    const Mat sums = objective.rows().gradients(
        fit.model.probes(objective.row_set(), path_.targets.begin, &loss_.loss()), false);
    fit.rss = sums.row(objective.features() + 1).sum();
    fit.penalty = ridge_penalty(objective, fit.model, point.ridge);
    return {std::move(coef), loss_.neg_gradient_from(sums, point), std::move(fit)};
  }

  const NewtonPath& path_;
  const WorkingSetLoss& loss_;
  Iterate sampled_;  // The sample's own minimum.
  InverseHessian inverse_;
  Point here_;
  Point trial_;
  Vec direction_;
  double last_fall_ = 0;
};

// Returns whether it converged. Steady progress is what shows that the sample's curvature can be trusted.
bool finish_by_passes(NewtonPath& path, Index i, SubsampledModel model, const Settings& settings) {
  // A far row that the sample missed can make its minimum a far worse start than the constant fit.
  if (!(model.value() < path.baseline.value + 10 * path.baseline.magnitude)) return false;
  NewtonOptions options{tolerance_for(path, i, settings),
                        std::min(settings.limit(kSampledSteps), kSampledSteps)};
  options.tolerance.flat = 0;       // The sample has a minimum, so all the rows have one.
  options.takes_last_step = false;  // It would cost the verifier a pass of its own.
  const NewtonSummary summary = minimise_by_newton(model, options);
  Fit& fit = path.fits[i] = std::move(model.fit());
  fit.iterations = summary.steps + 1;
  record(summary.ending, true, fit);
  return summary.ending == Ending::converged;
}

}  // namespace

void solve_unconstrained(NewtonPath& path, const Settings& settings) {
  const Objective& objective = *path.objective;
  const Index n = objective.row_count();
  const Index p = objective.features();
  const Index size = (p + 1) * path.targets.size();
  const Index sample = std::max(threshold(kRowsForEach, 4) * size, threshold(kLeastSample, 24));
  const Index stride = size_product(n, p) <= threshold(kSmallCopy, 200) ? 1 : std::max<Index>(n / sample, 1);
  const Index most = settings.loss->ties_targets ? kMostForClasses
                     : p < n                     ? kMostCoefficients
                                                 : kMostWithFewRows;
  if (stride > 1 && size <= most) solve_on_sparse_rows(path, settings);
  if (path.is_solved || size > threshold(most, 20) ||
      size_product(n / stride, p) > GatheredSet::room(objective.rows()))
    return;
  GatheredSet set(objective);
  set.add(objective.free_columns());
  set.rows() = std::move(objective.rows().gather({{objective.row_set(), set.layout(), {}, stride}})[0]);
  set.rows().outcomes.weights *= objective.weight() / set.rows().outcomes.weights.sum();
  const WorkingSetLoss loss(path, set, *settings.loss);
  const Indices columns = sequence(0, loss.fixed() + set.size());
  Model start = path.constant_model();
  path.is_solved = true;
  // The largest ridge is the nearest to the constant fit.
  for (Index i = count(path.fits) - 1; i >= 0; --i) {
    Tolerance tolerance = tolerance_for(path, i, settings);
    if (stride > 1) tolerance.relative = 1e-3;  // The sample's own minimum is only a start.
    // Steps that take the columns for orthogonal often get there without a second derivative.
    std::optional<InverseHessian> guess;
    const Index width = count(columns) * loss.width();
    if (stride > 1) guess.emplace((path.baseline.curvature + path.ridge(i)) * Mat::Identity(width, width), 0);
    const Iterate point = refit(loss, loss.from(start, path.ridge(i), columns),
                                {tolerance, settings.limit(kNewtonSteps)}, std::move(guess));
    Fit& fit = path.fits[i] = loss.fit_of(point);
    fit.iterations = std::max<Index>(point.steps, 1);
    record(point.ending, true, fit);
    start = fit.model;
    if (stride == 1) {
      // Where the rows all count alike, dependent columns show, and a separation does not.
      const Iterate even = loss.from(path.constant_model(), path.ridge(i), columns);
      path.is_solved &= is_independent(
          loss, even, InverseHessian(loss.hessian(even, columns, 1), 1e3 * loss.least_pivot()));
      continue;
    }
    InverseHessian inverse(loss.hessian(point, columns, kLeastDamping), 1e-8);
    // A sample in which a rare column separates, or never varies, says nothing of its curvature.
    const bool is_usable =
        point.ending == Ending::converged && is_independent(loss, point, inverse) &&
        point.coef.squaredNorm() < 1e3 * path.baseline.left / path.baseline.curvature * size_product(p);
    fit = {};
    if (is_usable && finish_by_passes(path, i, {path, loss, point, std::move(inverse)}, settings)) continue;
    path.is_solved = false;
  }
}

}  // namespace bestlin
