// The figures of the kept terms, after Belloni, Chernozhukov and Hansen (2014), and for classes and counts
// Belloni, Chernozhukov and Wei (2016).
//
// A column that matters little to y but much to a kept term is not chosen for y, and leaving it out biases
// that term. So the refit also has the columns that predict each kept term.
#pragma once

#include "api/study.hpp"

namespace bestlin {

// Sets `kept`, and the figures of its terms.
void add_kept_tests(const Study& study, Inference& found);

}  // namespace bestlin
