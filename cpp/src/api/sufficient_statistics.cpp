#include "bestlin/sufficient_statistics.hpp"

#include "api/call.hpp"
#include "api/sums.hpp"
#include "linalg/decompositions.hpp"
#include "runtime/require.hpp"
#include "stats/row_labels.hpp"
#include "stats/z_scores/z_scores.hpp"

namespace bestlin {
namespace {

constexpr double kLargestFactor = 0x1p29;  // 4.3 GB, of which a fit makes two copies.

void require_room(Index rows, Index width) {
  const double entries = size_product(std::min(rows, width), width);
  require(entries <= kLargestFactor, "The sums of ", width - 1, " columns would take ", 8e-9 * entries,
          " GB; give the rows themselves, or fewer columns at a time.");
}

void check_sums(const SufficientStatistics& sums) {
  const Index width = sums.columns + sums.targets;
  require(sums.rows > 0 && sums.columns > 0 && sums.targets > 0 && sums.weight > 0 &&
              count(sums.means) == width && count(sums.factor) % width == 0 &&
              count(sums.precision) == sums.columns &&
              std::all_of(sums.conflicts.begin(), sums.conflicts.end(),
                          [&](Index j) { return j >= 0 && j < sums.columns; }),
          "The parts of these statistics do not fit together; take them from statistics_of() or join().");
}

Eigen::Map<const Vec> means_of(const SufficientStatistics& sums) {
  return {sums.means.data(), count(sums.means)};
}

Eigen::Map<const Mat> centred_factor_of(const SufficientStatistics& sums) {
  return {sums.factor.data(), count(sums.factor) / count(sums.means), count(sums.means)};
}

SufficientStatistics as_statistics(const CrossProducts& products, Index targets) {
  SufficientStatistics sums{
      products.rows, products.means.size() - targets, targets, products.weight, 1, 1, {}, {}, {}, {}};
  sums.means.assign(products.means.begin(), products.means.end());
  const Mat& factor = products.centred_factor;
  sums.factor.assign(factor.data(), factor.data() + factor.size());
  sums.precision.resize(sums.columns);
  return sums;
}

}  // namespace

std::unique_ptr<RowSums> open_sums(const SufficientStatistics& sums, const CommonOptions& options,
                                   bool shifted) {
  check_sums(sums);
  require(options.loss == LossKind::squared && options.activation == Activation::identity,
          "Sufficient statistics serve only the squared loss, with no activation; give the rows.");
  require(
      options.degree == 1,
      "A degree above 1 needs the rows, and these are only their sums; add the products as columns first.");
  return std::make_unique<FactorSums>(
      CrossProducts(sums.rows, sums.weight, means_of(sums), centred_factor_of(sums)), sums.targets, shifted,
      Eigen::Map<const Vec>(sums.precision.data(), sums.columns));
}

SufficientStatistics statistics_of(const Dataset& data, const CommonOptions& given) {
  Options options;
  options.threads = given.threads;
  options.poll = given.poll;
  require(data.sums() == nullptr, "These data are sums already.");
  require_room(data.rows(), data.columns() + data.targets());
  const Call call(data, options);
  // It checks the values, and finds shifts that cost no digits.
  const std::vector<Objective> objectives = Objective::of(call.rows(), {0}, options);
  RowSums& rows = objectives[0].rows();
  const Mat factor = rows.factor({0, sequence(0, rows.features()), {0, rows.targets()}});
  SufficientStatistics sums =
      as_statistics({factor, rows.shifts(), objectives[0].row_count()}, rows.targets());
  sums.weight = objectives[0].weight();
  for (Index j = 0; j < sums.columns; ++j) sums.precision[j] = rows.precision(j);
  if (data.weights().size() == 0) return sums;
  const Eigen::ArrayXd weights = checked_row_weights(data);
  sums.least_weight = (weights > 0).select(weights, kInfinity).minCoeff();
  sums.largest_weight = weights.maxCoeff();
  return sums;
}

// The pooled deviations are those within each batch, and one row for the distance between their means.
SufficientStatistics join(const SufficientStatistics& first, const SufficientStatistics& second,
                          const CommonOptions& options) {
  check_sums(first);
  check_sums(second);
  require(first.columns == second.columns && first.targets == second.targets, "One batch has ", first.columns,
          " columns and ", first.targets, " target(s), and the other ", second.columns, " and ",
          second.targets, "; give all the batches the same.");
  require_room(first.rows + second.rows, count(first.means));
  const Session session(options.threads, options.poll);
  const double weight = first.weight + second.weight;
  const Vec distance = means_of(second) - means_of(first);
  Mat stacked(centred_factor_of(first).rows() + centred_factor_of(second).rows() + 1, distance.size());
  stacked << centred_factor_of(first), centred_factor_of(second),
      std::sqrt(first.weight / weight * second.weight) * distance.transpose();
  SufficientStatistics sums =
      as_statistics({first.rows + second.rows, weight, means_of(first) + second.weight / weight * distance,
                     compress_rows(std::move(stacked))},
                    first.targets);
  sums.least_weight = std::min(first.least_weight, second.least_weight);
  sums.largest_weight = std::max(first.largest_weight, second.largest_weight);
  for (Index j = 0; j < sums.columns; ++j)
    sums.precision[j] = std::max(first.precision[j], second.precision[j]);
  sums.conflicts = joined(first.conflicts,
                          filtered(second.conflicts, [&](Index j) { return !holds(first.conflicts, j); }));
  return sums;
}

SufficientStatistics with_relative_weights(SufficientStatistics statistics) {
  check_sums(statistics);
  const bool are_equal = statistics.least_weight == statistics.largest_weight;
  const double mean = are_equal ? statistics.least_weight : statistics.weight / size_product(statistics.rows);
  for (double& value : statistics.factor) value /= std::sqrt(mean);
  statistics.weight = size_product(statistics.rows);
  statistics.least_weight /= mean;
  statistics.largest_weight /= mean;
  return statistics;
}

SufficientStatistics statistics_of(const ZScores& study, const CommonOptions& options) {
  const Index p = study.z.size();
  require(p > 0, "z is empty; give a z-score for each column.");
  require(study.correlations.size() == p * p, "There are ", p, " z-scores, and ld has ",
          study.correlations.size(), " entries; give it a row and a column for each.");
  require(study.samples >= 4 && study.samples <= 1e15, "n is ", study.samples,
          "; give the study's number of samples, 4 or more.");
  require(study.reference_samples == 0 || study.reference_samples >= 2, "reference_size is ",
          study.reference_samples, "; give the number of samples behind ld, 2 or more.");
  require_room(p, p + 1);
  const Session session(options.threads, options.poll);
  const StudySums found = sums_of_study(Eigen::Map<const Vec>(study.z.data(), p),
                                        Eigen::Map<const Mat>(study.correlations.data(), p, p),
                                        std::round(study.samples), study.reference_samples);
  SufficientStatistics sums = as_statistics(found.products, 1);
  sums.conflicts = found.conflicts;
  return sums;
}

}  // namespace bestlin
