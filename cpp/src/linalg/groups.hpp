#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// Numbers sorted into groups. Each group also has a place for a square matrix in one packed vector.
struct Groups {
  Groups() = default;
  // `labels` gives each of 0, 1, … its group, numbered from 0. A negative label leaves the number out.
  explicit Groups(const Indices& labels, Index group_count = 0);

  Index count() const { return bestlin::count(starts) - 1; }
  Index size(Index group) const { return starts[group + 1] - starts[group]; }
  Indices of(Index group) const {
    return {members.begin() + starts[group], members.begin() + starts[group + 1]};
  }
  Indices of(const Indices& groups) const;
  void append(const Indices& group);

  Index packed_size() const { return block_starts.back(); }
  template <class Packed>
  auto block(Packed& packed, Index group) const {
    using Square = std::conditional_t<std::is_const_v<Packed>, const Mat, Mat>;
    return Eigen::Map<Square>(packed.data() + block_starts[group], size(group), size(group));
  }

  Indices members;  // One group after another.
  Indices starts{0};
  Indices block_starts{0};
};

// Labels renumbered from 0, in order of first appearance.
Indices number_groups(const Indices& labels);
// `groups` gives each row its group, numbered from 0.
Vec group_norms(const ConstMatRef& values, const Indices& groups);
// Each group's weight, from a list that is empty or has one for each member.
Vec group_weights(const Indices& groups, const std::vector<double>& weights);

}  // namespace bestlin
