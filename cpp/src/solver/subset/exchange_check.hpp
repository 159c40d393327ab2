// Every exchange between a support and all the other columns of X, from the support's Gram columns.
#pragma once

#include "solver/answer.hpp"
#include "solver/subset/column_model.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

struct ExchangeCheck {
  // For each column that comes close to improving, the gain of its best move, were every removal as cheap as
  // the cheapest. The others have 0, since a screen may have ruled them out unseen.
  Vec scores;
  double closeness = 0;
  bool improves = false;
};

// `gram_columns` point to the standardised Gram columns of the refit's support, in its order.
ExchangeCheck check_exchanges(const WorkingSet& set, const Refit& refit, double ridge, SubsetGoal goal,
                              const std::vector<const double*>& gram_columns);

// The same answer for a full support, from estimates of its gradient and Gram columns. The columns that those
// cannot rule out are read exactly. Empty if they are too many for that to pay.
std::optional<ExchangeCheck> check_exchanges(const WorkingSet& set, const Refit& refit, double ridge,
                                             SubsetGoal goal, const Answer& gradient,
                                             const std::vector<Answer>& gram_columns);

// The refit's correlations with its residual, for some columns.
Vec gradient_from(const WorkingSet& set, const Refit& refit, const std::vector<const double*>& gram_columns,
                  Range block);

// The same check among the columns of a quadratic: whether rounding leaves room for an improving move.
bool may_improve(const Quadratic& quadratic, const Refit& refit, double ridge, SubsetGoal goal);

// features × support: the fall in value from each exchange; −infinity where there is none to make.
Mat exchange_table(const WorkingSet& set, const Refit& refit, double ridge,
                   const std::vector<const double*>& gram_columns);

}  // namespace bestlin
