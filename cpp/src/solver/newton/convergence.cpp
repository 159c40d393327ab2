#include "solver/newton/convergence.hpp"

namespace bestlin {
namespace {

// What a step is to gain only estimates what is left to gain, so it has to be well inside the tolerance.
constexpr double kCaution = 1e-3;

bool is_held_back(const Track& track, Index i) {
  const Traits& traits = track.traits(i);
  if (!track.objective->kept().empty()) return false;
  if (track.ridge(i) > 0 || traits.size_kind == Size::total) return true;
  if (traits.size_kind == Size::radius || traits.size < 0) return traits.unpriced().empty();
  const std::optional<Faces>& faces = traits.faces ? traits.faces : traits.bounds;
  return faces && where(track.objective->features(), [&](Index j) {
                    return !(faces->upper[j] - faces->lower[j] < kInfinity);
                  }).empty();
}

}  // namespace

Tolerance Tolerance::of(const Track& track, Index i, const Settings& settings) {
  const Loss& loss = *settings.loss;
  const double magnitude = track.baseline.magnitude;
  const bool is_fold = settings.effort == Effort::fold;
  if (!loss.is_convex()) {
    const double tol = is_fold && !track.constraint(i).convex() ? std::max(settings.tol, 1e-4) : settings.tol;
    return {tol, tol * tol * magnitude};
  }
  if (is_fold) return for_ranking(track, settings);
  const bool may_run_off = loss.minimum >= Loss::Minimum::usually && !is_held_back(track, i);
  return {kCaution * settings.tol, 1e-14 * magnitude, may_run_off ? 1e-9 * magnitude : 0.0};
}

Tolerance Tolerance::for_ranking(const Track& track, const Settings& settings) {
  const Loss& loss = *settings.loss;
  if (!loss.is_convex()) return of(track, 0, settings);
  const double tol = settings.effort == Effort::fold && !track.constraint(0).convex() ? 1e-5 : 1e-7;
  return {tol, (loss.can_separate() ? tol : 1e-14) * track.baseline.magnitude};
}

void record(Ending ending, bool is_convex, Fit& fit) {
  fit.has_minimum = ending != Ending::no_minimum;
  fit.status = ending != Ending::converged ? Status::stopped
               : is_convex                 ? Status::optimal
                                           : Status::stationary;
}

}  // namespace bestlin
