#include "solver/convex/methods.hpp"

namespace bestlin {
namespace {

constexpr Index kStepsPerGap = 4;  // A gap can cost as much as a projection.

struct Point {
  Mat beta;
  Mat neg_gradient;
};

}  // namespace

bool accelerated_gradient(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps) {
  // Steps are Euclidean in the constraint's units, where a column's curvature is its scale squared.
  const Vec metric = (loss.scale / loss.scale.maxCoeff()).cwiseAbs2();
  const Vec diagonal = metric.cwiseProduct((loss.extra.array() + 1).matrix());
  const double most_curvature = diagonal.sum();
  double curvature = diagonal.maxCoeff();
  const auto squared_length = [&](const Mat& move) {
    return (move.array().square().colwise() / metric.array()).sum();
  };

  Point here{beta, loss.neg_gradient(beta)};
  Point ahead = here;
  const double first_value = std::abs(loss.value(beta, here.neg_gradient));
  double momentum = 1;
  bool converged = false;
  bool has_gap = false;
  double left = 0;
  for (Index step = 0; step < steps; ++step) {
    if (step % kStepsPerGap == 0) {
      const std::optional<double> gap = region.gap(here.beta, here.neg_gradient);
      has_gap = gap.has_value();
      left = loss.left(here.beta, here.neg_gradient) + 2 * region.penalty(here.beta);
      converged = has_gap && *gap <= budget.tol * left / 4;
    }
    if (converged || !budget.spend()) break;

    Point next;
    Mat move;
    double along = 0;  // The curvature along the move, times its squared length.
    const double noise = loss.noise(ahead.beta);
    for (curvature *= 0.95;; curvature = std::min(2 * curvature, most_curvature)) {
      next.beta = region.project(ahead.beta + (metric / curvature).asDiagonal() * ahead.neg_gradient,
                                 std::pow(loss.scale.maxCoeff(), -2) / curvature);
      next.neg_gradient = loss.neg_gradient(next.beta);
      move = next.beta - ahead.beta;
      along = move.cwiseProduct(ahead.neg_gradient - next.neg_gradient).sum();
      if (curvature >= most_curvature ||
          along <= curvature * squared_length(move) + 0.01 * noise * move.norm())
        break;
    }
    // Rounding can leave a Gram matrix indefinite, and the steps would then run off until they overflow.
    if (along < -first_value - noise * move.norm()) break;
    curvature = std::max(curvature, 1e-30);

    // The step must be short, and so must the gradient it implies for each unit-norm column: a short step
    // alone may only mean that some column is on a small scale.
    const double implied = curvature * (move.array().colwise() / metric.array()).abs().maxCoeff();
    const double enough =
        has_gap ? 0.0
        : region.is_convex()
            ? budget.tol * left / (4 * (next.beta.lpNorm<1>() + 1000 * std::sqrt(left)) + 1e-300)
            : std::sqrt(budget.tol * left);
    converged =
        squared_length(move) <= std::pow(std::max(budget.tol, 1e-14), 2) * squared_length(next.beta) &&
        implied <= enough + noise / 2 && !(has_gap && move.isZero(0) && !loss.is_anchored());

    const Mat advance = next.beta - here.beta;
    const bool rose =
        region.fall(here.beta, next.beta, here.neg_gradient + next.neg_gradient) < -noise * advance.norm();
    if (rose && momentum > 1) {
      momentum = 1;
      ahead = here;
      continue;
    }
    if ((advance.cwiseProduct(move).array().colwise() / metric.array()).sum() < 0) momentum = 1;
    const double next_momentum = (1 + std::sqrt(1 + 4 * momentum * momentum)) / 2;
    const double lead = (momentum - 1) / next_momentum;
    // The gradient is affine, so extrapolating it saves a product.
    ahead = {next.beta + lead * advance, next.neg_gradient + lead * (next.neg_gradient - here.neg_gradient)};
    here = std::move(next);
    momentum = next_momentum;
    if (converged) break;
  }
  beta = std::move(here.beta);
  return converged;
}

}  // namespace bestlin
