// What a draw of folds or subsets needs to know of each row.
#pragma once

#include "bestlin/dataset.hpp"
#include "linalg/types.hpp"

namespace bestlin {

constexpr const char* kDrawsNeedRows =
    "Folds, resamples, robust errors and tests after selection need the rows, and sufficient statistics hold "
    "only their sums; give the rows.";

// Ones if there are none. Sums may stand for more rows than memory could list, and get a single 1.
Vec checked_row_weights(const Dataset& data);

// y, or under the Cox loss the events.
Eigen::Map<const Mat> row_outcomes(const Dataset& data, LossKind loss);

// Whether these rows hold what any fit needs, for each target: both classes, an event, or a count above 0.
bool has_outcomes(const Dataset& data, const Indices& rows, LossKind loss);

// Each row's class, or whether it is an event. They are all 0 under any other loss.
Indices outcome_classes(const Dataset& data, LossKind loss);

}  // namespace bestlin
