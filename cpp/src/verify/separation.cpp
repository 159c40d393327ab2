#include "verify/separation.hpp"

#include "linalg/newton.hpp"
#include "verify/normals.hpp"

namespace bestlin {
namespace {

constexpr int kMostSteps = 100;

// The loss on some variables alone. Neither an offset nor any other variable bears on whether it has a
// minimum. A variable with a sign in `sides` stays on that side of zero, as it must to go on for ever.
class Alone final : public NewtonModel {
 public:
  Alone(const ColumnCopy& copy, const Indices& positions, const Vec& sides, Mat coef)
      : copy_(copy),
        positions_(positions),
        sides_(sides),
        coef_(std::move(coef)),
        point_(copy.at_alone(coef_)) {}

  double value() const override { return point_.loss.value(); }

  std::optional<Step> propose(double /*last_gain*/) override {
    const Mat slope = copy_.slope(point_).neg_gradient;
    const auto leads_out = [&](const Mat& way, Index at) {
      return coef_(at) == 0 && sides_[at] * way(at) < 0;
    };
    Indices free = filtered(positions_, [&](Index at) { return !leads_out(slope, at); });
    for (Index before = -1; count(free) != before;) {
      if (free.empty()) return std::nullopt;
      before = count(free);
      newton_ = step(free, copy_.curvature(point_, {free, {}, 1e-4, damping_}));
      free = filtered(std::move(free), [&](Index at) { return !leads_out(newton_.step, at); });
    }
    Step proposal{newton_.gain};
    for (const Index at : free) proposal.longest = std::min(proposal.longest, room(at));
    longest_ = proposal.longest;
    if (longest_ < 1) proposal.slack = 1e-12 * value();  // Reaching zero is progress, however short the way.
    return proposal;
  }

  double try_step(double length) override {
    length_ = length;
    trial_ = copy_.at_alone(coef_ + length * newton_.step);
    return trial_.loss.value();
  }

  void accept() override {
    damping_ = damping_ > 0 || length_ < longest_ ? kDampingForGain * (value() - trial_.loss.value()) : 0.0;
    const Indices stopped = filtered(positions_, [&](Index at) { return room(at) <= length_; });
    coef_ += length_ * newton_.step;
    for (const Index at : stopped) coef_(at) = 0;
    point_ = std::move(trial_);
  }

  // Whether some combination of the variables that are under way moves only rows that are far out.
  bool is_on_a_tail() const {
    CurvatureRequest request{
        filtered(positions_, [&](Index at) { return sides_[at] == 0 || coef_(at) != 0; })};
    if (request.positions.empty()) return false;
    // The stricter test of rank keeps a column that is all but dependent from passing for a tail.
    CurvatureRequest strict = request;
    strict.tolerance *= 100;
    for (int leavings = 0;; ++leavings) {
      const Curvature curvature = copy_.curvature(point_, request);
      if (leavings == kMostLeavings ||
          !leave_out_far_rows(copy_.moves(point_, step(request.positions, curvature).step), request.counts)) {
        return curvature.rank() < copy_.curvature(copy_.at_alone(0 * coef_), strict).rank();
      }
    }
  }

 private:
  // The share of the step that brings a variable back to zero.
  double room(Index at) const {
    return sides_[at] * newton_.step(at) < 0 ? -coef_(at) / newton_.step(at) : kInfinity;
  }

  NewtonStep step(const Indices& free, const Curvature& curvature) const {
    NewtonStep newton = curvature.step(pick_rows(copy_.slope(point_).neg_gradient, free));
    newton.step = spread_rows(newton.step, free, coef_.rows());
    return newton;
  }

  const ColumnCopy& copy_;
  const Indices& positions_;
  const Vec& sides_;
  Mat coef_;
  ColumnCopy::Point point_;
  NewtonStep newton_;
  double longest_ = 1;
  double length_ = 1;
  ColumnCopy::Point trial_;
  double damping_ = 0;
};

// Whether some combination of the copy's variables at these positions moves only rows which are far out on a
// tail. `coef` is the copy's, and serves as a start.
bool separates(const Problem& problem, const ColumnCopy& copy, const Indices& positions, const Mat& coef) {
  if (positions.empty()) return false;
  const Mat zero = Mat::Zero(coef.rows(), coef.cols());
  const bool is_own = copy.stands_alone() && !coef.isZero(0) &&
                      spread_rows(pick_rows(coef, positions), positions, coef.rows()) == coef;
  // The fit's own way out is within its bounds. Classes can go either way, by moving all the others.
  const Faces bounds = problem.traits.faces.value_or(problem.traits.bounds.value_or(Faces()));
  const Vec sides = Vec::NullaryExpr(coef.rows(), [&](Index at) {
    const Index v = copy.variables()[at];
    if (is_own || v >= problem.covered || coef.cols() > 1) return 0.0;
    return (bounds.lower[v] > -kInfinity ? 1.0 : 0.0) - (bounds.upper[v] < kInfinity ? 1.0 : 0.0);
  });
  const auto runs_off = [&](const ColumnCopy& rows, const Mat& start, double tolerance) {
    Alone alone(rows, positions, sides, start);
    NewtonOptions options{{0, tolerance * problem.baseline.magnitude},
                          kMostSteps + 2 * count(nonzero_rows(sides))};
    options.takes_last_step = false;
    minimise_by_newton(alone, options);
    return alone.is_on_a_tail();
  };
  if (!runs_off(copy, is_own ? coef : zero, is_own ? 1e-5 : 1e-9)) return false;
  // Beside a far entry the rest of its column may have passed for nothing, so the finding must hold without
  // it.
  const std::optional<ColumnCopy> shortened = copy.without_far_entries(positions);
  return !shortened || runs_off(*shortened, zero, 1e-9);
}

// `separate` tells whether the loss falls for ever along some of the variables that it is given.
template <class Separate>
void record_tails(const Problem& problem, Verdict& verdict, const Separate& separate) {
  const Indices open = problem.unbounded();
  verdict.rules_out_tails = !separate(open);
  if (verdict.rules_out_tails) return;
  // Whether a set that only projects lets the fit go that way is not known.
  if (has_plain_normals(problem.traits) || open[0] >= problem.covered || separate(problem.unconstrained()))
    verdict.finding = Verdict::Finding::no_minimum;
}

}  // namespace

bool leave_out_far_rows(const Mat& moves, Mat& counts) {
  if (moves.size() == 0 || moves.cwiseAbs().maxCoeff() <= kFarMove) return false;
  if (counts.size() == 0) counts.setOnes(moves.rows(), moves.cols());
  const double before = counts.sum();
  counts.array() *= (moves.array().abs() <= kFarMove).cast<double>();
  return counts.sum() < before;
}

void look_for_tails(const Problem& problem, const ColumnCopy& copy, const Indices& positions, const Mat& coef,
                    Verdict& verdict) {
  record_tails(problem, verdict, [&](const Indices& open) {
    const auto is_open = [&](Index at) {
      return std::binary_search(open.begin(), open.end(), copy.variables()[at]);
    };
    return separates(problem, copy, filtered(positions, is_open), pick_rows(coef, copy.variables()));
  });
}

void decide_tails(const Problem& problem, Verdict& verdict) {
  if (!problem.may_run_off() || !ColumnCopy::fits(problem, count(problem.unbounded()))) return;
  record_tails(problem, verdict, [&](Indices open) {
    open = filtered(std::move(open), [&](Index v) { return !problem.is_constant(v); });
    if (open.empty()) return false;
    const ColumnCopy copy(problem, open, Mat::Zero(problem.size(), problem.targets.size()));
    return separates(problem, copy, sequence(0, count(open)), Mat::Zero(count(open), problem.targets.size()));
  });
}

}  // namespace bestlin
