// A level that a row set's rows lack gets the average of its column's effects over those rows: over those of
// its own parent, such as a town's county, if there are any.
#pragma once

#include "bestlin/dataset.hpp"
#include "design/terms.hpp"
#include "objective/objective.hpp"

namespace bestlin {

class UnseenLevels {
 public:
  UnseenLevels(const Objective& objective, const std::vector<Category>& categories, Monomials monomials);

  // The model with effects for those levels. On the objective's own rows it predicts as before.
  Model averaged(Model model) const;

 private:
  struct Incomplete {
    const Category* category;
    Vec shares;  // Of the weight, for each level.
    Vec parent_shares;
  };

  Model averaged_over(const Incomplete& column, const Model& model) const;

  const Objective* objective_;
  Terms terms_;
  std::vector<Incomplete> incomplete_;
};

}  // namespace bestlin
