#include "api/study.hpp"

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/settings.hpp"
#include "bestlin/fit.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

// Each row's level, as a product of its indicators. A row of no weight has 0.
Indices levels_from_indicators(const WeightedData& weighted, const Indices& indicators,
                               const Options& options) {
  const Call call(weighted.data(), options, false);
  const Mat numbers = Vec::LinSpaced(count(indicators), 1, size_product(indicators.size()));
  const Vec found = spread_rows(call.rows().gather({{0, indicators, numbers}})[0].x,
                                nonzero_rows(weighted.weights()), weighted.weights().size());
  Indices levels(found.size());
  for (Index i = 0; i < found.size(); ++i) levels[i] = std::llround(found[i]);
  return levels;
}

// About 20 spans, unless that would make them short beside the lags.
Indices spans_of_time(const Vec& weights, Index lags) {
  const Indices rows = nonzero_rows(weights);
  const Index spans = std::min(std::clamp<Index>(count(rows) / (4 * (lags + 1)), 4, 20), count(rows));
  Indices labels(weights.size());
  for (Index i = 0; i < count(rows); ++i) labels[rows[i]] = i * spans / count(rows);
  return labels;
}

}  // namespace

Study::Study(const WeightedData& data, const InferenceOptions& given)
    : weighted(data), options(given), effects(given.absorb) {
  const Index size = term_count(data.data().columns(), options.degree, options.interaction_only);
  const Indices keep = checked_keep(options, size);
  const auto is_kept = [&](Index j) { return std::binary_search(keep.begin(), keep.end(), j); };
  std::vector<Indices> columns;
  Indices levels;
  for (const Category& category : data.data().categories()) {
    const Indices own = sequence(category.begin, category.end);
    if (count(own) + (category.has_base ? 1 : 0) <= kMostTestedLevels ||
        !std::all_of(own.begin(), own.end(), is_kept))
      continue;
    levels = joined(std::move(levels), columns.emplace_back(own));
  }
  kept = filtered(keep, [&](Index j) { return !std::binary_search(levels.begin(), levels.end(), j); });
  // Otherwise they stay among the features, as indicators.
  const bool absorbs = can_absorb(options.loss) && options.degree == 1 && data.data().local() != nullptr &&
                       count(levels) < size && fits_in_a_copy(data.data(), size - count(levels));
  features = complement(absorbs ? levels : Indices(), size);
  for (Index c = 0; absorbs && c < count(columns); ++c)
    effects.push_back(levels_from_indicators(data, columns[c], options));
}

Labels Study::blocks() const {
  if (options.lags) return {spans_of_time(weighted.weights(), *options.lags)};
  const Indices rows = nonzero_rows(weighted.weights());
  const auto groups = [&](const Indices& labels) { return level_count(number_groups(pick(labels, rows))); };
  Labels ways = options.clusters.empty() ? effects : options.clusters;
  std::stable_sort(ways.begin(), ways.end(),
                   [&](const Indices& a, const Indices& b) { return groups(a) < groups(b); });
  if (!options.clusters.empty() || ways.empty()) return ways;
  // Taking out a level's mean ties its rows together, which matters only where the levels are many.
  return groups(ways.back()) > kMostTestedLevels ? Labels{ways.back()} : Labels();
}

Indices without_filled(Indices rows, const Indices& features, const InferenceOptions& options) {
  if (!options.filled_rows) return rows;
  Indices filled = options.filled_rows(features);
  sort_unique(filled);
  return filtered(std::move(rows),
                  [&](Index i) { return !std::binary_search(filled.begin(), filled.end(), i); });
}

std::optional<WeightedData> complete_cases(const WeightedData& weighted, const Indices& features,
                                           const InferenceOptions& options,
                                           std::optional<Index>& complete_rows) {
  if (!options.filled_rows) return weighted;
  const Indices all = nonzero_rows(weighted.weights());
  const Indices rows = without_filled(all, features, options);
  if (rows.size() == all.size()) return weighted;
  complete_rows = count(rows);
  if (weighted.observations(rows) > size_product(count(features) + (options.fit_intercept ? 1 : 0)) &&
      has_outcomes(weighted.data(), rows, options.loss))
    return weighted.on(rows);
  return std::nullopt;
}

Result unshrunk_fit(const Dataset& data, const Indices& features, Options options) {
  options.keep = features;
  const Call call(data, options);
  const Sparse no_others(0);
  return fit_rows(call.rows(), {{no_others}}, options, false)[0];
}

}  // namespace bestlin
