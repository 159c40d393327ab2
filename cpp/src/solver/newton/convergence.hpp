// When Newton's method ends, and what it has then established.
#pragma once

#include "solver/newton/track.hpp"

namespace bestlin {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
  double flat = 0;  // Steps that move u and gain less than this are running off to infinity. 0 if none can.

  // For a fit that is to be returned, or scored in a fold.
  static Tolerance of(const Track& track, Index i, const Settings& settings);
  // For telling supports apart.
  static Tolerance for_ranking(const Track& track, const Settings& settings);

  double least_gain(double value, double left) const {
    return relative * left + absolute + 16 * kEpsilon * value;
  }
};

enum class Ending { going, converged, no_minimum };

class Convergence {
 public:
  explicit Convergence(const Tolerance& tolerance) : tolerance_(tolerance) {}

  // `fall` is what the last step was to gain, and `move` the most that it changed any row's u.
  Ending after(double value, double left, double fall, double move) {
    // Near a minimum the steps shrink at once. Along an exponential tail each is about 1.
    flat_steps_ = fall <= tolerance_.flat && move > 0.1 ? flat_steps_ + 1 : 0;
    if (tolerance_.flat > 0 && flat_steps_ > 0) return flat_steps_ < 3 ? Ending::going : Ending::no_minimum;
    return fall <= tolerance_.least_gain(value, left) ? Ending::converged : Ending::going;
  }

 private:
  Tolerance tolerance_;
  int flat_steps_ = 0;
};

// Sets the status, for a search that has dealt with the whole set if `is_convex`.
void record(Ending ending, bool is_convex, Fit& fit);

// With few unknowns, rescue() is quicker than steps that crawl, or whose own problems run to their limit.
inline bool has_last_resort(const Settings& settings, Index unknowns) {
  return settings.effort != Effort::fold && settings.loss->is_convex() && unknowns <= 1000;
}
constexpr int kMostUnsolvedSteps = 2;

// The next length to try after a step failed. One along rows where the loss is flat can be too long by many
// powers of ten.
inline double shorter(double length) { return length * (length > 0.1 ? 0.5 : 0.1); }
constexpr double kShortestStep = 1e-14;

}  // namespace bestlin
