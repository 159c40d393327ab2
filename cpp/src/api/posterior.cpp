#include "bestlin/posterior.hpp"

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/results.hpp"
#include "api/settings.hpp"
#include "bestlin/sufficient_statistics.hpp"
#include "design/design.hpp"
#include "linalg/symmetric.hpp"
#include "runtime/require.hpp"
#include "stats/evidence.hpp"
#include "stats/posterior/posterior.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

// The weight that is worth one row to the evidence for a column. It is measured at the likeliest subset.
double weight_worth_one_row(const Dataset& data, RowSums& rows, Options options) {
  const Vec weights = checked_row_weights(data);
  const Vec positive = pick_rows(weights, nonzero_rows(weights));
  if (positive.size() == 0) return 1;  // The first pass refuses these.
  if (positive.minCoeff() == positive.maxCoeff()) return positive[0];
  sort_unique(options.keep);
  const Index largest = std::min(positive.size() / kRowsPerColumn, rows.features() - count(options.keep));
  std::vector<Sparse> sizes;
  for (const Index k : joined(sequence(0, 17), {20, 24, 32, 48, 64, 96, 128})) {
    if (k <= largest) sizes.emplace_back(k);
  }
  std::vector<Candidate> candidates;
  candidates.reserve(sizes.size());
  for (const Sparse& size : sizes) candidates.push_back({size});
  options.search = Search::fast;
  return weigh_rows(rows, candidates, false, std::nullopt, options)[0].row_weight;
}

Kinship checked_kinship(const Dataset& data, Span values, const Options& options, const RowSums& rows) {
  require(data.local() != nullptr,
          "kinship needs the rows of X in this process, and not their chunks or sums.");
  const Index n = data.rows();
  require(values.size() == n * n, "X has ", n, " rows but kinship has ", values.size(),
          " entries; give it a row and a column for each row of X.");
  const Eigen::Map<const Mat> matrix(values.data(), n, n);
  require(matrix.allFinite(), "kinship contains NaN or infinity; give 0 for rows that are not related.");
  require(matrix.diagonal().minCoeff() >= 0 && matrix.diagonal().maxCoeff() > 0,
          "kinship has a diagonal that is negative, or all 0; give each row's relatedness to itself there.");
  require_symmetric(matrix, "kinship");
  const std::shared_ptr<const Design> design = make_design(data.local()->X, options);
  return {matrix, checked_row_weights(data), [design, &rows](const Mat& vectors) {
            return design->shifted(rows.shifts().x)->transposed_times(vectors);
          }};
}

}  // namespace

Posterior posterior(const Dataset& data, const PosteriorOptions& given) {
  require(given.level > 0 && given.level < 1, "level is ", given.level, "; it must lie between 0 and 1.");
  require(given.loss == LossKind::squared && given.activation == Activation::identity,
          "The posterior is for least squares; leave out the loss and the activation.");
  require(data.targets() == 1, "y has ", data.targets(), " targets; give one at a time.");
  Options options;
  static_cast<CommonOptions&>(options) = static_cast<const CommonOptions&>(given);
  options.keep = given.keep;
  const Call call(data, options);
  RowSums& rows = call.rows();
  rows.report_passes_to(given.progress);
  const Settings settings = checked_settings(rows, options);
  const double row_weight = given.weights_are_counts ? 1 : weight_worth_one_row(data, rows, options);
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  const Objective& objective = objectives[0];
  const double observations = objective.weight() / row_weight;
  require(observations >= size_product(objective.fixed_rank() + 3) * (1 - 1e-12), "The posterior needs ",
          objective.fixed_rank() + 3, " or more rows, and there are ", observations,
          ". Weights count as fewer rows the more unequal they are, and frequencies as their sum.");
  PosteriorRequest request{observations, given.level, given.weights_are_counts, given.background,
                           data.sums() == nullptr};
  if (data.sums() != nullptr) request.conflicts = data.sums()->conflicts;
  if (given.kinship.size() > 0)
    request.kinship.emplace(checked_kinship(data, given.kinship, options, objective.rows()));
  for (const Category& category : data.categories())
    request.categories.push_back({category.begin, category.end});
  Fit average;
  Posterior found = sample_posterior(objective, request, settings, average.model);
  average.status = Status::averaged;
  average.rss = measure_rss(objective, average.model, nullptr).sum();
  found.average = result_of(objective, average, options);
  found.average.has_offset = data.has_offset();
  found.average.report.passes = rows.passes();
  return found;
}

}  // namespace bestlin
