// ADMM in its Douglas-Rachford form, with Anderson's extrapolation of the fixed point (as in Fu, Zhang and
// Boyd 2020). ρ is the weight of the augmented term.
#include "linalg/anderson.hpp"
#include "solver/convex/methods.hpp"

namespace bestlin {
namespace {

constexpr Index kStepsPerCheck = 10;

class Splitting {
 public:
  Splitting(const Smooth& loss, const Region& region, const Mat& beta)
      : loss_(loss),
        region_(region),
        to_units_(loss.scale.cwiseInverse()),
        anderson_(beta.size()),
        correlation_(loss.correlation.size() > 0 ? loss.correlation
                                                 : loss.neg_gradient(Mat::Zero(beta.rows(), beta.cols()))) {
    // The multiplier of a ball is the natural ρ: the gradient over the point.
    const Mat neg_gradient = loss.neg_gradient(beta);
    const double guess =
        (loss.scale.asDiagonal() * neg_gradient).norm() / (to_units_.asDiagonal() * beta).norm();
    restart(std::isfinite(guess) ? guess : 0.0, beta, Mat::Zero(beta.rows(), beta.cols()));
  }

  // Returns a feasible point.
  const Mat& step() {
    feasible_ = region_.project(state_, 1 / rho_);
    free_ = factor_.solve_spread(correlation_ + weights_.asDiagonal() * (2 * feasible_ - state_));
    const Mat image = state_ + free_ - feasible_;
    const Mat residual = to_units_.asDiagonal() * (free_ - feasible_);
    dual_ = weights_.asDiagonal() * (state_ - feasible_);
    if (residual.norm() > 2 * least_residual_ && extrapolated_) {
      state_ = plain_state_;
      anderson_.forget();
      extrapolated_ = false;
      return feasible_;
    }
    least_residual_ = extrapolated_ ? std::min(least_residual_, residual.norm()) : residual.norm();
    plain_state_ = image;
    state_ =
        anderson_.extrapolate(image.reshaped(), residual.reshaped()).reshaped(image.rows(), image.cols());
    extrapolated_ = true;
    return feasible_;
  }

  // Sets ρ to the ratio of how far the multiplier and the point have moved since last time.
  void retune() {
    if (earlier_point_.size() > 0) {
      const double ratio = (loss_.scale.asDiagonal() * (dual_ - earlier_dual_)).norm() /
                           (to_units_.asDiagonal() * (feasible_ - earlier_point_)).norm();
      const double wanted = std::clamp(std::sqrt(ratio * rho_), rho_ / 100, rho_ * 100);
      if (wanted > 2 * rho_ || wanted < rho_ / 2) restart(wanted, feasible_, dual_);
    }
    earlier_point_ = feasible_;
    earlier_dual_ = dual_;
  }

 private:
  void restart(double rho, const Mat& point, const Mat& dual) {
    rho_ = std::max(rho, 1e-12 * std::pow(loss_.scale.minCoeff(), 2));
    weights_ = rho_ * to_units_.cwiseAbs2();
    factor_ = Cholesky(*loss_.gram, loss_.extra + weights_, 1e-14);
    state_ = point + weights_.cwiseInverse().asDiagonal() * dual;
    anderson_.forget();
    extrapolated_ = false;
  }

  const Smooth& loss_;
  const Region& region_;
  Vec to_units_;
  double rho_ = 0;
  Vec weights_;
  Cholesky factor_;
  Anderson anderson_;
  Mat correlation_;
  bool extrapolated_ = false;
  double least_residual_ = kInfinity;
  Mat state_;
  Mat plain_state_;  // Where the step would have gone without extrapolation.
  Mat feasible_;
  Mat free_;
  Mat dual_;
  Mat earlier_point_;
  Mat earlier_dual_;
};

}  // namespace

bool alternate_directions(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps) {
  Splitting splitting(loss, region, beta);
  double best = loss.value(beta, loss.neg_gradient(beta)) + 2 * region.penalty(beta);
  const double runaway = 1e12 * (std::abs(best) + std::pow(loss.rounding.length, 2));
  Mat previous = beta;
  Index next_tuning = 2 * kStepsPerCheck;
  for (Index step = 1; step <= steps && budget.spend(); ++step) {
    const Mat point = splitting.step();
    if (step % kStepsPerCheck != 0) continue;
    const Mat neg_gradient = loss.neg_gradient(point);
    const bool is_solved = region.is_solved(point, neg_gradient, budget.tol);
    const double value = loss.value(point, neg_gradient) + 2 * region.penalty(point);
    // With a ρ below the Gram matrix's errors, the steps run off along a flat direction.
    if (!(std::abs(value) <= runaway)) break;
    if (std::abs(value) < best || is_solved) {
      best = value;
      beta = point;
    }
    if (is_solved) return true;
    // Once it stands still, the gradient method that follows has the last word.
    const double still = region.gap(point, neg_gradient) ? kEpsilon : 1e-4 * std::max(budget.tol, 1e-10);
    if ((point - previous).norm() <= still * point.norm()) break;
    previous = point;
    if (step >= next_tuning) {
      splitting.retune();
      next_tuning += 2 * kStepsPerCheck + step / 4;
    }
  }
  return false;
}

}  // namespace bestlin
