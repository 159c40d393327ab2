#include "solver/coordinate/sparse_quadratic.hpp"

#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr int kMostSweeps = 200;
constexpr int kMostConjugateSteps = 500;
constexpr Index kSettledSigns = 50;  // A face is worth solving on once a sweep changes one sign in so many.

}  // namespace

SparseQuadratic::SparseQuadratic(const SparseColumns& x, std::vector<Coordinate> coordinates,
                                 Vec neg_gradient, Vec curvature, bool has_intercept)
    : x_(x),
      coordinates_(std::move(coordinates)),
      residuals_(std::move(neg_gradient)),
      curvature_(std::move(curvature)),
      inverse_total_(has_intercept ? 1 / curvature_.sum() : 0.0),
      intercept_step_(residuals_.sum() * inverse_total_),
      sums_(count(coordinates_)),
      diagonal_(count(coordinates_)) {
  for (Index i = 0; i < sums_.size(); ++i) {
    double sum = 0;
    double squares = 0;
    x_.for_column(coordinates_[i].column, [&](Index row, double value) {
      sum += curvature_[row] * value;
      squares += curvature_[row] * value * value;
    });
    sums_[i] = sum;
    diagonal_[i] = std::max(squares - sum * inverse_total_ * sum, 1e-12 * squares) + coordinates_[i].ridge;
  }
}

double SparseQuadratic::neg_gradient(Index i) const {
  const Coordinate& own = coordinates_[i];
  return x_.dot(own.column, residuals_) - intercept_step_ * sums_[i] - own.ridge * own.value;
}

SparseQuadratic::Sweep SparseQuadratic::sweep() {
  Sweep done;
  for (Index i = 0; i < sums_.size(); ++i) {
    Coordinate& own = coordinates_[i];
    const double aim = neg_gradient(i) + diagonal_[i] * own.value;
    const double value = std::max((aim - std::clamp(aim, -own.cost, own.cost)) / diagonal_[i], own.least);
    const double step = value - own.value;
    if (step == 0 || !std::isfinite(step)) continue;
    x_.for_column(own.column, [to = residuals_.data(), by = curvature_.data(), step](
                                  Index row, double entry) { to[row] -= step * entry * by[row]; });
    intercept_step_ -= step * sums_[i] * inverse_total_;
    done.gain += diagonal_[i] * step * step;
    done.sign_changes += value * own.value <= 0 ? 1 : 0;
    own.value = value;
  }
  return done;
}

// With the intercept's answer to the step.
Vec SparseQuadratic::moved_rows(const Indices& face, const Vec& step) const {
  Vec rows = Vec::Constant(curvature_.size(), -inverse_total_ * pick_rows(sums_, face).col(0).dot(step));
  for (Index f = 0; f < count(face); ++f) x_.add_to(coordinates_[face[f]].column, step[f], rows);
  return rows;
}

// Conjugate gradients, with the diagonal as their preconditioner. They end early once the coefficients that
// have passed zero would undo much of the gain.
Vec SparseQuadratic::step_on(const Indices& face, const Vec& slope, double share) const {
  const Vec diagonal = pick_rows(diagonal_, face);
  Vec step = Vec::Zero(slope.size());
  Vec left = slope;
  Vec direction = left.cwiseQuotient(diagonal);
  Vec curved(slope.size());
  double energy = left.dot(direction);
  double gain = 0;
  for (int steps = 0; steps < kMostConjugateSteps && energy > share * (gained_ + gain); ++steps) {
    const Vec rows = curvature_.cwiseProduct(moved_rows(face, direction));
    parallel_ranges({0, count(face)}, 256, size_product(4, count(x_.values)), [&](Range some) {
      for (Index f = some.begin; f < some.end; ++f)
        curved[f] = x_.dot(coordinates_[face[f]].column, rows) + coordinates_[face[f]].ridge * direction[f];
    });
    // Along dependent columns it goes far, and so brings one of them to zero.
    const double length =
        energy / std::max(direction.dot(curved), 1e-10 * direction.cwiseAbs2().dot(diagonal));
    step += length * direction;
    left -= length * curved;
    gain += length * energy;
    double overshoot = 0;
    for (Index f = 0; f < count(face); ++f) {
      const Coordinate& own = coordinates_[face[f]];
      const double end = own.value + step[f];
      if (end * own.value < 0 && (own.cost > 0 || end < own.least)) overshoot += diagonal[f] * end * end;
    }
    if (overshoot > gain / 4) break;
    const double last = std::exchange(energy, left.cwiseAbs2().cwiseQuotient(diagonal).sum());
    direction = left.cwiseQuotient(diagonal) + energy / last * direction;
  }
  return step;
}

// Returns the gain. Coefficients that would pass zero stop there.
double SparseQuadratic::descend_on_face(double share) {
  const Indices face = where(sums_.size(), [&](Index i) { return coordinates_[i].value != 0; });
  const Vec slope = Vec::NullaryExpr(count(face), [&](Index f) {
    const Coordinate& own = coordinates_[face[f]];
    return neg_gradient(face[f]) - std::copysign(own.cost, own.value);
  });
  const Vec whole = step_on(face, slope, share);
  for (double length = 1; length > 1e-12 && !whole.isZero(0); length /= 4) {
    Vec step = length * whole;
    double shrinkage = 0;
    for (Index f = 0; f < count(face); ++f) {
      const Coordinate& own = coordinates_[face[f]];
      const double end = own.value + step[f];
      if (end * own.value < 0 && (own.cost > 0 || end < own.least)) step[f] = -own.value;
      shrinkage += own.ridge * step[f] * step[f];
    }
    const Vec rows = moved_rows(face, step);
    const double gain = 2 * slope.dot(step) - rows.cwiseAbs2().dot(curvature_) - shrinkage;
    if (!(gain > 0)) continue;
    for (Index f = 0; f < count(face); ++f) coordinates_[face[f]].value += step[f];
    const double answer = -inverse_total_ * pick_rows(sums_, face).col(0).dot(step);
    residuals_.array() -= curvature_.array() * (rows.array() - answer);
    intercept_step_ += answer;
    return gain;
  }
  return 0;
}

bool SparseQuadratic::minimise(double share) {
  for (int sweeps = 0; sweeps < kMostSweeps; ++sweeps) {
    checkpoint();
    const Sweep done = sweep();
    gained_ += done.gain;
    if (done.gain <= share * gained_) return true;
    if (done.sign_changes * kSettledSigns <= sums_.size() || sweeps % 8 == 7)
      gained_ += descend_on_face(share / 2);
  }
  return false;
}

}  // namespace bestlin
