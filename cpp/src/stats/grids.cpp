#include "stats/grids.hpp"

#include "constraints/views.hpp"
#include "loss/spread.hpp"
#include "objective/predictors.hpp"
#include "solver/convex/kkt.hpp"

namespace bestlin {
namespace {

constexpr Index kRadii = 40;
constexpr double kRadiusGrowth = 1.5;  // A larger step would overshoot into fits that are slow and of no use.
constexpr int kMostGrowths = 200;      // That spans 35 powers of ten.
constexpr Index kAlphas = 100;

// Fits of one family, at any size.
class TrialFits {
 public:
  TrialFits(const Objective& objective, const Constraint& family, const Options& options, Settings settings)
      : objective_(objective),
        options_(options),
        settings_(settings),
        family_(settings.loss != nullptr && settings.loss->ties_targets
                    ? traits_of(family).for_classes(objective.features()).set
                    : borrowed(family)),
        traits_(traits_of(*family_)) {
    settings_.tol = std::max(settings.tol, 1e-6);
    settings_.effort = Effort::fold;  // No status is claimed.
  }

  const Traits& traits() const { return traits_; }
  bool has_own_loss() const { return settings_.loss != nullptr && settings_.loss->is_convex(); }
  double rows() const { return std::max(objective_.weight(), size_product(objective_.row_count())); }

  Fit fit_at(double size, const Fit* start = nullptr) const {
    const std::unique_ptr<Constraint> sized = traits_.resized(size);
    const Candidate candidate{*sized, options_.ridge};
    const bool is_warm = start != nullptr && settings_.loss == nullptr &&
                         (objective_.targets() == 1 || family_->couples_targets());
    return std::move((is_warm ? solve_linear(objective_, {candidate}, settings_, start)
                              : solve(objective_, {candidate}, options_, settings_))[0]);
  }

  // On the columns that the norm counts.
  Mat neg_gradient_at(const Fit& fit) const {
    Mat neg_gradient = objective_.ask(fit.model.probes(objective_.row_set(), 0, settings_.loss));
    for (const Index j : traits_.unpriced()) neg_gradient.row(j).setZero();
    return neg_gradient;
  }

  // On the scale of an RSS. Outliers would swell that of a robust loss.
  double left_by(const Fit& fit) const {
    if (settings_.loss == nullptr || !settings_.loss->has_scale) return fit.rss;
    const std::vector<Probe> probes =
        with_parameters(objective_.rows(), fit.model.probes(objective_.row_set(), 0, settings_.loss));
    std::vector<Gathered> rows = gather_predictors(objective_.rows(), probes);
    double sum = 0;
    for (Index t = 0; t < count(rows); ++t) {
      Outcomes& outcomes = rows[t].outcomes;
      outcomes.y -= rows[t].x;
      sum += std::max(probes[t].parameter, spread_of(outcomes, 0).least_scale());
    }
    return 2 * objective_.weight() * sum;
  }

  // The ball on the columns that it constrains.
  std::shared_ptr<const NormBall> free_ball() const {
    return std::static_pointer_cast<const NormBall>(traits_.on(objective_.free_columns()).set);
  }

  // Whether the model is close to interpolating the rows.
  bool is_crowded(const Fit& fit, double unexplained) const {
    if (traits_.method != Method::sparse_convex) return false;
    const bool has_scale = settings_.loss != nullptr && settings_.loss->has_scale;
    return size_product(has_scale ? 3 : 2, count(fit.model.columns)) > rows() &&
           (unexplained < 0.03 || has_scale);
  }

 private:
  const Objective& objective_;
  const Options& options_;
  Settings settings_;
  std::shared_ptr<const Constraint> family_;
  Traits traits_;
};

// Grows the radius until the ball no longer binds, or little is left to explain.
double largest_radius(const Objective& objective, const TrialFits& trials, double smallest, double total,
                      double rss) {
  double radius = 8 * smallest;
  std::optional<Fit> fit;
  for (int step = 0; step < kMostGrowths; ++step, radius *= kRadiusGrowth) {
    fit = trials.fit_at(radius, fit ? &*fit : nullptr);
    Mat point = as_constrained(objective, fit->model);
    const double norm = trials.free_ball()->norm(as_coefficients(point));
    // A robust scale vanishes once most rows are fitted, while the rest may need a larger ball.
    const double unexplained = std::max(trials.left_by(*fit) / total, fit->rss / rss);
    if (norm < 0.999 * radius || unexplained < (trials.has_own_loss() ? 1e-3 : 1e-5) ||
        trials.is_crowded(*fit, unexplained))
      return std::max(norm, 2 * smallest);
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
      (place(middle) < 2 * size_product(i) / (kRadii - 1) ? low : high) = middle;
    }
    radii.push_back(high);
  }
  return radii;
}

}  // namespace

std::vector<double> choose_radii(const Objective& objective, const Constraint& family, const Options& options,
                                 Settings settings) {
  const Indices free = objective.free_columns();
  if (free.empty()) return {0.0};
  const TrialFits trials(objective, family, options, settings);
  const bool starts_from_fit = trials.has_own_loss() || !trials.traits().unpriced().empty();
  const Fit empty = starts_from_fit ? trials.fit_at(0) : Fit();
  const double total = starts_from_fit ? trials.left_by(empty) : objective.total().sum();
  Mat slope = objective.scales(free).asDiagonal() *
              pick_rows(starts_from_fit ? trials.neg_gradient_at(empty) : objective.correlation(), free);
  // By convexity, a ball of this radius explains at most 2% of the loss.
  const double smallest = 0.01 * total / trials.free_ball()->dual_norm(as_coefficients(slope));
  if (!(smallest > 0 && smallest < kInfinity)) return {0.0};
  return radii_between(
      smallest, largest_radius(objective, trials, smallest, total, starts_from_fit ? empty.rss : total));
}

std::vector<double> choose_alphas(const Objective& objective, const Constraint& family,
                                  const Options& options, Settings settings) {
  const TrialFits trials(objective, family, options, settings);
  const Traits& traits = trials.traits();
  const Mat neg_gradient = trials.neg_gradient_at(trials.fit_at(1e140));
  const Vec scale = objective.scales();
  const Index width = traits.groups != nullptr ? neg_gradient.cols() : 1;
  double top = 0;
  for (Index t = 0; t < neg_gradient.cols(); t += width)
    top = std::max(
        top, dual_norms(traits, neg_gradient.middleCols(t, width), scale).maxCoeff() / objective.weight());
  if (!(top > 0)) return {1.0};
  top *= 1 + 1e-9;  // So that rounding lets no column in.
  const bool is_wide = trials.rows() < size_product(objective.features());
  double bottom = top * (is_wide ? 1e-2 : 1e-4);
  // A loss with its own scale does not level off: it goes on to interpolate the rows at some finite alpha.
  if (is_wide && settings.loss != nullptr && settings.loss->has_scale) {
    constexpr double kStep = 1.1;  // From crowded to interpolating can be a factor of 1.2.
    double alpha = top / kStep;
    while (alpha > bottom && !trials.is_crowded(trials.fit_at(alpha), 1)) alpha /= kStep;
    bottom = alpha;
  }
  std::vector<double> alphas(kAlphas);
  for (Index i = 0; i < kAlphas; ++i)
    alphas[i] = top * std::pow(bottom / top, size_product(i) / (kAlphas - 1));
  return alphas;
}

double share_held_back(const Objective& objective, const Constraint& sized, const Options& options,
                       Settings settings) {
  constexpr double kLikeUnits = 2;  // Within this factor, such a column enters before the noise does.
  constexpr double kMedianOfNormal = 0.6745;  // Of its absolute value.
  const TrialFits trials(objective, sized, options, settings);
  const Traits& traits = trials.traits();
  const Indices varying = objective.varying_columns();
  if (varying.empty()) return 0;
  const Vec scales = objective.scales(varying);
  const bool has_prices = traits.groups != nullptr || (traits.weights != nullptr && !traits.weights->empty());
  if (!has_prices && scales.maxCoeff() <= kLikeUnits * scales.minCoeff()) return 0;
  const Fit fit = trials.fit_at(std::abs(traits.size));
  const Mat slopes = trials.neg_gradient_at(fit).cwiseAbs();
  // Score tests. Most columns are noise, so the median slope gives their standard error under any loss.
  const double critical = 1 + std::sqrt(2 * std::log(size_product(count(varying))));
  double sum = 0;
  for (Index t = 0; t < slopes.cols(); ++t) {
    Vec own = pick_rows(slopes.col(t), varying);
    std::nth_element(own.begin(), own.begin() + own.size() / 2, own.end());
    const double error = own[own.size() / 2] / kMedianOfNormal;
    for (const Index j : varying) {
      if (slopes(j, t) > critical * error &&
          !std::binary_search(fit.model.columns.begin(), fit.model.columns.end(), j))
        sum += std::pow(slopes(j, t) / error, 2);
    }
  }
  return sum / size_product(objective.row_count());
}

}  // namespace bestlin
