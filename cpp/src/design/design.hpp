// How X is stored. Order, type, sparsity and implicit monomials stop here.
#pragma once

#include <memory>

#include "design/sketch.hpp"
#include "design/terms.hpp"
#include "linalg/groups.hpp"
#include "linalg/sparse_columns.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {

constexpr const char* kNotFinite = "contains NaN or infinity; drop or fill those values.";

// Every operation sees X less one shift for each column, so that large means do not cancel.
class Design {
 public:
  Design(Index rows, Index columns) : Design(rows, columns, Vec::Zero(columns)) {}
  Design(Index rows, Index columns, Vec shift) : rows_(rows), columns_(columns), shift_(std::move(shift)) {}
  virtual ~Design() = default;

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  virtual double stored() const { return size_product(rows_, columns_); }

  const Vec& shift() const { return shift_; }
  // A shift that this storage can apply in place: the median of three of the rows. This one must have none.
  virtual Vec propose_shift(const Indices& three_rows) const;
  // The same entries under another shift.
  std::unique_ptr<Design> shifted(Vec shift) const;

  // For each column, the relative rounding error that its type has left in it; empty if none is coarser than
  // a double's.
  virtual Vec precision() const { return {}; }

  // out = X[rows, columns]. Single-threaded. Here and below, a list of rows repeats none.
  virtual void gather(const Indices& rows, const Indices& columns, MatRef out) const = 0;

  // out += X[rows]ᵀ right, but the last `squared` columns of `right` meet the squares of the entries.
  virtual void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const = 0;

  // Null unless this storage has one, and sketch_pays().
  virtual std::unique_ptr<Sketch> sketch() const { return nullptr; }
  // correlate(), which also calls `visit` on each tile of X while that is in cache. Only for a blank sketch.
  // Where `moments` has a `right`, the visitor is to form that product itself.
  using Visitor = std::function<void(Range rows, Range columns, const kernels::Product& moments)>;
  virtual void correlate_visiting(Range rows, const ConstMatRef& right, Index squared, MatRef out,
                                  const Visitor& visit) const;

  // X[:, columns]ᵀ right, for rising `columns`.
  virtual Vec correlate_some(const Indices& columns, const Vec& right) const;

  // Xᵀ right, in one pass.
  Mat transposed_times(const ConstMatRef& right) const;

  // out += X[rows, columns] * values, for rising `columns`.
  virtual void multiply(Range rows, const Indices& columns, const ConstMatRef& values, MatRef out) const;

  // X[rows, columns]ᵀ diag(weights) X[rows, the last `fresh` of columns], with a weight for each of `rows`.
  virtual Mat gram(const Indices& rows, const Vec& weights, const Indices& columns, Index fresh) const;

  // The same product within each group of columns, packed.
  virtual Vec group_grams(const Indices& rows, const Vec& weights, const Groups& groups) const;

  // The number of rows worth taking together in a pass with `right_columns` vectors.
  virtual Index block_rows(Index right_columns) const;

  // Whether each entry of a column lies on a cache line of its own.
  virtual bool scatters_columns() const { return false; }
  // A copy of X[rows], if it is_compressed().
  virtual bool is_compressed() const { return false; }
  virtual SparseColumns by_columns(const Indices& /*rows*/) const { return {}; }

  // A copy of some rows, with no shift.
  virtual std::unique_ptr<Design> take(const Indices& rows) const = 0;

 protected:
  // Another view of the entries, or a copy of them if that is what the shift needs.
  virtual std::unique_ptr<Design> able_to_apply(const Vec& shift) const = 0;
  Vec precision_of(Scalar scalar) const;

 private:
  Index rows_;
  Index columns_;
  Vec shift_;
};

// Checks the view, and expands it to monomials if degree > 1.
std::unique_ptr<Design> make_design(const MatrixView& X, Monomials monomials);

// The same entries, with these columns quick to gather again. The copies take at most `room` numbers.
std::shared_ptr<const Design> holding(std::shared_ptr<const Design> design, const Indices& columns,
                                      Index room);

// out += X values, for the monomials of X. Bad values are refused wherever they are, not only in the columns
// that `values` reads: they mean bad data.
void add_checked_product(const MatrixView& X, Monomials monomials, const ConstMatRef& values, MatRef out);

// Calls `use` with a null pointer to the type of the entries.
template <class Use>
auto with_scalar(Scalar scalar, const Use& use) {
  switch (scalar) {
    case Scalar::float32:
      return use(static_cast<const float*>(nullptr));
    case Scalar::int8:
      return use(static_cast<const std::int8_t*>(nullptr));
    case Scalar::uint8:
      return use(static_cast<const std::uint8_t*>(nullptr));
    default:
      return use(static_cast<const double*>(nullptr));
  }
}

}  // namespace bestlin
