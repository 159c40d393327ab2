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
class ActivatedLoss final : public RowLoss {
 public:
  using RowLoss::RowLoss;

  Vec first_constants() const override {
    return outcomes().less_offsets(
        outcomes().means().unaryExpr([](double mean) { return Function::inverse(mean); }));
  }

 private:
  Expansion expand(const Mat& u) const override {
    Mat errors(u.rows(), u.cols());
    Mat slopes(u.rows(), u.cols());
    for (Index i = 0; i < u.size(); ++i) {
      const Activated prediction = Function::at(u(i));
      errors(i) = outcomes().y(i) - prediction.value;
      slopes(i) = prediction.slope;
    }
    const auto weights = outcomes().weights.asDiagonal();
    Expansion there;
    there.values = (weights * errors).cwiseProduct(errors).colwise().sum();
    there.neg_gradient = weights * errors.cwiseProduct(slopes);
    there.curvature = weights * slopes.cwiseAbs2();
    return there;
  }
};

template <class Function>
Loss activated_loss() {
  return {bind_as<ActivatedLoss<Function>>,
          [](MatRef u) { u = u.unaryExpr([](double v) { return Function::at(v).value; }); },
          Loss::Minimum::local, Function::kSteepest * Function::kSteepest};
}

}  // namespace bestlin
