// Every exchange between a support and all the other columns of X, from the support's Gram columns.
#pragma once

#include "solver/subset/moves.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

struct ExchangeCheck {
  Vec scores;  // For each column, the gain of its best move, were every removal as cheap as the cheapest.
  double closeness = 0;
  bool improves = false;
};

// `gram_columns` point to the standardised Gram columns of the refit's support, in its order.
ExchangeCheck check_exchanges(const WorkingSet& set, const Refit& refit, double ridge, SubsetGoal goal,
                              const std::vector<const double*>& gram_columns);

// The same check among the columns of a quadratic: whether rounding leaves room for an improving move.
bool may_improve(const Quadratic& quadratic, const Refit& refit, double ridge, SubsetGoal goal);

// features × support: the fall in value from each exchange; −infinity where there is none to make.
Mat exchange_table(const WorkingSet& set, const Refit& refit, double ridge,
                   const std::vector<const double*>& gram_columns);

}  // namespace bestlin
