// A level that a subset's rows lack gets the average of its column's effects over those rows.
#pragma once

#include "design/terms.hpp"
#include "objective/objective.hpp"

namespace bestlin {

// A categorical column, among the columns of X.
struct Category {
  Range indicators;
  bool has_base;  // Whether one more level, with no indicator, has the rows that are left.
};

class UnseenLevels {
 public:
  UnseenLevels(const Objective& objective, const std::vector<Category>& categories, Monomials monomials);

  // The model with effects for those levels. On the objective's own rows it predicts as before.
  Model averaged(Model model) const;

 private:
  struct Incomplete {
    Range indicators;
    Vec shares;  // Of the weight, for each indicator.
    bool lacks_base;
  };

  Model averaged_over(const Incomplete& category, const Model& model) const;

  const Objective* objective_;
  Terms terms_;
  std::vector<Incomplete> incomplete_;
};

}  // namespace bestlin
