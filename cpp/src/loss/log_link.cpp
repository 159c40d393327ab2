// Poisson and Gamma regression. Both deviances are made of eᵗ − 1 − t, where t is the log of a ratio of the
// mean and y, so large values of y do not cancel.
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

  void check() const override {
    require(outcomes().y.minCoeff() >= 0, "y holds the negative value ", outcomes().y.minCoeff(),
            "; the Poisson loss needs counts or rates of 0 or more.");
    require(
        outcomes().means().minCoeff() > 0,
        "y is 0 in every row, or in every row of a training fold; the Poisson loss needs a positive count.");
  }

  Vec first_constants() const override {
    const Vec logs = outcomes().means().array().log();
    return outcomes().offset.size() > 0 ? Vec(logs - log_means(outcomes().offset, outcomes().weights)) : logs;
  }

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
            "; the Gamma loss needs positive values. For amounts that may be 0, use the Poisson loss.");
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

void exponentiate(MatRef u) {
  u = u.unaryExpr([](double v) { return std::exp(v); });
}

}  // namespace

Loss poisson_loss() { return {bind_as<PoissonLoss>, exponentiate, Loss::Minimum::usually}; }

Loss gamma_loss() {
  Loss loss{bind_as<GammaLoss>, exponentiate};
  loss.has_dispersion = true;
  loss.log_power = 1;
  return loss;
}

}  // namespace bestlin
