#pragma once

#include "bestlin/selection.hpp"
#include "constraints/traits.hpp"

namespace bestlin {

// The candidates of one call, with their traits. An entry point makes this once, and passes it down.
class Candidates {
 public:
  Candidates(std::initializer_list<Candidate> list) : Candidates(std::vector<Candidate>(list)) {}
  Candidates(std::vector<Candidate> list) : list_(std::move(list)) {
    traits_.reserve(list_.size());
    for (const Candidate& candidate : list_) traits_.push_back(traits_of(candidate.constraint));
  }
  Candidates(const Traits& traits, double ridge) { add(traits, ridge); }
  Candidates() = default;

  void add(Traits traits, double ridge) {
    list_.push_back({*traits.set, ridge});
    traits_.push_back(std::move(traits));
  }

  Index size() const { return count(list_); }
  const Candidate& operator[](Index c) const { return list_[c]; }
  const Traits& traits(Index c) const { return traits_[c]; }

 private:
  std::vector<Candidate> list_;
  std::vector<Traits> traits_;
};

}  // namespace bestlin
