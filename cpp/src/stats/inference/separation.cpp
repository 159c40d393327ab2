#include "stats/inference/separation.hpp"

#include "linalg/newton.hpp"
#include "linalg/products.hpp"
#include "linalg/svd.hpp"

namespace bestlin {
namespace {

// Newton's steps within the directions that still have curvature. They end on their length, since along a
// tail the gains say nothing.
class RecessionModel final : public NewtonModel {
 public:
  RecessionModel(const std::function<SecondOrder(const Vec&)>& at, Index size, double negligible)
      : at_(at), negligible_(negligible), move_(Vec::Zero(size)), here_(at(move_)) {}

  const std::optional<Mat>& flat_directions() const { return flat_; }  // Once the steps have ended.

  double value() const override { return here_.value; }

  std::optional<Step> propose(double /*last_gain*/) override {
    constexpr double kFlatShare = 1e-12;
    const Svd svd = thin_svd(here_.information);
    const Index rank = (svd.values.array() > kFlatShare * svd.values[0]).count();
    const auto curved = svd.right.leftCols(rank);
    direction_ =
        times(curved, transposed_times(curved, here_.neg_gradient).cwiseQuotient(svd.values.head(rank)));
    if (direction_.norm() <= negligible_) {
      flat_ = svd.right.rightCols(move_.size() - rank);
      return std::nullopt;
    }
    Step step{kInfinity};
    step.slack = 1e-11 * std::abs(value()) + 1e-300;  // Far along a tail, the value moves only by rounding.
    return step;
  }

  double try_step(double length) override {
    trial_ = move_ + length * direction_;
    there_ = at_(trial_);
    return there_.value;
  }

  void accept() override {
    move_ = std::move(trial_);
    here_ = std::move(there_);
  }

 private:
  const std::function<SecondOrder(const Vec&)>& at_;
  double negligible_;
  Vec move_;
  SecondOrder here_;
  Vec direction_;
  Vec trial_;
  SecondOrder there_;
  std::optional<Mat> flat_;
};

}  // namespace

// A small curvature may be that of a rare outcome. But Newton's steps end at once where there is a minimum,
// and along a tail each takes another factor of e off the curvature, until only rounding is left of it.
std::optional<Mat> recession_directions(const std::function<SecondOrder(const Vec&)>& at, Index size,
                                        double negligible) {
  constexpr Index kMostSteps = 80;  // About 28 take a curvature down to rounding.
  RecessionModel model(at, size, negligible);
  minimise_by_newton(model, {{}, kMostSteps});
  return model.flat_directions();
}

}  // namespace bestlin
