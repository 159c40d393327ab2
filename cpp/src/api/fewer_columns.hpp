// A problem without some of its columns. X is copied, so the data must be local.
#pragma once

#include <memory>

#include "bestlin/choose.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// The rising `columns`, which hold all of a category or none. But of one that is in `blank`, they hold the
// last indicator alone, and that becomes zero.
std::shared_ptr<const Dataset> on_columns(const Dataset& data, const Indices& columns,
                                          const Indices& blank = {});

// A category that is left out becomes one constant column, so that a prior still counts it.
class WithoutCategories {
 public:
  // `left_out` are places among the categories. With none, nothing is copied or changed.
  WithoutCategories(const Dataset& whole, Indices left_out, const Options& options);

  const Dataset& data() const { return *data_; }

  // Each of these takes something for the whole data, and restates it for the rest.
  std::shared_ptr<const Constraint> restated(std::shared_ptr<const Constraint> constraint) const;
  Indices restated_keep(const Indices& keep) const;
  ChoiceOptions restated(const ChoiceOptions& options) const;

  Result on_all_terms(Result result) const;

 private:
  Dataset whole_;
  Indices left_out_;
  Indices columns_;
  Indices terms_;  // The number that each has in the whole.
  Index whole_terms_ = 0;
  std::shared_ptr<const Dataset> data_;
};

}  // namespace bestlin
