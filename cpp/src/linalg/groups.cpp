#include "linalg/groups.hpp"

#include <unordered_map>

namespace bestlin {

Groups::Groups(const Indices& labels, Index group_count) {
  for (const Index label : labels) group_count = std::max(group_count, label + 1);
  starts.resize(group_count + 1);
  for (const Index label : labels) starts[label + 1] += label >= 0 ? 1 : 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  members.resize(starts.back());
  Indices next = starts;
  for (Index i = 0; i < bestlin::count(labels); ++i) {
    if (labels[i] >= 0) members[next[labels[i]]++] = i;
  }
  for (Index g = 0; g < group_count; ++g) block_starts.push_back(block_starts.back() + size(g) * size(g));
}

Indices Groups::of(const Indices& groups) const {
  Indices all;
  for (const Index g : groups)
    all.insert(all.end(), members.begin() + starts[g], members.begin() + starts[g + 1]);
  return all;
}

void Groups::append(const Indices& group) {
  members.insert(members.end(), group.begin(), group.end());
  starts.push_back(bestlin::count(members));
  block_starts.push_back(block_starts.back() + bestlin::count(group) * bestlin::count(group));
}

Indices number_groups(const Indices& labels) {
  std::unordered_map<Index, Index> numbers;
  Indices groups;
  groups.reserve(labels.size());
  for (const Index label : labels) groups.push_back(numbers.try_emplace(label, numbers.size()).first->second);
  return groups;
}

Vec group_norms(const ConstMatRef& values, const Indices& groups) {
  if (groups.empty()) return {};
  Vec squares = Vec::Zero(*std::max_element(groups.begin(), groups.end()) + 1);
  const double unit = std::max(values.cwiseAbs().maxCoeff(), 1e-300);  // Keeps the squares in range.
  for (Index t = 0; t < values.cols(); ++t) {
    for (Index j = 0; j < values.rows(); ++j) squares[groups[j]] += std::pow(values(j, t) / unit, 2);
  }
  return unit * squares.cwiseSqrt();
}

Vec group_weights(const Indices& groups, const std::vector<double>& weights) {
  Vec each = Vec::Ones(groups.empty() ? 0 : *std::max_element(groups.begin(), groups.end()) + 1);
  for (Index j = 0; j < count(weights); ++j) each[groups[j]] = weights[j];
  return each;
}

}  // namespace bestlin
