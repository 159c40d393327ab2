#include "linalg/newton.hpp"

#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

class NewtonLoop {
 public:
  NewtonLoop(NewtonModel& model, const NewtonOptions& options) : model_(model), options_(options) {}

  NewtonSummary run() {
    for (Index steps = 0;;) {
      checkpoint();
      if (steps >= options_.most_steps || !propose()) return {Ending::going, steps};
      if (is_small() && !options_.takes_last_step) return {Ending::converged, steps};
      const std::optional<double> reached = is_slow() ? std::nullopt : search_line();
      if (!reached && !step_.is_fresh && !is_small() && model_.revise()) continue;
      ++steps;
      if (!reached) return {ending_of_stall(), steps};
      const std::optional<Ending> ending = ending_at(*reached);
      model_.accept();
      if (ending) return {*ending, steps};
      last_gain_ = std::max(step_.gain, 0.0);
    }
  }

 private:
  // Near a minimum the steps shrink at once. Along an exponential tail each moves some row by about 1.
  static constexpr double kTailMove = 0.1;
  static constexpr int kTailSteps = 3;
  // A promised gain of up to this many tolerances may be lost in rounding, or at a kink.
  static constexpr double kLostGain = 1e3;

  bool propose() {
    const std::optional<NewtonModel::Step> step = model_.propose(last_gain_);
    if (!step) return false;
    step_ = *step;
    value_ = model_.value();
    enough_ = options_.tolerance.least_gain(value_, model_.left());
    unsolved_steps_ += step_.is_solved ? 0 : 1;
    return unsolved_steps_ <= options_.most_unsolved_steps;
  }

  bool is_small() const { return step_.gain <= enough_; }
  bool is_slow() const {
    return !step_.is_fresh && !is_small() && step_.gain > options_.slowest_progress * last_gain_;
  }

  // Backtracks to the first point that is lower, and returns its value. A step along rows where the loss is
  // flat can be too long by many powers of ten, so after a few halvings it goes by tenths.
  std::optional<double> search_line() {
    double length = step_.longest;
    double bar = value_ + std::max(step_.slack, is_small() ? enough_ : 0.0);
    do {
      const double reached = model_.try_step(length);
      if (reached < bar) return reached;
      bar = value_;
      length *= length > 0.1 ? 0.5 : 0.1;
    } while (step_.is_fresh && !is_small() && length > options_.shortest_step);
    return std::nullopt;
  }

  Ending ending_of_stall() const {
    const bool is_lost = step_.is_solved && step_.gain <= kLostGain * enough_;
    return is_lost || !options_.trusts_model ? Ending::converged : Ending::going;
  }

  // Whether the trial point is the last, and what is then known of it.
  std::optional<Ending> ending_at(double reached) {
    const double gain =
        options_.trusts_model || !step_.is_fresh ? step_.gain : std::min(step_.gain, 10 * (value_ - reached));
    const double flat = options_.tolerance.flat;
    tail_steps_ = flat > 0 && gain <= flat && model_.largest_move() > kTailMove ? tail_steps_ + 1 : 0;
    small_steps_ = gain <= enough_ && !step_.is_rough ? small_steps_ + 1 : 0;
    if (tail_steps_ == kTailSteps) return Ending::no_minimum;
    if (tail_steps_ > 0 || small_steps_ < options_.small_steps) return std::nullopt;
    return step_.is_solved ? Ending::converged : Ending::going;
  }

  NewtonModel& model_;
  const NewtonOptions& options_;
  NewtonModel::Step step_{};
  double value_ = 0;
  double enough_ = 0;  // The least gain that is worth a step.
  double last_gain_ = kInfinity;
  Index unsolved_steps_ = 0;
  int tail_steps_ = 0;
  int small_steps_ = 0;
};

}  // namespace

NewtonSummary minimise_by_newton(NewtonModel& model, const NewtonOptions& options) {
  return NewtonLoop(model, options).run();
}

}  // namespace bestlin
