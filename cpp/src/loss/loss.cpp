#include "loss/loss.hpp"

namespace bestlin {

Expansion RowLoss::at(const Mat& u) const {
  Expansion there = outcomes_.offset.size() > 0 ? expand(u + outcomes_.offset) : expand(u);
  there.left = there.scales.size() > 0 ? 2 * there.scales.sum() * outcomes_.weights.sum() : there.value();
  return there;
}

}  // namespace bestlin
