#include "api/resample.hpp"

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "runtime/require.hpp"
#include "solver/lockstep.hpp"
#include "solver/solve.hpp"

namespace bestlin {

Resampler::Resampler(const Dataset& data, const Constraint& constraint, const ResamplingOptions& options)
    : data_(options.recoding ? options.recoding->data : data),
      constraint_(constraint),
      recoding_(options.recoding),
      options_(static_cast<const Options&>(options)) {
  if (!recoding_) return;
  require(data_.rows() == data.rows() && recoding_->reported_fit && recoding_->reported_features,
          "A Recoding needs the same rows as the data, and both of its functions.");
  options_.keep = recoding_->keep;
}

Result Resampler::fit_all_rows() const {
  const Call call(data_, options_);
  CategoryCounter counted(data_, options_);
  Result result = fit_rows(call.rows(), {{counted(constraint_), options_.ridge}}, options_, false)[0];
  result.has_offset = data_.has_offset();
  return recoding_ ? recoding_->reported_fit(result) : result;
}

std::vector<Indices> Resampler::chosen_on(const std::vector<Indices>& subsets) {
  if (subsets.empty()) return {};
  const Call call(data_.with_row_sets(as_row_sets(subsets)), options_);
  RowSums& rows = call.rows();
  CategoryCounter counted(data_, options_);
  const std::vector<Candidate> candidates{{counted(constraint_), options_.ridge}};
  const Settings settings = checked_settings(rows, candidates, options_);
  // Each fit holds its moments, and a search for k columns about k Gram columns.
  const Traits traits = traits_of(candidates[0].constraint);
  const double vectors =
      8 + (traits.size_kind == Size::count ? std::min(traits.size, size_product(rows.features())) : 0);
  const double each = size_product(rows.features() + rows.rows(), rows.targets(), vectors);
  const auto at_once =
      static_cast<Index>(std::clamp(size_product(4, rows.room()) / each, 1.0, size_product(kSearchesAtOnce)));
  std::vector<Indices> all(subsets.size());
  parallel_ranges({0, count(subsets)}, at_once, 0, [&](Range batch) {
    const std::vector<Objective> objectives =
        objectives_for(rows, sequence(batch.begin + 1, batch.end + 1), candidates, options_, settings);
    const Sink note = [&](Index o, Index, Range, const Fit& fit) {
      Indices& chosen = all[batch.begin + o];
      chosen = joined(std::move(chosen), traits.method == Method::dictionary
                                             ? nonzero_rows(fit.atoms)
                                             : pick(fit.model.columns, nonzero_rows(fit.model.coef)));
      has_converged_ &= !fit.fell_short();
    };
    solve(objectives, candidates, options_, settings, mending(objectives, candidates, settings, note));
  });
  for (Indices& chosen : all) {
    sort_unique(chosen);
    if (recoding_) sort_unique(chosen = recoding_->reported_features(chosen));
  }
  return all;
}

std::vector<RowSet> as_row_sets(const std::vector<Indices>& subsets) {
  std::vector<RowSet> sets;
  sets.reserve(subsets.size());
  for (const Indices& rows : subsets) sets.push_back({rows});
  return sets;
}

}  // namespace bestlin
