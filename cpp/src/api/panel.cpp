#include "api/panel.hpp"

#include "runtime/require.hpp"
#include "stats/inference/covariance.hpp"

namespace bestlin {

Indices check_panel(const WeightedData& weighted, const InferenceOptions& options) {
  const Dataset& data = weighted.data();
  require(options.clusters.size() <= 2, "clusters has ", options.clusters.size(),
          " columns; give one, or two for two-way clusters.");
  for (const auto& [name, lists] : {std::pair{"clusters", &options.clusters}, {"absorb", &options.absorb}}) {
    for (const Indices& labels : *lists)
      require(count(labels) == data.rows(), "X has ", data.rows(), " rows but ", name, " has ", labels.size(),
              " labels; give one for each row.");
  }
  require(options.absorb.empty() || data.local() != nullptr, "absorb needs the rows of X in memory.");
  require(options.absorb.empty() || can_absorb(options.loss),
          "absorb is for the squared, logistic and Poisson losses; leave it out, and those columns get "
          "indicators.");
  if (options.clusters.empty() && !options.lags && options.absorb.empty()) return {};
  require(!weighted.weights().isZero(0),
          "The sample weights are all zero; give some rows a positive weight.");
  if (options.clusters.empty() && !options.lags) return {};
  require(options.clusters.empty() || !options.lags,
          "clusters and lags cannot be combined; for a panel, cluster by unit, or by both unit and period.");
  require(
      options.errors != Errors::classical,
      R"(errors="classical" takes the rows to be independent, which clusters and lags deny; use "auto".)");
  const Indices rows = nonzero_rows(weighted.weights());
  if (options.lags) {
    require(*options.lags >= 0 && *options.lags < count(rows), "lags is ", *options.lags,
            "; it must be from 0 to ", count(rows) - 1, ", and far below that.");
    require(
        !weighted.counts_rows() || pick_rows(weighted.weights(), rows).isOnes(1e-12),
        R"(lags cannot take weights="frequency", since a repeated row has no place in time; use "precision".)");
  }
  Indices counts;
  for (const Indices& way : labels_of(options.clusters, rows)) {
    require(counts.emplace_back(level_count(way)) > 1,
            "clusters puts all the rows in one cluster, which leaves nothing to measure the errors by; give "
            "the labels of many, or leave it out.");
  }
  return counts;
}

}  // namespace bestlin
