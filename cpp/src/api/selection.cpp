#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/settings.hpp"
#include "runtime/require.hpp"
#include "solver/subset/substitutes.hpp"
#include "stats/grids.hpp"

namespace bestlin {

std::vector<Weighed> weigh_rows(RowSums& rows, const std::vector<Candidate>& candidates, bool counts_weights,
                                std::optional<double> given_row_weight, const Options& options) {
  const Settings settings = checked_settings(rows, candidates, options);
  rows.report_passes_to(options.progress);
  const std::vector<Objective> objectives = objectives_for(rows, {0}, candidates, options, settings);
  return weigh_fits(objectives[0], solve(objectives[0], candidates, options, settings), candidates,
                    settings.loss, {counts_weights, options.loss == LossKind::poisson}, given_row_weight);
}

std::vector<double> grid_rows(RowSums& rows, const Constraint& family, const Options& options) {
  const Settings settings = checked_settings(rows, {{family, options.ridge}}, options);
  const auto choose = traits_of(family).penalty != nullptr ? choose_alphas : choose_radii;
  return choose(Objective::of(rows, {0}, options)[0], family, options, settings);
}

std::vector<double> radius_grid(const Dataset& data, const NormBall& family, const Options& options) {
  return grid_rows(Call(data, options).rows(), family, options);
}

std::vector<double> alpha_grid(const Dataset& data, const Penalty& family, const Options& options) {
  return grid_rows(Call(data, options).rows(), family, options);
}

std::vector<std::vector<Substitute>> substitutes(const Dataset& data, const std::vector<Index>& support,
                                                 Index count, const Options& options) {
  const Call call(data, options);
  RowSums& rows = call.rows();
  const Settings settings = checked_settings(rows, options);
  require(rows.targets() == 1 && settings.loss == nullptr,
          "Substitutes are for least squares on one target; pass a 1-d y, and no activation or other loss.");
  for (const Index column : support) {
    require(column >= 0 && column < rows.features(), "The support lists column ", column,
            "; columns are numbered from 0 to ", rows.features() - 1, ".");
  }
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  return find_substitutes(objectives[0], support, options.ridge, count);
}

}  // namespace bestlin
