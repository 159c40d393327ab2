#pragma once

#include "solver/subset/refit.hpp"

namespace bestlin {

// The sizes through which a lone model is built. A large one reshapes the residual as it grows, so the
// columns that look best at the start are poor by the end: it grows in stages, with a fresh gradient for
// each.
class Growth {
 public:
  Growth() = default;
  Growth(Index final_size, Index warm_size);

  bool is_growing() const { return size_ < final_size_; }
  Index size() const { return size_; }
  void advance(const Quadratic& quadratic);
  void skip_to_end() { size_ = final_size_; }

  // Where even the weakest member removes a large share of the residual and yet has near misses, each column
  // suits only the ones chosen with it, and exchanges stall far above what forward selection reaches. Such a
  // model is built once more, in short stages.
  bool wants_second_try(const Quadratic& quadratic, const Refit& refit) const;
  void begin_second_try();

 private:
  Index size_ = 0;
  Index final_size_ = 0;
  bool is_second_try_ = false;
};

}  // namespace bestlin
