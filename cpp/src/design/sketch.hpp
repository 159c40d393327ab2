#pragma once

#include <memory>

#include "kernels/kernels.hpp"
#include "linalg/types.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

class Design;

// A dense X at one byte an entry: x ≈ base + step × byte, with each column's error measured. Products with it
// read an eighth of the memory and run in integers. An X of bytes is its own sketch, with no error.
class Sketch {
 public:
  // `design` reads the view. The bytes of any other type have yet to be written.
  Sketch(const MatrixView& view, const Design& design);

  bool is_blank() const { return errors_.size() == 0; }
  bool is_by_rows() const { return view_.order == Order::row_major; }
  // Writes one tile, and adds to its columns' entries of `squared_errors`. See Encoding for `moments`.
  void write(Range rows, Range columns, VecRef squared_errors, const kernels::Product& moments);
  void finish(const ConstVecRef& squared_errors);

  // The length of each column's errors.
  const Vec& errors() const { return errors_; }

  // Rounds each column of `right` to a whole number of steps, in place, and returns the steps.
  // Then out += bytes[rows]ᵀ right.
  Vec correlate(Range rows, MatRef right, MatRef out) const;
  // Turns one vector's product with the bytes into that with X − shift, given the vector's sum.
  void decode(const Vec& shift, double sum, VecRef product) const;

 private:
  MatrixView view_;
  std::unique_ptr<std::uint8_t[]> copy_;
  const std::uint8_t* bytes_;
  Index stride_;
  Vec base_;
  Vec step_;
  Vec inverse_step_;
  Vec errors_;
};

}  // namespace bestlin
