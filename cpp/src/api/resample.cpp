#include "api/entry.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "solver/lockstep.hpp"

namespace bestlin {

Choices choose_on_subsets(RowSums& rows, const Candidate& candidate, Index subsets, const Options& options) {
  const std::vector<Candidate> candidates{candidate};
  const Settings settings = checked_settings(rows, candidates, options);
  // Each fit holds its moments, and a search for k columns about k Gram columns.
  const Traits traits = traits_of(candidate.constraint);
  const double vectors =
      8 + (traits.size_kind == Size::count ? std::min(traits.size, volume(rows.features())) : 0);
  const double each = volume(rows.features() + rows.rows(), rows.targets(), vectors);
  const auto at_once =
      static_cast<Index>(std::clamp(volume(4, rows.room()) / each, 1.0, volume(kSearchesAtOnce)));
  Choices choices{std::vector<Indices>(subsets)};
  parallel_ranges({0, subsets}, at_once, 0, [&](Range batch) {
    const std::vector<Objective> objectives =
        objectives_for(rows, sequence(batch.begin + 1, batch.end + 1), candidates, options, settings);
    const Sink note = [&](Index o, Index, Range, const Fit& fit) {
      Indices& chosen = choices.chosen[batch.begin + o];
      chosen = joined(std::move(chosen), traits.method == Method::dictionary
                                             ? nonzero_rows(fit.atoms)
                                             : pick(fit.model.columns, nonzero_rows(fit.model.coef)));
      sort_unique(chosen);
      choices.converged &= !fit.fell_short();
    };
    solve(objectives, candidates, options, settings, mending(objectives, candidates, settings, note));
  });
  return choices;
}

}  // namespace bestlin
