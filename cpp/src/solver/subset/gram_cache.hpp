#pragma once

#include <map>

#include "solver/lockstep.hpp"

namespace bestlin {

// The Gram matrix's whole columns for the members of some supports. A support changes by a few columns a
// round, so most are at hand already.
class GramCache {
 public:
  explicit GramCache(bool is_rough) : is_rough_(is_rough) {}

  // Forgets what is no longer used, and adds a probe for each of `columns` that is missing.
  void ask(const Objective& objective, Indices columns, std::vector<Probe>& probes);
  // Takes the answer to the given one of those probes.
  void receive(Index probe, const Answer& answer) { held_.emplace(asked_[probe], answer); }

  std::vector<const double*> columns(const Indices& support) const;
  std::vector<Answer> answers(const Indices& support) const;

 private:
  bool is_rough_;
  Indices asked_;
  std::map<Index, Answer> held_;
};

// The entries of Gram columns in the given rows.
Mat cross_block(const std::vector<const double*>& gram_columns, const Indices& rows);

}  // namespace bestlin
