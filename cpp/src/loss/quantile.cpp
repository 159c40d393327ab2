// The check loss of a quantile τ, with its corner rounded as an interior-point method rounds it.
//
// The check loss is the largest Σ w a r over slopes a in [τ − 1, τ]. Here the slopes must also keep the mean
// of their log barrier, −log(4 (τ − a)(1 − τ + a)), within a budget, which lets all of them go 99% of the
// way to either end. So for any residuals r this loss lies between 99% and 100% of the check loss, and a
// minimum of it over any set is within 1% of that set's best. The budget's multiplier h is the width of the
// corner. It follows the residuals' geometric mean, and so resists outliers. The parameter is h, in such
// units that it is near the mean check loss.
#include <cmath>

#include "linalg/elementary.hpp"
#include "linalg/products.hpp"
#include "loss/registry.hpp"
#include "loss/spread.hpp"

namespace bestlin {
namespace {

constexpr double kSlack = 0.0099;
constexpr double kWidthOfScale =
    kSlack / 1.5;  // The mean of Gaussian sizes is 1.5 times their geometric mean.

class QuantileLoss final : public RowLoss {
 public:
  explicit QuantileLoss(Outcomes given) : RowLoss(std::move(given)) {
    if (outcomes().parameter > 0) return;
    floors_ = Vec::NullaryExpr(outcomes().y.cols(), [&](Index t) {
      const Spread spread = rough_spread_of(outcomes(), t);
      return std::max(kWidthOfScale * tail_ * spread.floor(), 64 * kEpsilon * std::abs(spread.median));
    });
  }

  Vec first_constants() const override {
    const Mat net = outcomes().offset.size() > 0 ? Mat(outcomes().y - outcomes().offset) : outcomes().y;
    return Vec::NullaryExpr(
        net.cols(), [&](Index t) { return weighted_quantile(net.col(t), outcomes().weights, level_); });
  }

  // The mean curvature is y's density at its quantile. This is near it for Gaussian y, and survives ties.
  double ridge_unit(const Expansion& constant_fit) const override {
    const Vec distances =
        Vec::NullaryExpr(outcomes().y.cols(), [&](Index t) { return spread_of(outcomes(), t).distance; });
    const Mat varying = pick_rows(distances, nonzero_rows(distances));
    return varying.size() > 0 ? level_ * (1 - level_) * varying.cwiseInverse().mean()
                              : 1 / constant_fit.parameters.maxCoeff();
  }

  // h follows the residuals, which takes away the curvature along them.
  Mat ties(const Expansion& at, const ConstMatRef& x) const override {
    return transposed_times(at.by_row, x);
  }

  // The corner is too narrow to show the residuals' density at 0. Powell's estimate counts the rows in a
  // wider band, here one that holds Hall and Sheather's share of them on either side. The rows that the fit
  // passes through say nothing of how closely the others lie. They do tell how many coefficients there are,
  // and with few rows in the band for each, the density is taken to be nearly the same for all.
  Vec information(const Expansion& at, bool is_expected) const override {
    constexpr double kFewestInTail = 5;  // With fewer rows beyond the fit, intervals cover far too seldom.
    const Array weights = outcomes().weights / outcomes().weights.sum();
    const auto residuals = at.by_event.col(0).array();
    const auto share_of = [&](const auto& are_in) { return are_in.select(weights, 0.0).sum(); };
    // The rules without folds ask for the mean, which must not depend on the scale of the weights.
    const double rows = is_expected ? size_product(weights.size()) : outcomes().weights.sum();
    const double corner = 4 * kWidthOfScale * at.parameters[0] / std::sqrt(tail_);
    const double below = share_of(residuals < -corner);
    const double above = share_of(residuals > corner);
    if (!is_expected && rows * std::min(below, above) < kFewestInTail) return Vec::Zero(weights.size());
    const double share = 0.97 * std::pow(4 * level_ * (1 - level_), 0.87) / std::cbrt(rows);
    const double low = std::min(
        weighted_quantile(at.by_event.col(0), outcomes().weights, std::max(below - share, below / 10)),
        -corner);
    const double high = std::max(
        weighted_quantile(at.by_event.col(0), outcomes().weights, 1 - std::max(above - share, above / 10)),
        corner);
    const Array is_inside =
        (residuals >= low && residuals <= high && residuals.abs() > corner).cast<double>();
    const double inside = (is_inside * weights).sum();
    if (inside == 0) return outcomes().weights / (high - low);
    const double width = high - low - 2 * corner;
    const double fitted = std::max(share_of(residuals.abs() <= corner) - 2 * corner * inside / width, 0.0);
    const double trust = inside / (inside + 3 * fitted);
    return outcomes().weights.array() * (trust * is_inside + (1 - trust) * inside) / width;
  }

 private:
  using Array = Eigen::ArrayXd;

  // With s = √(h² + r²/4), the barrier at a row's best slope is log((h + s) / 2h).
  static Array barriers(const Array& roots, double width) {
    return logarithms(0.5 + roots * (0.5 / width)).col(0);
  }

  // Where the barriers use up the budget. Their mean is convex and falling in log h, so Newton's steps
  // overshoot at most once.
  double best_width(const Array& halves, double floor) const {
    const auto weights = outcomes().weights.array();
    const double wanted = budget_ * weights.sum();
    double width = std::max(kSlack * tail_ * (weights * halves).sum() / weights.sum(), floor);
    for (int steps = 0; steps < 100; ++steps) {
      const Array roots = (halves.square() + width * width).sqrt();
      const double step =
          ((weights * barriers(roots, width)).sum() - wanted) / (weights * (1 - width / roots)).sum();
      const double next = step < kInfinity ? std::max(width * std::exp(step), floor) : floor;
      if (std::abs(next - std::exchange(width, next)) <= 1e-5 * next) break;
    }
    return width;
  }

  Expansion expand(const Mat& u) const override {
    const auto weights = outcomes().weights.array();
    Expansion there;
    there.values.resize(u.cols());
    there.parameters.resize(u.cols());
    there.neg_gradient.resizeLike(u);
    there.curvature.resizeLike(u);
    there.by_row.resizeLike(u);
    there.by_event = outcomes().y - u;
    there.deviance = 0;
    for (Index t = 0; t < u.cols(); ++t) {
      const auto residuals = there.by_event.col(t).array();
      const Array halves = residuals.abs() / 2;
      const bool is_given = outcomes().parameter > 0;
      const double width = is_given ? kWidthOfScale * outcomes().parameter : best_width(halves, floors_[t]);
      const Array roots = (halves.square() + width * width).sqrt();
      const Array inverse = weights / (4 * (width + roots));
      const double sharp = (weights * (level_ * residuals).max((level_ - 1) * residuals)).sum();
      const double rounded =
          (weights * (width / (roots + halves) + (budget_ - 1) - barriers(roots, width))).sum();
      there.parameters[t] = width / kWidthOfScale;
      there.deviance += 2 * sharp;
      there.values[t] = 2 * (sharp + width * rounded);
      there.neg_gradient.col(t) = (level_ - 0.5) * weights + residuals * inverse;
      there.curvature.col(t) = width * inverse / roots;
      there.by_row.col(t) = there.curvature.col(t).array() * residuals;
      const double length = std::sqrt(there.by_row.col(t).dot(residuals.matrix()));
      there.by_row.col(t) *= !is_given && width > floors_[t] && length > 0 ? kTiedShare / length : 0.0;
    }
    there.left = 2 * there.parameters.sum() * weights.sum();  // Outliers swell the value.
    return there;
  }

  double level_ = outcomes().shape;
  double tail_ = std::min(level_, 1 - level_);
  double budget_ = -std::log(4 * kSlack * tail_ * (1 - kSlack * tail_));
  Vec floors_;  // Of h.
};

}  // namespace

Loss quantile_loss() {
  Loss loss{bind_as<QuantileLoss>};
  loss.estimates_parameter = loss.ties_rows = loss.has_scale = loss.is_smoothed = loss.needs_pearson = true;
  loss.log_power = 2;
  return loss;
}

}  // namespace bestlin
