// What a stored model needs in order to predict.
#pragma once

#include <map>

#include "api/stored/levels.hpp"
#include "bestlin/stored_model.hpp"

namespace bestlin {

// A "factor" is a numeric column or one level's indicator, and the terms are the monomials of the factors.
struct CategoricalColumn {
  LevelIndex levels;
  Index first_factor = 0;
  std::vector<double> shares{};  // Each level's part of the training weight. Format 3 has none.
  Index parent = -1;             // The column that it is nested in.
  std::vector<Index> parent_levels{};
};

struct StoredModel::State {
  Result result;
  Index columns = 0;
  Index factors = 0;
  std::map<Index, CategoricalColumn> categorical;
  Index dropped_levels = 1;        // Whether each first level goes without an indicator.
  std::vector<double> means;       // Of the factors, if they are to fill gaps.
  std::vector<double> call_means;  // Of the variants, for their missing calls.
  std::vector<std::string> column_names;
  std::vector<std::string> counted_alleles;
  std::vector<std::string> classes;
  std::vector<std::string> strata;
};

// It checks that the parts fit together, so that predictions can rely on that.
StoredModel::State read_json(std::string_view text);

}  // namespace bestlin
