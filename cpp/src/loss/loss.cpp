#include "loss/loss.hpp"

namespace bestlin {

Expansion RowLoss::at(const Mat& u) const {
  Expansion there = outcomes_.offset.size() > 0 ? expand(u + outcomes_.offset) : expand(u);
  if (there.left < 0) there.left = there.value();
  return there;
}

std::unique_ptr<RowLoss> Loss::bind(Outcomes outcomes) const {
  if (outcomes.parameter == 0) outcomes.parameter = parameter;
  return make(std::move(outcomes));
}

}  // namespace bestlin
