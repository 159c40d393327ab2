// The arrays of a CSR or CSC matrix. A "line" is a row of the first and a column of the second.
#pragma once

#include "linalg/types.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {

template <class T, class I>
class Compressed {
 public:
  // Refuses a corrupt structure before anything is read through it.
  explicit Compressed(const MatrixView& view)
      : by_rows_(view.order == Order::row_major),
        lines_(by_rows_ ? view.rows : view.columns),
        length_(by_rows_ ? view.columns : view.rows),
        values_(static_cast<const T*>(view.values)),
        indices_(static_cast<const I*>(view.indices)),
        starts_(static_cast<const I*>(view.starts)) {
    require(starts_ != nullptr && (view.stored == 0 || (values_ != nullptr && indices_ != nullptr)),
            "Sparse X points to no memory; pass the addresses of its three arrays.");
    require(
        starts_[0] == 0 && std::is_sorted(starts_, starts_ + lines_ + 1) && starts_[lines_] <= view.stored,
        "Sparse X is corrupt: its index pointer must rise from 0 to the number of stored entries. Rebuild "
        "it.");
    parallel_ranges({0, lines_}, ceil_div(lines_, 16), size_product(2, stored()), [&](Range part) {
      for (Index line = part.begin; line < part.end; ++line) check_line(line);
    });
  }

  bool by_rows() const { return by_rows_; }
  Index stored() const { return starts_[lines_]; }

  // Calls visit(position, value) for the entries of one line that lie in `positions`.
  template <class Visit>
  void for_line(Index line, Range positions, const Visit& visit) const {
    const I* first = indices_ + starts_[line];
    const I* last = indices_ + starts_[line + 1];
    if (positions.begin > 0) first = std::lower_bound(first, last, positions.begin);
    if (positions.end < length_) last = std::lower_bound(first, last, positions.end);
    for (; first != last; ++first) visit(Index{*first}, static_cast<double>(values_[first - indices_]));
  }

  // Calls visit(row, column, value) for the entries of a block.
  template <class Visit>
  void for_block(Range rows, Range columns, const Visit& visit) const {
    if (by_rows_) {
      for (Index i = rows.begin; i < rows.end; ++i)
        for_line(i, columns, [&](Index j, double x) { visit(i, j, x); });
    } else {
      for (Index j = columns.begin; j < columns.end; ++j)
        for_line(j, rows, [&](Index i, double x) { visit(i, j, x); });
    }
  }

  // Those of the columns that have an entry in every row.
  Indices full_among(Indices columns) const {
    if (!by_rows_) return filtered(std::move(columns), [&](Index j) { return is_full(j); });
    for (Index i = 0; i < lines_ && !columns.empty(); ++i) {
      if (i % 256 == 0) checkpoint();
      if (is_full(i)) continue;
      columns = filtered(std::move(columns), [&](Index j) {
        return std::binary_search(indices_ + starts_[i], indices_ + starts_[i + 1], j);
      });
    }
    return columns;
  }

  // Whether a line has an entry in every position.
  bool is_full(Index line) const { return starts_[line + 1] - starts_[line] == length_; }

  // Of a line that has an entry in every position, whose indices then need not be read.
  auto part_of(Index line, Range positions) const {
    using Values = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
    return Values(values_ + starts_[line] + positions.begin, positions.size()).template cast<double>();
  }

 private:
  void check_line(Index line) const {
    const Index first = starts_[line];
    const Index last = starts_[line + 1];
    if (first == last) return;
    bool ordered = indices_[first] >= 0 && indices_[last - 1] < length_;
    for (Index k = first + 1; k < last; ++k) ordered &= indices_[k - 1] < indices_[k];
    require(ordered, "Sparse X is corrupt: the indices of ", by_rows_ ? "row " : "column ", line,
            " must rise strictly and lie in [0, ", length_, "). Rebuild it with sorted, distinct indices.");
  }

  bool by_rows_;
  Index lines_;
  Index length_;
  const T* values_;
  const I* indices_;
  const I* starts_;
};

}  // namespace bestlin
