#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "bestlin/data.hpp"

namespace bestlin {

// SplitMix64. The standard distributions differ between libraries, and results should not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  Index below(Index bound) {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return static_cast<Index>((z ^ (z >> 31U)) % static_cast<std::uint64_t>(bound));
  }

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(below(Index{1} << 52)) + 0.5) * 0x1p-52; }

  void shuffle(std::vector<Index>& values) {
    for (auto i = static_cast<Index>(values.size()); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace bestlin
