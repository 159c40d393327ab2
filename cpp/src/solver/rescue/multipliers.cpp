// The augmented Lagrangian method with semismooth Newton steps (Li, Sun and Toh 2018). It needs only the
// proximal map, whose derivative it takes by differences, and columns of any scales leave it as fast.
#include "solver/rescue/multipliers.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr int kUpdates = 40;
constexpr int kStepsForUpdate = 25;
constexpr double kDifference = 1e-8;  // As a share of the point: the root of the rounding.

class Lagrangian {
 public:
  Lagrangian(const Mat& x, const Vec& y, const Vec& start, const Proximal& proximal, Index block)
      : x_(x),
        y_(y),
        start_(start),
        proximal_(proximal),
        block_(block),
        gram_(gram_of(x)),
        step_(Vec::Zero(start.size())),
        multiplier_(step_) {
    // It starts at the lower quartile of the curvatures, since it can only rise.
    Vec seen = pick_rows(gram_.diagonal(), nonzero_rows(gram_.diagonal()));
    std::sort(seen.begin(), seen.end());
    if (seen.size() > 0) rho_ = seen[seen.size() / 4];
  }

  Vec solve() {
    Vec feasible = start_;
    double last_miss = kInfinity;
    for (int update = 0, stalls = 0; update < kUpdates && stalls < 3; ++update) {
      for (int steps = 0; steps < kStepsForUpdate && newton_step(); ++steps) checkpoint();
      const Vec aim = aim_at(step_);
      feasible = proximal_(aim, 1 / rho_);
      multiplier_ = rho_ * (aim - feasible);
      const Vec apart = start_ + step_ - feasible;
      const double miss = times(x_, apart).norm();
      if (miss <= 1e-14 * size() && apart.norm() <= 1e-13 * feasible.norm()) break;
      // A larger ρ than is needed would only magnify the map's rounding.
      const bool is_rounding = apart.norm() <= 1e-14 * aim.norm();
      if (miss > last_miss / 30 && !is_rounding) rho_ *= miss > last_miss / 2 ? 30 : 10;
      stalls += is_rounding ? 1 : 0;
      last_miss = miss;
    }
    return feasible;
  }

 private:
  double size() const { return y_.norm() + times(x_, start_ + step_).norm(); }
  Vec aim_at(const Vec& step) const { return start_ + step + multiplier_ / rho_; }
  Vec excess(const Vec& aim) const { return aim - proximal_(aim, 1 / rho_); }
  Vec neg_gradient(const Vec& step) const {
    return transposed_times(x_, y_ - times(x_, step)) - rho_ * excess(aim_at(step));
  }

  Mat hessian() const {
    const Vec aim = aim_at(step_);
    const Vec here = excess(aim);
    Mat jacobian = Mat::Zero(aim.size(), aim.size());
    const double reach = kDifference * std::max(aim.cwiseAbs().maxCoeff(), 1e-100);
    for (Index place = 0; place < block_; ++place) {
      Vec beside = aim;
      // Outwards, since a coefficient that is small for its units lies just beyond a kink.
      for (Index j = place; j < aim.size(); j += block_) beside[j] += std::copysign(reach, aim[j]);
      const Vec change = excess(beside) - here;
      for (Index j = place; j < aim.size(); j += block_)
        jacobian.col(j).segment(j - place, block_) = change.segment(j - place, block_) / (beside[j] - aim[j]);
    }
    jacobian = (jacobian.array().abs() > 4 * kDifference).select(jacobian, 0.0);
    return gram_ + rho_ / 2 * (jacobian + jacobian.transpose());
  }

  Vec direction(const Vec& down) const {
    Mat matrix = hessian();
    const Eigen::ArrayXd diagonal = matrix.diagonal();
    const Vec units = (diagonal > 0).select(diagonal, rho_).rsqrt();
    matrix = units.asDiagonal() * matrix * units.asDiagonal();
    for (double damping = 1e-13; damping < 1e3; damping *= 100) {
      const Cholesky factor(matrix, Vec::Constant(units.size(), damping), damping / 2);
      if (factor.size() == units.size())
        return units.cwiseProduct(factor.solve_spread(units.cwiseProduct(down)));
    }
    return units.cwiseAbs2().cwiseProduct(down);
  }

  // The search goes by the slope, which rounding spoils much later than the value. With no values, it
  // cannot be a NewtonModel. Returns whether to go on.
  bool newton_step() {
    const Vec down = neg_gradient(step_);
    const Vec along = direction(down);
    const double fall = down.dot(along);
    const double noise = 8 * kEpsilon * (size() + std::sqrt(rho_) * aim_at(step_).norm());
    if (!(fall > noise * noise)) return false;
    double low = 0;
    double high = 1;
    double length = 1;
    for (int halvings = 0; halvings < 80; ++halvings) {
      const double slope = neg_gradient(step_ + length * along).dot(along) / fall;
      if (std::abs(slope) < 0.1 || (slope > 0 && length == 1)) {
        step_ += length * along;
        return fall > 1e6 * noise * noise || length < 1;
      }
      (slope > 0 ? low : high) = length;
      length = low > 0 ? (low + high) / 2 : high / 8;
    }
    step_ += low * along;
    return false;
  }

  const Mat& x_;
  const Vec& y_;
  const Vec& start_;
  const Proximal& proximal_;
  Index block_;
  Mat gram_;
  Vec step_;
  Vec multiplier_;
  double rho_ = 1;  // The weight of the augmented term.
};

}  // namespace

Vec by_multipliers(const Mat& x, const Vec& y, const Vec& start, const Proximal& proximal, Index block) {
  return Lagrangian(x, y, start, proximal, block).solve();
}

}  // namespace bestlin
