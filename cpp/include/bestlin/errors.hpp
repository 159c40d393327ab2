#pragma once

#include <stdexcept>

#include "bestlin/export.hpp"

namespace bestlin {

/// Thrown when a constraint holds values for another number of features than there are, so that callers who
/// made the features can explain them.
class BESTLIN_API FeatureCountError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
  ~FeatureCountError() override;
};

}  // namespace bestlin
