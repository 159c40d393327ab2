#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// Some of the rows. One that is listed twice counts twice.
struct Subset {
  Indices rows;
  bool is_rest = false;  // Whether it is all the rows but these, which keeps the list of a large one short.
};

}  // namespace bestlin
