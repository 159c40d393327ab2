// Poisson, Tweedie and Gamma regression. Their deviances are made of eᵗ − 1 − t, where t is the log of a
// ratio of the mean and y, so large values of y do not cancel.
#include "loss/log_link.hpp"

#include <cmath>

#include "linalg/elementary.hpp"
#include "loss/registry.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr double kTiniest = 1e-300;

double above_tangent(double t, double exponential) {
  if (std::abs(t) < 1e-3) return t * t * (1.0 / 2 + t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120))));
  return exponential - 1 - std::min(t, kernels::kLargestExponent);
}

// The log of the weighted mean of each column's exponentials.
Vec log_means(const Mat& logs, const Vec& weights) {
  const Eigen::RowVectorXd largest = logs.colwise().maxCoeff();
  const Vec means = exponentials(logs.rowwise() - largest).transpose() * weights / weights.sum();
  return means.array().log() + largest.transpose().array();
}

class LogLinkLoss : public RowLoss {
 public:
  explicit LogLinkLoss(Outcomes given)
      : RowLoss(std::move(given)), log_y_(logarithms(outcomes().y.cwiseMax(kTiniest))) {}

 protected:
  const Mat& log_y() const { return log_y_; }

 private:
  Mat log_y_;
};

class PoissonLoss final : public LogLinkLoss {
 public:
  using LogLinkLoss::LogLinkLoss;

  void check() const override { require_counts(outcomes(), "Poisson", "count"); }
  Vec first_constants() const override { return log_rates(outcomes()); }
  double ridge_unit(const Expansion& /*constant_fit*/) const override { return outcomes().means().mean(); }

 private:
  Expansion expand(const Mat& u) const override {
    const Vec& weights = outcomes().weights;
    Expansion there;
    there.curvature = weights.asDiagonal() * exponentials(u);
    there.neg_gradient = weights.asDiagonal() * outcomes().y - there.curvature;
    there.values.resize(u.cols());
    for (Index c = 0; c < u.cols(); ++c) {
      double sum = 0;
      for (Index i = 0; i < u.rows(); ++i) {
        const double count = weights[i] * outcomes().y(i, c);
        const double t = std::min(u(i, c), kernels::kLargestExponent) - log_y()(i, c);
        sum += std::abs(t) < 1e-3 ? count * above_tangent(t, 0) : -there.neg_gradient(i, c) - count * t;
      }
      there.values[c] = 2 * sum;
    }
    return there;
  }
};

class GammaLoss final : public LogLinkLoss {
 public:
  using LogLinkLoss::LogLinkLoss;

  void check() const override {
    require(outcomes().y.minCoeff() > 0, "y holds the value ", outcomes().y.minCoeff(),
            "; the Gamma loss needs positive values. For amounts that may be 0, use the Tweedie loss.");
  }

  Vec first_constants() const override {
    return log_means(outcomes().offset.size() > 0 ? Mat(log_y() - outcomes().offset) : log_y(),
                     outcomes().weights);
  }

  Vec information(const Expansion& at, bool is_expected) const override {
    return is_expected ? outcomes().weights : Vec(at.curvature.col(0));
  }

 private:
  Expansion expand(const Mat& u) const override {
    const Vec& weights = outcomes().weights;
    const Mat logs = log_y() - u;
    const Mat ratios = exponentials(logs);
    Expansion there;
    there.values =
        2 * logs.binaryExpr(ratios, [](double t, double e) { return above_tangent(t, e); }).transpose() *
        weights;
    there.curvature = weights.asDiagonal() * ratios;
    there.neg_gradient = there.curvature.colwise() - weights;
    return there;
  }
};

// The variance goes as the mean to the power 1 + a, which is 2 − b. Half the deviance of a
// positive y is yᵇ times the sum of (e⁻ᵃᵗ − 1 + at) / a and (eᵇᵗ − 1 − bt) / b.
class TweedieLoss final : public RowLoss {
 public:
  explicit TweedieLoss(Outcomes given)
      : RowLoss(std::move(given)),
        log_y_(logarithms((outcomes().y.array() > 0).select(outcomes().y.array().max(kTiniest), 1.0))),
        sizes_(outcomes().weights.asDiagonal() * exponentials(b_ * log_y_)) {}

  void check() const override { require_counts(outcomes(), "Tweedie", "amount"); }

  Vec first_constants() const override {
    if (outcomes().offset.size() == 0) return outcomes().means().array().log();
    const Mat log_y = (outcomes().y.array() > 0).select(log_y_, -kInfinity);
    return log_means(log_y - a_ * outcomes().offset, outcomes().weights) -
           log_means(b_ * outcomes().offset, outcomes().weights);
  }

  double ridge_unit(const Expansion& /*constant_fit*/) const override {
    return outcomes().means().array().pow(b_).mean();
  }

  Vec information(const Expansion& at, bool is_expected) const override {
    return (is_expected ? at.by_row : at.curvature).col(0);
  }

 private:
  Expansion expand(const Mat& u) const override {
    Expansion there;
    Mat& falling = there.neg_gradient = exponentials(a_ * (log_y_ - u));
    Mat& rising = there.by_row = exponentials(b_ * (u - log_y_));
    there.curvature.resizeLike(u);
    there.values.resize(u.cols());
    for (Index c = 0; c < u.cols(); ++c) {
      double left = 0;
      double right = 0;
      for (Index i = c * u.rows(); i < (c + 1) * u.rows(); ++i) {
        const double t = u(i) - log_y_(i);
        const double size = outcomes().y(i) > 0 ? sizes_(i) : 0.0;
        left += size * above_tangent(-a_ * t, falling(i));
        right += size * above_tangent(b_ * t, rising(i)) + (sizes_(i) - size) * rising(i);
        rising(i) *= sizes_(i);
        there.curvature(i) = a_ * size * falling(i) + b_ * rising(i);
        falling(i) = size * falling(i) - rising(i);
      }
      there.values[c] = 2 * (left / a_ + right / b_);
    }
    return there;
  }

  double a_ = outcomes().shape - 1;
  double b_ = 2 - outcomes().shape;
  Mat log_y_;  // 0 where y is.
  Mat sizes_;  // The weight times yᵇ, or the weight alone there.
};

}  // namespace

void exponentiate(MatRef u) {
  u = u.unaryExpr([](double v) { return std::exp(v); });
}

void require_counts(const Outcomes& outcomes, const char* loss, const char* kind) {
  require(outcomes.y.minCoeff() >= 0, "y holds the negative value ", outcomes.y.minCoeff(), "; the ", loss,
          " loss needs ", kind, "s or rates of 0 or more.");
  require(outcomes.means().minCoeff() > 0, "y is 0 in every row, or in every row of a training fold; the ",
          loss, " loss needs a positive ", kind, ".");
}

Vec log_rates(const Outcomes& outcomes) {
  const Vec logs = outcomes.means().array().log();
  return outcomes.offset.size() > 0 ? Vec(logs - log_means(outcomes.offset, outcomes.weights)) : logs;
}

Loss poisson_loss() { return {bind_as<PoissonLoss>, exponentiate, Loss::Minimum::usually}; }

Loss tweedie_loss() {
  Loss loss{bind_as<TweedieLoss>, exponentiate, Loss::Minimum::usually};
  loss.has_dispersion = loss.needs_pearson = true;
  loss.log_power = 1;
  return loss;
}

Loss gamma_loss() {
  Loss loss{bind_as<GammaLoss>, exponentiate};
  loss.has_dispersion = true;
  loss.log_power = 1;
  return loss;
}

}  // namespace bestlin
