// Which categorical columns of many levels are worth their coefficients.
//
// A search for k columns counts such a column once, and even noise in it explains much of y. It would be in
// the best subset of every size, which leaves a rule no model without it. So each must first win a trial: the
// rule scores the chosen columns with it and without.
#pragma once

#include "api/fewer_columns.hpp"

namespace bestlin {

// The places of the categories that need a trial before these families may have them.
Indices categories_on_trial(const Dataset& data, const ChoiceOptions& options);

// Those of the `waiting` categories that improve on the choice made without them, each beside the earlier
// winners. The choice is stated for the data `without` them.
Indices trial_winners(const Dataset& data, const Indices& waiting, const WithoutCategories& without,
                      const CandidateScore& choice, const ChoiceOptions& options);

}  // namespace bestlin
