#include "loss/loss.hpp"

namespace bestlin {

Expansion RowLoss::at(const Mat& u) const {
  Expansion there = outcomes_.offset.size() > 0 ? expand(u + outcomes_.offset) : expand(u);
  if (there.left < 0) there.left = there.value();
  if (there.deviance < 0) there.deviance = there.value();
  return there;
}

std::unique_ptr<RowLoss> Loss::bind(Outcomes outcomes) const {
  outcomes.shape = shape;
  return make(std::move(outcomes));
}

}  // namespace bestlin
