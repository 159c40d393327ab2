#pragma once

#include <memory>

#include "kernels/kernels.hpp"
#include "linalg/types.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

// X at no more than one byte an entry: x ≈ base + step × byte, with each column's error known. Products with
// it read little memory and run in integers.
class Sketch {
 public:
  virtual ~Sketch() = default;

  virtual bool is_by_rows() const { return false; }

  // A blank one is completed by the first pass over X, which calls write() on each tile and then finish().
  bool is_blank() const { return errors_.size() == 0; }
  // Adds to the entries of `squared_errors` for the tile's columns. See Encoding for `moments`.
  virtual void write(Range rows, Range columns, VecRef squared_errors, const kernels::Product& moments);
  virtual void finish(const ConstVecRef& squared_errors) = 0;

  // The length of each column's errors.
  const Vec& errors() const { return errors_; }

  // The number of rows worth taking together in correlate().
  virtual Index block_rows(Index right_columns) const = 0;
  // Rounds each column of `right` to a whole number of steps, in place, and returns the steps.
  // Then out += bytes[rows]ᵀ right.
  virtual Vec correlate(Range rows, MatRef right, MatRef out) const = 0;
  // Turns one vector's product with the bytes into that with X − shift, given the vector's sum.
  void decode(const Vec& shift, double sum, VecRef product) const;

  const Vec& base() const { return base_; }
  const Vec& step() const { return step_; }

 protected:
  Vec base_;
  Vec step_;
  Vec errors_;
};

// Whether an X of this shape repays a sketch. The environment variable BESTLIN_SCREEN can force the answer.
bool sketch_pays(Index rows, Index columns);

// Vectors of 16-bit numbers, laid out for a ByteProduct.
class Words {
 public:
  // Zeros.
  Words(Index rows, Vec steps);
  // Rounds each column to a whole number of steps, in place too.
  explicit Words(MatRef values);

  std::int16_t* column(Index c) const { return first_ + c * stride_; }
  Index stride() const { return stride_; }
  const Vec& steps() const { return steps_; }

 private:
  Vec steps_;
  Index stride_;
  std::unique_ptr<std::int16_t[]> memory_;
  std::int16_t* first_;
};

}  // namespace bestlin
