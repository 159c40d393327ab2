// Least squares on an ℓ2 ball is ridge regression at the multiplier that makes the norm the radius. That is
// the trust-region subproblem: Moré and Sorensen (1983) solve it by factoring, and Gould, Lucidi, Roma and
// Toint (1999) in a Lanczos basis.
#include "linalg/products.hpp"
#include "solver/convex/methods.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

// Newton's step for 1/norm = 1/radius, which is nearly linear in the multiplier. `bend` is uᵀ(A + λ)⁻¹u /
// ‖u‖².
double multiplier_step(double norm, double bend, double radius) { return (norm - radius) / radius / bend; }

// An orthonormal basis in which the curvature, in the constraint's units, is tridiagonal.
class Lanczos {
 public:
  explicit Lanczos(const Smooth& loss)
      : loss_(loss), unit_(loss.scale.maxCoeff()), scale_(loss.scale / unit_) {
    next_ = scale_.cwiseProduct(loss.correlation.col(0));
    off_diagonal_.push_back(next_.stableNorm());
    capacity_ =
        std::min(loss.size(), std::max<Index>((Index{1} << 26) / std::max<Index>(loss.size(), 1), 16));
  }

  Index size() const { return count(diagonal_); }

  // Returns false when the space has stopped growing.
  bool extend() {
    const Index m = size();
    if (m == capacity_ || !(off_diagonal_[m] > (m == 0 ? 0.0 : 1e-15 * largest_))) return false;
    if (m == basis_.cols()) basis_.conservativeResize(loss_.size(), std::min(2 * m + 16, capacity_));
    basis_.col(m) = next_ / off_diagonal_[m];
    next_ = scale_.cwiseProduct(loss_.curvature_times(scale_.cwiseProduct(basis_.col(m))));
    const double diagonal = next_.dot(basis_.col(m));
    // Past the rank of X the new direction has no curvature of its own, and holds only rounding errors.
    pivot_ = diagonal - (m > 0 ? off_diagonal_[m] * (off_diagonal_[m] / pivot_) : 0.0);
    largest_ = std::max(largest_, diagonal);
    if (!(pivot_ > 1e-14 * largest_)) {
      capacity_ = m;
      return false;
    }
    diagonal_.push_back(diagonal);
    for (int twice = 0; twice < 2; ++twice) {
      add_times(basis_.leftCols(m + 1), -transposed_times(basis_.leftCols(m + 1), next_), next_);
    }
    off_diagonal_.push_back(next_.norm());
    return true;
  }

  // Solves in the space. Returns a bound on the gap that is left.
  double solve(double radius) {
    radius *= unit_;
    double multiplier = 1e-15 * largest_;
    for (int step = 0; step < 200 && size() > 0; ++step) {
      weights_ = shifted_solve(multiplier, off_diagonal_[0] * Vec::Unit(size(), 0));
      const double norm = weights_.stableNorm();
      if (norm <= radius * (1 + 1e-14)) break;
      const Vec direction = weights_ / norm;
      multiplier += multiplier_step(norm, direction.dot(shifted_solve(multiplier, direction)), radius);
    }
    explained_ = size() > 0 ? off_diagonal_[0] * weights_[0] + multiplier * weights_.squaredNorm() : 0.0;
    const double residual = off_diagonal_.back() * (size() > 0 ? std::abs(weights_[size() - 1]) : 1.0);
    return residual > 1e-15 * off_diagonal_[0] ? 2 * radius * residual : 0.0;
  }

  // The value at the last solution.
  double left() const { return std::max(std::pow(loss_.rounding.length, 2) - explained_, 0.0); }

  Mat beta() const {
    return size() > 0 ? Mat(scale_.cwiseProduct(times(basis_.leftCols(size()), weights_)))
                      : Mat::Zero(loss_.size(), 1);
  }

 private:
  Vec shifted_solve(double shift, Vec right) const {
    Vec pivots(size());
    for (Index i = 0; i < size(); ++i) {
      const double ratio = i > 0 ? off_diagonal_[i] / pivots[i - 1] : 0.0;
      pivots[i] = std::max(diagonal_[i] + shift - ratio * off_diagonal_[i], shift / 2);
      if (i > 0) right[i] -= ratio * right[i - 1];
    }
    for (Index i = size() - 1; i >= 0; --i) {
      right[i] = (right[i] - (i + 1 < size() ? off_diagonal_[i + 1] * right[i + 1] : 0.0)) / pivots[i];
    }
    return right;
  }

  const Smooth& loss_;
  double unit_;
  Vec scale_;
  Index capacity_;
  Mat basis_;
  Vec next_;
  std::vector<double> diagonal_;
  std::vector<double> off_diagonal_;  // The first is the length of the right side.
  double largest_ = 0;
  double pivot_ = 0;
  double explained_ = 0;
  Vec weights_;
};

// Krylov spaces lose columns on a much smaller scale than the others; a Cholesky factor does not.
Mat solve_by_factoring(const Smooth& loss, const Region& ball, Budget& budget) {
  const double radius = ball.traits().size;
  const Vec to_units = loss.scale.cwiseInverse();
  const double least = 1e-15 * std::pow(loss.scale.minCoeff(), 2);
  double low = least;
  double high = std::max(least, loss.scale.cwiseProduct(loss.correlation.col(0)).stableNorm() / radius);
  double multiplier = std::sqrt(low) * std::sqrt(high);
  Mat beta = Mat::Zero(loss.size(), 1);
  for (int step = 0; step < 80 && budget.spend(); ++step) {
    const Vec ridge = multiplier * to_units.cwiseAbs2();
    const Cholesky factor(*loss.gram, loss.extra + ridge, 1e-14);
    const auto solve = [&](const Mat& right) { return factor.solve_spread(right); };
    Mat ridged = solve(loss.correlation);
    ridged += solve(loss.neg_gradient(ridged) - ridge.cwiseProduct(ridged));
    const Vec point = to_units.cwiseProduct(ridged);
    const double norm = point.stableNorm();
    beta = ball.project(ridged);
    if (ball.is_solved(beta, loss.neg_gradient(beta), budget.tol) || high <= low * (1 + 1e-14)) break;
    (norm > radius ? low : high) = multiplier;
    const Vec direction = to_units.cwiseProduct(point) / norm;
    multiplier += multiplier_step(norm, direction.dot(solve(direction).col(0)), radius);
    if (!(multiplier > low && multiplier < high)) multiplier = std::sqrt(low) * std::sqrt(high);
  }
  return beta;
}

}  // namespace

void solve_l2_balls(const Smooth& loss, const std::vector<Task*>& tasks, const Settings& settings) {
  Lanczos lanczos(loss);
  for (Task* task : tasks) {
    const Region ball(*task->traits, loss);
    const double radius = task->traits->size;
    Budget budget(settings);
    Mat beta = Mat::Zero(loss.size(), 1);
    if (radius > 0) {
      // The bound is cheap to push far below the tolerance, and the coefficients gain by it.
      const auto is_open = [&] {
        const double bound = lanczos.solve(radius);
        return bound > 1e-3 * budget.tol * lanczos.left();
      };
      while (is_open() && budget.spend() && lanczos.extend()) {
      }
      beta = ball.project(lanczos.beta());
      if (loss.gram != nullptr && budget.used < budget.limit &&
          !ball.is_solved(beta, loss.neg_gradient(beta), budget.tol))
        beta = solve_by_factoring(loss, ball, budget);
    }
    minimise(loss, *task->traits, std::move(beta), budget, task->solution);
  }
}

}  // namespace bestlin
