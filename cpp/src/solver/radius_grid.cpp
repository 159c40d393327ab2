#include "solver/radius_grid.hpp"

#include "constraints/shared.hpp"

namespace bestlin {
namespace {

constexpr Index kRadii = 40;
constexpr double kRadiusGrowth = 1.5;  // A larger step would overshoot into fits that are slow and of no use.
constexpr int kMostGrowths = 200;      // That spans 35 powers of ten.

// The ball on the columns that it constrains.
std::shared_ptr<const NormBall> on_free_columns(const NormBall& ball, const Objective& objective) {
  return std::static_pointer_cast<const NormBall>(restrict_to(ball, objective.free_columns()));
}

double norm_of(const NormBall& ball, const Objective& objective, const Model& model) {
  const Indices free = objective.free_columns();
  Mat point = objective.norms(free).cwiseQuotient(objective.scales(free)).asDiagonal() *
              pick_rows(spread_rows(model.coef, model.columns, objective.features()), free);
  return on_free_columns(ball, objective)->norm(as_coefficients(point));
}

// By convexity, a ball of this radius explains at most 2% of the loss.
double smallest_radius(const Objective& objective, const NormBall& family) {
  const Indices free = objective.free_columns();
  if (free.empty()) return 0;
  Mat slope = objective.scales(free).asDiagonal() * pick_rows(objective.correlation(), free);
  return 0.01 * objective.total().sum() /
         on_free_columns(family, objective)->dual_norm(as_coefficients(slope));
}

// Grows the radius until the ball no longer binds, or the model is close to interpolating the rows.
double largest_radius(const Objective& objective, const NormBall& family, double smallest,
                      const Options& options, const Settings& settings) {
  const bool selects = traits_of(family).method == Method::sparse_convex;
  const double repeated_rows = std::max(objective.weight(), volume(objective.row_count()));
  double radius = 8 * smallest;
  std::optional<Fit> fit;
  for (int step = 0; step < kMostGrowths; ++step, radius *= kRadiusGrowth) {
    const std::unique_ptr<NormBall> ball = family.with_radius(radius);
    const Candidate candidate{*ball, options.ridge};
    const bool is_warm =
        fit && settings.loss == nullptr && (objective.targets() == 1 || family.couples_targets());
    fit = std::move((is_warm ? solve_linear(objective, {candidate}, settings, &*fit)
                             : solve(objective, {candidate}, options, settings))[0]);
    const double norm = norm_of(family, objective, fit->model);
    const double unexplained = fit->rss / objective.total().sum();
    const bool is_crowded =
        selects && volume(2, count(fit->model.columns)) > repeated_rows && unexplained < 0.03;
    if (norm < 0.999 * radius || unexplained < 1e-5 || is_crowded) return std::max(norm, 2 * smallest);
  }
  return radius;
}

// Even in the logarithm at first and in the radius later, since the fit changes fastest near the top.
std::vector<double> radii_between(double smallest, double largest) {
  std::vector<double> radii;
  const auto place = [&](double radius) {
    return std::log(radius / smallest) / std::log(largest / smallest) +
           (radius - smallest) / (largest - smallest);
  };
  for (Index i = 0; i < kRadii; ++i) {
    double low = smallest;
    double high = largest;
    for (int halving = 0; halving < 40; ++halving) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      (place(middle) < 2 * volume(i) / (kRadii - 1) ? low : high) = middle;
    }
    radii.push_back(high);
  }
  return radii;
}

}  // namespace

std::vector<double> choose_radii(const Objective& objective, const NormBall& family, const Options& options,
                                 Settings settings) {
  settings.tol = std::max(settings.tol, 1e-6);
  settings.effort = Effort::fold;  // No status is claimed.
  const double smallest = smallest_radius(objective, family);
  if (!(smallest > 0 && smallest < kInfinity)) return {0.0};
  return radii_between(smallest, largest_radius(objective, family, smallest, options, settings));
}

}  // namespace bestlin
