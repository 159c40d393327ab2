#include "constraints/stacked.hpp"

#include "constraints/views.hpp"

namespace bestlin {
namespace {

template <class List>
auto repeated(const List& list, Index size, Index times) {
  std::vector<std::decay_t<decltype(list[0])>> all;
  for (Index i = 0; i < size * times; ++i) all.push_back(list[i % size]);
  return all;
}

ColumnMatrix block_diagonal(const ColumnMatrix& block, Index times) {
  if (block.rows == 0) return {};
  Mat all = Mat::Zero(block.rows * times, block.columns * times);
  for (Index t = 0; t < times; ++t)
    all.block(t * block.rows, t * block.columns, block.rows, block.columns) = as_matrix(block);
  return as_column_matrix(all);
}

}  // namespace

std::shared_ptr<const Constraint> stacked(const Constraint& set, Index features, Index targets) {
  const Traits traits = traits_of(set);
  if (!traits.faces && traits.linear == nullptr) return nullptr;
  if (targets == 1) return borrowed(set);
  const auto each = [&](const auto& list) { return repeated(list, count(list), targets); };
  const auto bounds = [&](const PerColumn& bound) { return repeated(bound, features, targets); };
  if (traits.faces && traits.size_kind == Size::none)
    return std::make_shared<Box>(bounds(traits.faces->lower), bounds(traits.faces->upper));
  LinearConstraints one;
  if (traits.size_kind == Size::total) {
    one.A_eq = as_column_matrix(Mat::Ones(1, features));
    one.b_eq.push_back(traits.size);
    one.lower.push_back(0);
  } else if (traits.linear != nullptr) {
    one = *traits.linear;
  } else {
    return nullptr;
  }
  const Faces box = bounds_of(one.lower, one.upper);
  return std::make_shared<Polytope>(LinearConstraints{block_diagonal(one.A_ub, targets), each(one.b_ub),
                                                      block_diagonal(one.A_eq, targets), each(one.b_eq),
                                                      bounds(box.lower), bounds(box.upper)});
}

}  // namespace bestlin
