// Huber's loss with a concomitant scale (Huber 1981; Owen 2007): σ (ρ(r/σ) + 0.355) of the residuals r. Its
// parameter is σ.
#include <cmath>

#include "linalg/products.hpp"
#include "loss/registry.hpp"
#include "loss/spread.hpp"

namespace bestlin {
namespace {

constexpr double kThreshold = 1.345;   // 95% as efficient as least squares on Gaussian noise.
constexpr double kScalePrice = 0.355;  // It makes σ the standard deviation of such noise.
// Beyond the threshold the loss is straight. This share of the curvature of its bounding parabola keeps a
// step finite where a column meets only such rows.
constexpr double kOutlierCurvature = 0.01;

class HuberLoss final : public RowLoss {
 public:
  explicit HuberLoss(Outcomes given) : RowLoss(std::move(given)) {
    if (outcomes().parameter > 0) return;
    const Index targets = outcomes().y.cols();
    medians_.resize(targets);
    floors_.resize(targets);
    for (Index t = 0; t < targets; ++t) {
      const Spread spread = rough_spread_of(outcomes(), t);
      medians_[t] = spread.median;
      floors_[t] = spread.floor();
    }
  }

  Vec first_constants() const override {
    if (medians_.size() > 0) return medians_;
    return Vec::NullaryExpr(outcomes().y.cols(), [&](Index t) { return spread_of(outcomes(), t).median; });
  }

  // Only the rows within the threshold have the full curvature of weight / σ. Where most of y is one value,
  // σ says nothing of the size of the rest, and would let the least ridge take all of the signal.
  double ridge_unit(const Expansion& constant_fit) const override {
    const auto weights = outcomes().weights.array();
    double sum = 0;
    Index varying = 0;
    for (Index t = 0; t < constant_fit.parameters.size(); ++t) {
      const Spread spread = spread_of(outcomes(), t);
      if (spread.distance == 0) continue;
      const double scale = constant_fit.parameters[t];
      const auto is_inside = 2 * scale * constant_fit.curvature.col(t).array() > weights;
      sum += is_inside.select(weights, 0.0).sum() / std::max(scale, spread.least_scale());
      ++varying;
    }
    return varying > 0 ? sum / weights.sum() / size_product(varying) : 1 / constant_fit.parameters.maxCoeff();
  }

  // σ follows the residuals, which takes away the curvature along those within the threshold.
  Mat ties(const Expansion& at, const ConstMatRef& x) const override {
    return transposed_times(at.by_row, x);
  }

  Vec information(const Expansion& at, bool /*is_expected*/) const override {
    const auto is_inlier = at.neg_gradient.col(0).array().abs() < kThreshold * outcomes().weights.array();
    return is_inlier.select(at.curvature.col(0), 0.0);
  }

 private:
  // Solves Σ w min(r²/σ², threshold²) = 2 price Σ w. That is concave and piecewise linear in 1/σ², so
  // Newton's steps from above never overshoot, and end on the root.
  double best_scale(const Vec& residuals, double floor) const {
    const Vec& weights = outcomes().weights;
    const double wanted = 2 * kScalePrice * weights.sum();
    for (double scale = kInfinity;;) {
      double inside = 0;
      double outside = 0;
      const double limit = kThreshold * scale;
      for (Index i = 0; i < residuals.size(); ++i) {
        const double is_inside = std::abs(residuals[i]) <= limit ? 1.0 : 0.0;
        inside += is_inside * weights[i] * residuals[i] * residuals[i];
        outside += (1 - is_inside) * weights[i];
      }
      const double next = std::sqrt(inside / (wanted - kThreshold * kThreshold * outside));
      if (next <= floor) return floor;
      if (!(next < scale)) return scale;
      scale = next;
    }
  }

  Expansion expand(const Mat& u) const override {
    const auto weights = outcomes().weights.array();
    Expansion there;
    there.values.resize(u.cols());
    there.parameters.resize(u.cols());
    there.neg_gradient.resizeLike(u);
    there.curvature.resizeLike(u);
    there.by_row.resizeLike(u);
    for (Index t = 0; t < u.cols(); ++t) {
      const Vec residuals = outcomes().y.col(t) - u.col(t);
      const double scale =
          outcomes().parameter > 0 ? outcomes().parameter : best_scale(residuals, floors_[t]);
      const Eigen::ArrayXd z = residuals.array() * (1 / scale);
      const auto clipped = z.min(kThreshold).max(-kThreshold);
      there.parameters[t] = scale;
      there.values[t] = scale * (weights * (clipped * (2 * z - clipped) + 2 * kScalePrice)).sum();
      there.neg_gradient.col(t) = weights * clipped;
      there.curvature.col(t) = weights * (1 / scale) *
                               (z.abs() <= kThreshold).select(1.0, kOutlierCurvature * kThreshold / z.abs());
      there.by_row.col(t) = (z.abs() <= kThreshold).select(weights * z, 0.0);
      const double length = std::sqrt(scale * there.by_row.col(t).dot(z.matrix()));
      const bool follows = outcomes().parameter == 0 && scale > floors_[t] && length > 0;
      there.by_row.col(t) *= follows ? kTiedShare / length : 0.0;
    }
    there.left = 2 * there.parameters.sum() * weights.sum();  // Outliers swell the value.
    return there;
  }

  Vec medians_;
  Vec floors_;
};

}  // namespace

Loss huber_loss() {
  Loss loss{bind_as<HuberLoss>};
  loss.estimates_parameter = loss.ties_rows = loss.has_scale = true;
  loss.log_power = 2;
  return loss;
}

}  // namespace bestlin
