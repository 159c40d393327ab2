#pragma once

#include "stats/averaging.hpp"

namespace bestlin {

// An average of models, with its loss on all the rows. The caller holds the Session.
Result averaged_result(const Dataset& data, const ModelSum& average, const Options& options);

}  // namespace bestlin
