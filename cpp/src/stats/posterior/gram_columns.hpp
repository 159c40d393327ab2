#pragma once

#include <deque>

#include "objective/objective.hpp"

namespace bestlin {

// Columns of the Gram matrix of all the features: the whole of a small one, and otherwise the latest to be
// fetched.
class GramColumns {
 public:
  explicit GramColumns(const Objective& objective);

  bool is_whole() const { return whole_.size() > 0; }
  // Null if it has to be fetched.
  const double* find(Index column) const { return is_whole() ? &whole_(0, column) : held_[column].data(); }
  // Makes sure of these, in one pass. Any others may go.
  void fetch(Indices wanted);

  // Calls `use` with each of these and its Gram column, in as few passes as there is room for.
  void visit(const Indices& columns, const std::function<void(Index, const double*)>& use);

  Mat among(const Indices& columns) const;  // For any columns.
  Mat columns(const Indices& wanted);
  Mat products(const Mat& beta) const;  // With a row of β for every feature.

 private:
  Index capacity() const { return std::max<Index>(objective_.rows().room() / objective_.features(), 16); }
  Mat from_rows(const Indices& columns) const;

  const Objective& objective_;
  Mat whole_;
  std::vector<Vec> held_;
  std::deque<Index> arrivals_;
};

}  // namespace bestlin
