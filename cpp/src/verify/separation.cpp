#include "verify/separation.hpp"

#include "linalg/newton.hpp"

namespace bestlin {
namespace {

constexpr double kFarMove = 0.25;  // Along an exponential tail, each of Newton's steps is about 1.
constexpr int kMostSteps = 100;

// The loss on some variables alone. Neither an offset nor any other variable bears on whether it has a
// minimum.
class Alone final : public NewtonModel {
 public:
  Alone(const ColumnCopy& copy, const Indices& positions, Mat coef)
      : copy_(copy), positions_(positions), coef_(std::move(coef)), point_(copy.at_alone(coef_)) {}

  const Mat& coef() const { return coef_; }

  double value() const override { return point_.loss.value(); }

  std::optional<Step> propose(double /*last_gain*/) override {
    newton_ = step(copy_.curvature(point_, {positions_, {}, 1e-4, damping_}));
    return Step{newton_.gain};
  }

  double try_step(double length) override {
    length_ = length;
    trial_ = copy_.at_alone(coef_ + length * newton_.step);
    return trial_.loss.value();
  }

  void accept() override {
    damping_ = damping_ > 0 || length_ < 1 ? kDampingForGain * (value() - trial_.loss.value()) : 0.0;
    coef_ += length_ * newton_.step;
    point_ = std::move(trial_);
  }

  Index rank_without_far_rows() const {
    CurvatureRequest request{positions_};
    for (int leavings = 0;; ++leavings) {
      const Curvature curvature = copy_.curvature(point_, request);
      if (leavings == kMostLeavings ||
          !leave_out_far_rows(copy_.moves(point_, step(curvature).step), request.counts)) {
        return curvature.rank();
      }
    }
  }

 private:
  NewtonStep step(const Curvature& curvature) const {
    NewtonStep newton = curvature.step(pick_rows(copy_.slope(point_).neg_gradient, positions_));
    newton.step = spread_rows(newton.step, positions_, coef_.rows());
    return newton;
  }

  const ColumnCopy& copy_;
  const Indices& positions_;
  Mat coef_;
  ColumnCopy::Point point_;
  NewtonStep newton_;
  double length_ = 1;
  ColumnCopy::Point trial_;
  double damping_ = 0;
};

}  // namespace

bool leave_out_far_rows(const Mat& moves, Mat& counts) {
  if (moves.size() == 0 || moves.cwiseAbs().maxCoeff() <= kFarMove) return false;
  if (counts.size() == 0) counts.setOnes(moves.rows(), moves.cols());
  const double before = counts.sum();
  counts.array() *= (moves.array().abs() <= kFarMove).cast<double>();
  return counts.sum() < before;
}

bool separates(const Problem& problem, const ColumnCopy& copy, const Indices& positions, const Mat& coef) {
  if (positions.empty()) return false;
  const Mat zero = Mat::Zero(coef.rows(), coef.cols());
  const ColumnCopy::Point even = copy.at_alone(zero);
  const bool is_own = copy.stands_alone() && !coef.isZero(0) &&
                      spread_rows(pick_rows(coef, positions), positions, coef.rows()) == coef;
  Alone alone(copy, positions, is_own ? coef : zero);
  NewtonOptions options{{0, (is_own ? 1e-5 : 1e-9) * problem.baseline.magnitude}, kMostSteps};
  options.takes_last_step = false;
  minimise_by_newton(alone, options);
  // The stricter test of rank keeps a column that is all but dependent from passing for a tail.
  CurvatureRequest strict{positions};
  strict.tolerance *= 100;
  if (alone.rank_without_far_rows() >= copy.curvature(even, strict).rank()) return false;
  // Beside a far entry the rest of its column may have passed for nothing, so the finding must hold without
  // it.
  if (const std::optional<ColumnCopy> shortened = copy.without_far_entries(positions)) {
    Alone again(*shortened, positions, zero);
    options.tolerance.absolute = 1e-9 * problem.baseline.magnitude;
    minimise_by_newton(again, options);
    if (again.rank_without_far_rows() >= shortened->curvature(shortened->at_alone(zero), strict).rank())
      return false;
  }
  // Variables that went towards a bound cannot go on for ever, so the others must do without them.
  const Faces bounds = problem.traits.faces.value_or(problem.traits.bounds.value_or(Faces()));
  const Indices onward = filtered(positions, [&](Index position) {
    const Index v = copy.variables()[position];
    if (is_own || v >= problem.covered) return true;
    const auto went = alone.coef().row(position);
    return (went.maxCoeff() > 0 && bounds.upper[v] == kInfinity) ||
           (went.minCoeff() < 0 && bounds.lower[v] == -kInfinity);
  });
  return onward == positions || separates(problem, copy, onward, zero);
}

}  // namespace bestlin
