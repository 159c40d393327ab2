// Logistic regression, for two classes and for more.
#include <cmath>

#include "linalg/elementary.hpp"
#include "linalg/products.hpp"
#include "loss/registry.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr const char* kMissingClass =
    " among the rows of positive weight, or among those of a training fold or a resample; every class needs "
    "a row there. Use a stratified splitter or fewer folds, or merge the rare classes.";

void require_indicators(const Mat& y) {
  require((y.array() * (1 - y.array())).abs().sum() == 0,
          "Classes must be coded 0 and 1, and y holds other values.");
}

class LogisticLoss final : public RowLoss {
 public:
  using RowLoss::RowLoss;

  void check() const override {
    const Mat& y = outcomes().y;
    require_indicators(y);
    require((y.colwise().minCoeff().array() < y.colwise().maxCoeff().array()).all(), "y has only one class",
            kMissingClass);
  }

  Vec first_constants() const override { return outcomes().less_offsets(odds().log()); }

  double ridge_unit(const Expansion& /*constant_fit*/) const override {
    return (odds() / (1 + odds()).square()).mean();
  }

 private:
  Eigen::ArrayXd odds() const {
    const Eigen::ArrayXd others = (1 - outcomes().y.array()).matrix().transpose() * outcomes().weights;
    return (outcomes().y.transpose() * outcomes().weights).array() / others;
  }

  Expansion expand(const Mat& u) const override {
    Expansion there;
    there.values.resize(u.cols());
    there.neg_gradient.resizeLike(u);
    there.curvature.resizeLike(u);
    for (Index t = 0; t < u.cols(); ++t) {
      there.values[t] = 2 * kernels::active().logistic(
                                {u.col(t).data(), outcomes().y.col(t).data(), outcomes().weights.data(),
                                 there.neg_gradient.col(t).data(), there.curvature.col(t).data(), u.rows()});
    }
    return there;
  }
};

// y has a column for each class.
class MultinomialLoss final : public RowLoss {
 public:
  using RowLoss::RowLoss;

  void check() const override {
    const Mat& y = outcomes().y;
    require_indicators(y);
    require(y.cols() > 1 && (y.rowwise().sum().array() == 1).all(),
            "The multinomial loss needs a target for each class, with a single 1 in each row.");
    for (Index c = 0; c < y.cols(); ++c) require(y.col(c).any(), "Class ", c, " is missing", kMissingClass);
  }

  Vec first_constants() const override {
    const Eigen::ArrayXd logs = outcomes().means().array().log();
    return outcomes().less_offsets(logs - logs.mean());
  }

  double ridge_unit(const Expansion& /*constant_fit*/) const override {
    const Eigen::ArrayXd shares = outcomes().means();
    return (shares * (1 - shares)).mean();
  }

  // The variance of a direction's entries under the row's probabilities, measured from its own class's entry.
  Mat curvatures_along(const Expansion& at, const Mat& directions) const override {
    const Eigen::ArrayXXd own = times(outcomes().y, directions);
    const Eigen::ArrayXXd others = times(at.by_row, directions);
    const Eigen::ArrayXXd mean = others - own.colwise() * at.by_row.rowwise().sum().array();
    const Mat variances =
        times(at.by_row, directions.cwiseAbs2()).array() - own * (others + mean) - mean.square();
    return outcomes().weights.asDiagonal() * variances.cwiseMax(0.0);
  }

 private:
  Expansion expand(const Mat& u) const override {
    const auto weights = outcomes().weights.asDiagonal();
    Vec largest = u.col(0);
    for (Index c = 1; c < u.cols(); ++c) largest = largest.cwiseMax(u.col(c));
    const Mat below = u.colwise() - largest;
    Expansion there;
    const Mat& y = outcomes().y;
    // The probabilities of the wrong classes. One less that of the right class would be only rounding.
    Mat& others = there.by_row = exponentials(below);
    const Vec totals = others.rowwise().sum();
    const Vec top = totals.cwiseInverse();
    others.array() *= (1 - y.array()).colwise() * top.array();
    const Eigen::ArrayXd wrong = others.rowwise().sum();
    const Eigen::ArrayXd losses = logarithms(totals).col(0) - below.cwiseProduct(y).rowwise().sum();
    there.values.setZero(u.cols());
    there.values[0] =
        2 * outcomes().weights.dot(
                (wrong < 1e-5).select(wrong * (1 + wrong * (0.5 + wrong / 3)), losses).matrix());
    there.neg_gradient = weights * (wrong.matrix().asDiagonal() * y - others);
    // Each of these bounds the largest eigenvalue of the row's second derivative.
    there.curvature =
        (weights * top.cwiseMin(2 * top.cwiseProduct(Vec::Ones(top.size()) - top))).replicate(1, u.cols());
    return there;
  }
};

}  // namespace

Loss logistic_loss() {
  return {bind_as<LogisticLoss>,
          [](MatRef u) { u = u.unaryExpr([](double v) { return 1 / (1 + std::exp(-v)); }); },
          Loss::Minimum::unless_separated, 0.25};
}

Loss multinomial_loss() {
  const auto softmax = [](MatRef u) {
    u = exponentials(u.colwise() - Vec(u.rowwise().maxCoeff()));
    u.array().colwise() /= Vec(u.rowwise().sum()).array();
  };
  Loss loss{bind_as<MultinomialLoss>, softmax, Loss::Minimum::unless_separated, 0.5};
  loss.ties_targets = true;
  return loss;
}

}  // namespace bestlin
