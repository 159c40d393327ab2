// Squared error after an activation φ. The curvature is Gauss and Newton's, φ′², which is never negative.
#pragma once

#include <cmath>

#include "loss/loss.hpp"

namespace bestlin {

struct Activated {
  double value;
  double slope;
};

// At the kink the slope is the one on the right, so that a start at zero can move.
template <int kLeakPercent>
struct Rectifier {
  static constexpr double kLeak = kLeakPercent / 100.0;
  static constexpr double kSteepest = 1;
  static Activated at(double u) {
    const double slope = u >= 0 ? 1.0 : kLeak;
    return {std::max(u, kLeak * u + 0.0), slope};
  }
  static double inverse(double y) { return y >= 0 ? y : kLeak > 0 ? y / kLeak : 0.0; }
};

// How near an inverse goes to a level that φ never reaches.
constexpr double kNearestToLimit = 1e-6;

struct Softplus {
  static constexpr double kSteepest = 1;
  static Activated at(double u) {
    const double small = std::exp(-std::abs(u));
    return {std::max(u, 0.0) + std::log1p(small), (u >= 0 ? 1.0 : small) / (1 + small)};
  }
  static double inverse(double y) {
    y = std::max(y, kNearestToLimit);
    return y + std::log(-std::expm1(-y));
  }
};

struct Sigmoid {
  static constexpr double kSteepest = 0.25;
  static Activated at(double u) {
    const double value = 1 / (1 + std::exp(-u));
    return {value, value * (1 - value)};
  }
  static double inverse(double y) {
    y = std::clamp(y, kNearestToLimit, 1 - kNearestToLimit);
    return std::log(y / (1 - y));
  }
};

struct Tanh {
  static constexpr double kSteepest = 1;
  static Activated at(double u) {
    const double value = std::tanh(u);
    return {value, 1 - value * value};
  }
  static double inverse(double y) {
    return std::atanh(std::clamp(y, kNearestToLimit - 1, 1 - kNearestToLimit));
  }
};

template <class Function>
class ActivatedLoss final : public Loss {
 public:
  double value(const Outcomes& outcomes, const ConstVecRef& u) const override {
    Vec errors(u.size());
    for (Index i = 0; i < u.size(); ++i) errors[i] = outcomes.y[i] - Function::at(u[i]).value;
    return outcomes.weights == nullptr ? errors.squaredNorm()
                                       : errors.cwiseProduct(weights_of(outcomes)).dot(errors);
  }

  Expansion expand(const Outcomes& outcomes, const ConstVecRef& u) const override {
    Vec errors(u.size());
    Vec slopes(u.size());
    for (Index i = 0; i < u.size(); ++i) {
      const Activated prediction = Function::at(u[i]);
      errors[i] = outcomes.y[i] - prediction.value;
      slopes[i] = prediction.slope;
    }
    if (outcomes.weights == nullptr)
      return {errors.squaredNorm(), errors.cwiseProduct(slopes), slopes.cwiseAbs2()};
    const auto weighted = errors.cwiseProduct(weights_of(outcomes));
    return {weighted.dot(errors), weighted.cwiseProduct(slopes),
            slopes.cwiseAbs2().cwiseProduct(weights_of(outcomes))};
  }

  double best_constant(const Outcomes& outcomes) const override {
    return Function::inverse(outcomes.weights == nullptr
                                 ? outcomes.y.mean()
                                 : outcomes.y.dot(weights_of(outcomes)) / weights_of(outcomes).sum());
  }

  double curvature_scale() const override { return Function::kSteepest * Function::kSteepest; }

  void predict(VecRef u) const override {
    for (double& entry : u) entry = Function::at(entry).value;
  }

 private:
  static Eigen::Map<const Vec> weights_of(const Outcomes& outcomes) {
    return {outcomes.weights, outcomes.y.size()};
  }
};

}  // namespace bestlin
