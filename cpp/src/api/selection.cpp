#include "api/entry.hpp"
#include "api/settings.hpp"
#include "runtime/require.hpp"
#include "solver/grids.hpp"
#include "solver/subset/substitutes.hpp"

namespace bestlin {

std::vector<double> grid_rows(RowSums& rows, const Constraint& family, const Options& options) {
  const Settings settings = checked_settings(rows, {{family, options.ridge}}, options);
  const auto choose = traits_of(family).penalty != nullptr ? choose_alphas : choose_radii;
  return choose(Objective::of(rows, {0}, options)[0], family, options, settings);
}

std::vector<std::vector<Substitute>> substitutes_rows(RowSums& rows, const Indices& support, Index wanted,
                                                      const Options& options) {
  const Settings settings = checked_settings(rows, options);
  require(rows.targets() == 1 && settings.loss == nullptr,
          "Substitutes are for least squares on one target; pass a 1-d y, and no activation or other loss.");
  for (const Index column : support) {
    require(column >= 0 && column < rows.features(), "The support lists column ", column,
            "; columns are numbered from 0 to ", rows.features() - 1, ".");
  }
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  return find_substitutes(objectives[0], support, options.ridge, wanted);
}

std::vector<double> radius_grid(const Data& data, const NormBall& family, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  return grid_rows(rows, family, options);
}

std::vector<double> alpha_grid(const Data& data, const Penalty& family, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  return grid_rows(rows, family, options);
}

std::vector<std::vector<Substitute>> substitutes(const Data& data, const std::vector<Index>& support,
                                                 Index count, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, options.fit_intercept);
  return substitutes_rows(rows, support, count, options);
}

}  // namespace bestlin
