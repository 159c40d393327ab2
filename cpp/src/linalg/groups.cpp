#include "linalg/groups.hpp"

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

}  // namespace bestlin
