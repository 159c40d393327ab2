// A convex Loss with no constraint. Small data is copied whole. On tall data the second derivative of every
// row would be most of the cost, so a sample of the rows gives it, and each step is one pass over all of
// them.
#include "runtime/thresholds.hpp"
#include "solver/newton/newton_steps.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

constexpr Index kMostCoefficients = 2500;
constexpr Index kMostForClasses = 4200;  // Their other method has only a bound for a curvature, and crawls.
constexpr Index kMostWithFewRows = 400;  // Beyond it, the rows' own Gram matrix is the cheaper one.
constexpr double kSmallCopy = 2e6;
constexpr Index kRowsForEach = 24;  // Coefficient. The sample's curvature is then right to about a third.
constexpr Index kLeastSample = 12000;
constexpr Index kSampledSteps = 40;

bool is_independent(const CopyLoss& loss, const Trial& point, const Metric& metric) {
  const Index varying =
      count(filtered(point.columns, [&](Index column) { return !loss.is_constant(column); }));
  return count(metric.members()) >= varying * loss.width();
}

// Minus the gradient and the value on all the rows, in the sample's coordinates.
std::pair<Vec, double> on_all_rows(const Track& track, const CopyLoss& loss, const Trial& point, Fit& fit) {
  const Objective& objective = *track.objective;
  fit = loss.fit_of(point);
  const Mat sums = objective.rows().gradients(
      fit.model.probes(objective.subset(), track.targets.begin, &loss.loss()), false);
  fit.rss = sums.row(objective.features() + 1).sum();
  fit.penalty = ridge_penalty(objective, fit.model, point.ridge);
  return {loss.descent_from(sums, point), value_of(fit)};
}

// Returns whether it converged. Steady progress is what shows that the sample's curvature can be trusted.
bool finish_by_passes(Track& track, Index i, const CopyLoss& loss, Trial point, Metric metric,
                      const Settings& settings) {
  const Tolerance tolerance = Tolerance::of(track, i, settings);
  Fit& fit = track.fits[i];
  auto [descent, value] = on_all_rows(track, loss, point, fit);
  double length = 1;
  double last_fall = 0;
  for (Index steps = 1; steps <= std::min(settings.limit(kSampledSteps), kSampledSteps); ++steps) {
    const Vec step = length * metric.step(descent);
    const double share = point.left() / std::max(point.value(), 1e-300);
    const double fall = descent.dot(step);
    // Gains that shrink this fast leave less than the next one, so the tolerance needs little margin.
    const double trust = 4 * fall <= last_fall ? 10 : 1;
    if (length == 1 && fall <= tolerance.least_gain(value, trust * share * value)) {
      // One more step would cost the verifier a pass of its own.
      fit.iterations = steps;
      record(Ending::converged, true, fit);
      return true;
    }
    Trial next = point;
    next.coef += step;
    Fit trial;
    auto [there, lower] = on_all_rows(track, loss, next, trial);
    if (!(lower < value)) {
      length /= 4;
      continue;
    }
    metric.learn(step, descent - there);
    point = std::move(next);
    fit = std::move(trial);
    descent = std::move(there);
    last_fall = value - lower;
    value = lower;
    length = 1;
  }
  return false;
}

}  // namespace

void solve_unconstrained(Track& track, const Settings& settings) {
  const Objective& objective = *track.objective;
  const Index n = objective.row_count();
  const Index p = objective.features();
  const Index size = (p + 1) * track.targets.size();
  const Index sample = std::max(threshold(kRowsForEach, 4) * size, threshold(kLeastSample, 24));
  const Index stride = volume(n, p) <= threshold(kSmallCopy, 200) ? 1 : std::max<Index>(n / sample, 1);
  const Index most = settings.loss->ties_targets ? kMostForClasses
                     : p < n                     ? kMostCoefficients
                                                 : kMostWithFewRows;
  if (size > threshold(most, 20) || volume(n / stride, p) > GatheredSet::room(objective.rows())) return;
  GatheredSet set(objective);
  set.add(objective.free_columns());
  set.rows() = std::move(objective.rows().gather({{objective.subset(), set.layout(), {}, stride}})[0]);
  set.rows().outcomes.weights *= objective.weight() / set.rows().outcomes.weights.sum();
  const CopyLoss loss(track, set, *settings.loss);
  const Indices columns = sequence(0, loss.fixed() + set.size());
  Model start = track.constant_model();
  track.is_solved = true;
  // The largest ridge is the nearest to the constant fit.
  for (Index i = count(track.fits) - 1; i >= 0; --i) {
    Tolerance tolerance = Tolerance::of(track, i, settings);
    if (stride > 1) tolerance.relative = 1e-3;  // The sample's own minimum is only a start.
    // Steps that take the columns for orthogonal often get there without a second derivative.
    std::optional<Metric> guess;
    const Index width = count(columns) * loss.width();
    if (stride > 1)
      guess.emplace((track.baseline.curvature + track.ridge(i)) * Mat::Identity(width, width), 0);
    const Trial point = refit(loss, loss.from(start, track.ridge(i), columns),
                              {tolerance, settings.limit(kNewtonSteps)}, std::move(guess));
    Fit& fit = track.fits[i] = loss.fit_of(point);
    fit.iterations = std::max<Index>(point.steps, 1);
    record(point.ending, true, fit);
    start = fit.model;
    if (stride == 1) {
      // Where the rows all count alike, dependent columns show, and a separation does not.
      const Trial even = loss.from(track.constant_model(), track.ridge(i), columns);
      track.is_solved &=
          is_independent(loss, even, Metric(loss.hessian(even, columns, 1), 1e3 * loss.least_pivot()));
      continue;
    }
    Metric metric(loss.hessian(point, columns, kLeastDamping), 1e-8);
    // A sample in which a rare column separates, or never varies, says nothing of its curvature.
    const bool is_usable =
        point.ending == Ending::converged && is_independent(loss, point, metric) &&
        point.coef.squaredNorm() < 1e3 * track.baseline.left / track.baseline.curvature * volume(p);
    if (!is_usable) fit = {};
    if (is_usable && finish_by_passes(track, i, loss, point, std::move(metric), settings)) continue;
    track.is_solved = false;
  }
}

}  // namespace bestlin
