#include "solver/newton/convergence.hpp"

namespace bestlin {
namespace {

// What a step is to gain only estimates what is left to gain, so it has to be well inside the tolerance.
constexpr double kCaution = 1e-3;
// There each fit starts near its end, and the verifier has a Hessian of all the rows.
constexpr double kCautionOnPaths = 3e-2;

bool is_held_back(const NewtonPath& path, Index i) {
  const Traits& traits = path.traits(i);
  if (!path.objective->kept().empty()) return false;
  if (path.ridge(i) > 0 || traits.size_kind == Size::total) return true;
  if (traits.size_kind == Size::radius || traits.size < 0) return traits.unpriced().empty();
  const std::optional<Faces>& faces = traits.faces ? traits.faces : traits.bounds;
  return faces && where(path.objective->features(), [&](Index j) {
                    return !(faces->upper[j] - faces->lower[j] < kInfinity);
                  }).empty();
}

}  // namespace

Tolerance tolerance_for(const NewtonPath& path, Index i, const Settings& settings) {
  const Loss& loss = *settings.loss;
  const double magnitude = path.baseline.magnitude;
  const bool is_fold = settings.effort == Effort::fold;
  if (!loss.is_convex()) {
    const double tol = is_fold && !path.constraint(i).convex() ? std::max(settings.tol, 1e-4) : settings.tol;
    return {tol, tol * tol * magnitude};
  }
  if (is_fold) return ranking_tolerance(path, settings);
  const bool may_run_off = loss.minimum >= Loss::Minimum::usually && !is_held_back(path, i);
  const bool is_long_path =
      path.traits(i).is_lasso() && count(path.fits) >= 8 && !may_run_off && !loss.ties_rows;
  return {(is_long_path ? kCautionOnPaths : kCaution) * settings.tol, 1e-14 * magnitude,
          may_run_off ? 1e-9 * magnitude : 0.0};
}

Tolerance ranking_tolerance(const NewtonPath& path, const Settings& settings) {
  const Loss& loss = *settings.loss;
  if (!loss.is_convex()) return tolerance_for(path, 0, settings);
  const double tol = settings.effort == Effort::fold && !path.constraint(0).convex() ? 1e-5 : 1e-7;
  return {tol, (loss.can_separate() ? tol : 1e-14) * path.baseline.magnitude};
}

void sharpen(const NewtonPath& path, const Loss& loss,
             const std::function<double(double scale, const Tolerance&)>& solve_at) {
  constexpr double kRatio = 5;
  const double rows = path.objective->weight() * size_product(path.targets.size());
  // A smoothed corner is far narrower than its scale.
  double scale = (loss.is_smoothed ? 10 : 0.1) * path.baseline.value / (2 * rows);
  while (scale > 0 && kRatio * solve_at(scale, {0, 1e-5 * rows * scale}) < scale) scale /= kRatio;
}

void record(Ending ending, bool is_convex, Fit& fit) {
  fit.has_minimum = ending != Ending::no_minimum;
  fit.status = ending != Ending::converged ? Status::stopped
               : is_convex                 ? Status::optimal
                                           : Status::stationary;
}

}  // namespace bestlin
