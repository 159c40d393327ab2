#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// Some of the rows. One that is listed twice counts twice.
struct Subset {
  Indices rows;
  bool is_rest = false;  // Whether it is all the rows but these, which keeps the list of a large one short.

  // How often it holds each of so many rows.
  Vec counts(Index all_rows) const {
    Vec times = Vec::Constant(all_rows, is_rest ? 1.0 : 0.0);
    for (const Index row : rows) times[row] = is_rest ? 0.0 : times[row] + 1;
    return times;
  }
};

}  // namespace bestlin
