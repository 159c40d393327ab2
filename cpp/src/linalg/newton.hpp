// The Newton loop: minimise a quadratic model, search along that step, and test for the end (Nocedal and
// Wright 2006, chapter 3). Every Newton method here is a NewtonModel, which says what its points are and how
// its step is found. The loop keeps nothing between runs.
#pragma once

#include <optional>

#include "linalg/types.hpp"

namespace bestlin {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
  double flat = 0;  // Long steps that gain less than this are running off to infinity. 0 if none can.

  // `left` is the part of the value that some model could explain.
  double least_gain(double value, double left) const {
    return relative * left + absolute + 16 * kEpsilon * value;
  }
};

// A point of some objective, with a quadratic model there and one trial point.
class NewtonModel {
 public:
  struct Step {
    double gain;            // What the full step is to take off the value: Newton's decrement, squared.
    bool is_fresh = true;   // A step that is not gets one trial, and then revise() in place of a line search.
    bool is_solved = true;  // Whether the model's own minimum was found.
    bool is_rough = false;  // Whether it is no evidence of convergence, however little it gains.
    double longest = 1;     // The share of it that is tried first.
    double slack = 0;       // The rise in the value that this first trial is allowed.
  };

  virtual ~NewtonModel() = default;

  virtual double value() const = 0;
  virtual double left() const { return value(); }  // As in Tolerance.

  // The step from the point, or nothing to give up. `last_gain` is infinite before the first.
  virtual std::optional<Step> propose(double last_gain) = 0;
  // Makes this share of the step the trial point, and returns the value there.
  virtual double try_step(double length) = 0;
  // Moves to the trial point.
  virtual void accept() = 0;
  // Mends the model after a step that was not fresh did badly. Returns false if it cannot.
  virtual bool revise() { return false; }
  // How far the trial point moves any row's linear predictor. It is asked only under Tolerance::flat.
  virtual double largest_move() const { return 0; }
};

struct NewtonOptions {
  Tolerance tolerance;
  Index most_steps;
  // Gauss and Newton's model of a loss that is not convex goes on promising gains that no step delivers.
  // Without trust the gains delivered count, and a point that no step improves is stationary.
  bool trusts_model = true;
  // A step that is not fresh, and is to gain more than this share of the last one's gain, is revised untried.
  double slowest_progress = kInfinity;
  bool takes_last_step = true;  // The one whose gain is within the tolerance.
  int small_steps = 1;          // How many such steps in a row are convergence.
  Index most_unsolved_steps = std::numeric_limits<Index>::max();
  double shortest_step = 1e-14;
};

enum class Ending { going, converged, no_minimum };  // The first, if it stopped with more to gain.

struct NewtonSummary {
  Ending ending = Ending::going;
  Index steps = 0;
};

NewtonSummary minimise_by_newton(NewtonModel& model, const NewtonOptions& options);

}  // namespace bestlin
