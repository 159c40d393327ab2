// Tries the units outside a working set against a support, given its whole Gram columns.
#pragma once

#include "solver/conditioned/rules.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

class Outsiders {
 public:
  Outsiders(const SupportRules& rules, const WorkingSet& set);

  struct Findings {
    Indices helpful;  // Columns of some units that a refit has shown to help.
    Vec hopes;        // For each unit, the most that its best move could gain.
    bool is_sure = true;
  };
  Findings check(const Indices& support, const std::vector<const double*>& gram_columns, Index k,
                 double ridge) const;

 private:
  Quadratic beside(const Indices& columns, const std::vector<const double*>& gram_columns,
                   const Indices& some) const;

  const SupportRules& rules_;
  const WorkingSet& set_;
  Indices units_;
  Groups groups_;  // Their columns.
  Vec blocks_;     // The Gram matrix of each.
};

}  // namespace bestlin
