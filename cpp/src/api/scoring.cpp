#include "api/scoring.hpp"

#include "bestlin/sufficient_statistics.hpp"
#include "stats/row_labels.hpp"

#include <utility>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/settings.hpp"
#include "constraints/checks.hpp"
#include "runtime/require.hpp"
#include "stats/grids.hpp"

namespace bestlin {
namespace {

// Side conditions may hold no point at a small count.
std::vector<GridPoint> feasible_counts(const Dataset& data, const Constraint& family, Index max_k,
                                       bool from_empty, const Options& options) {
  const Index features = Terms(data.columns(), options).size();
  const Indices kept = checked_keep(options, features);
  const Traits traits = traits_of(family);
  const auto why_empty_at = [&](Index k) {
    return why_empty(traits_of(traits.resized(size_product(k))), features, kept, data.targets());
  };
  Index smallest = from_empty ? 0 : 1;
  why_empty_at(smallest);  // It refuses a constraint of the wrong shape.
  CategoryCounter counted(data, options);
  const Index possible =
      std::max<Index>(traits_of(counted(family)).largest_count(features - count(kept), data.targets()), 1);
  const Index largest = std::min(possible, max_k);
  const std::string reason = why_empty_at(largest);
  require(reason.empty(), reason, max_k < possible ? sentence(" The grid ends at max_k=", max_k, ".") : "");
  for (Index feasible = largest; smallest < feasible;) {
    const Index middle = (smallest + feasible) / 2;
    if (why_empty_at(middle).empty()) {
      feasible = middle;
    } else {
      smallest = middle + 1;
    }
  }
  return grid_of_counts(smallest, largest, max_k < possible);
}

std::vector<Score> score_folds(const Dataset& data, const std::vector<Fold>& folds,
                               const std::vector<Candidate>& candidates, const Options& options,
                               ModelSum* sums) {
  const auto rows = open_dataset(data.with_row_sets(row_sets_of(folds)), options, options.fit_intercept);
  return cross_validate_rows(*rows, candidates, count(folds), options, data.categories(), sums);
}

// Folds that each prepare their own X cannot share their passes.
std::vector<Score> score_prepared_folds(const Dataset& data, const std::vector<Candidate>& candidates,
                                        const ChoiceOptions& options, ModelSum* sums) {
  std::vector<Score> scores(candidates.size());
  for (Index f = 0; f < count(options.folds); ++f) {
    const std::shared_ptr<const Dataset> own = prepared_fold(data, options, f);
    const std::vector<Score> found =
        score_folds(own->with_categories(data.categories()), {options.folds[f]}, candidates, options, sums);
    for (Index c = 0; c < count(scores); ++c) {
      scores[c].mse.push_back(found[c].mse[0]);
      scores[c].converged &= found[c].converged;
    }
  }
  return scores;
}

}  // namespace

Index weighted_rows(const Dataset& data) {
  const Span weights = data.weights();
  return data.rows() - std::count(weights.data(), weights.data() + weights.size(), 0.0);
}

double observations_of(const Dataset& data, const ChoiceOptions& options) {
  if (!options.weights_are_counts) return size_product(weighted_rows(data));
  return data.sums() != nullptr ? data.sums()->weight : checked_row_weights(data).sum();
}

std::shared_ptr<const Dataset> prepared_fold(const Dataset& data, const ChoiceOptions& options, Index fold) {
  std::shared_ptr<const Dataset> own = options.prepare_fold(fold);
  require(own && own->rows() == data.rows() && own->columns() == data.columns() &&
              (own->local() != nullptr) == (data.local() != nullptr),
          "prepare_fold must return all the rows and columns of the data, held in the same place.");
  return own;
}

std::vector<GridPoint> automatic_grid(const Dataset& data, const Constraint& family, Index max_k,
                                      bool from_empty, const Options& options) {
  const Traits traits = traits_of(family);
  require(traits.resized != nullptr,
          "This constraint has no automatic grid, which is for k, a rank, a radius or alpha; list each one "
          "that you want tried.");
  require(max_k >= 1, "max_k is ", max_k, "; it must be 1 or more.");
  if (traits.size_kind == Size::count) return feasible_counts(data, family, max_k, from_empty, options);
  std::vector<double> sizes = grid_rows(*open_dataset(data, options, options.fit_intercept), family, options);
  if (traits.size_kind == Size::penalty) return grid_of_alphas(sizes, options.loss);
  if (from_empty && sizes[0] > 0) sizes.insert(sizes.begin(), 0.0);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return grid_of_radii(sizes);
}

double held_back_at(const Dataset& data, const CandidateScore& score, Options options) {
  options.ridge = score.ridge;
  const auto rows = open_dataset(data, options, options.fit_intercept);
  const Settings settings = checked_settings(*rows, options);
  return share_held_back(Objective::of(*rows, {0}, options)[0], *score.constraint, options, settings);
}

ScoreTable score_candidates(const Dataset& data, std::vector<CandidateScore> candidates,
                            const ChoiceOptions& options, std::optional<double> row_weight) {
  ScoreTable table{std::move(candidates), {}};
  CategoryCounter counted(data, options);
  std::vector<Candidate> listed;
  for (Index c = 0; c < count(table.scores); ++c) {
    const CandidateScore& score = table.scores[c];
    const bool is_repeated = c > 0 && score.constraint == table.scores[c - 1].constraint;
    listed.push_back(
        {is_repeated ? listed.back().constraint.get() : counted(*score.constraint), score.ridge});
  }
  if (uses_folds(options.rule)) {
    if (options.rule == Rule::average) table.models.resize(listed.size());
    ModelSum* sums = table.models.empty() ? nullptr : table.models.data();
    const std::vector<Score> scores = options.prepare_fold
                                          ? score_prepared_folds(data, listed, options, sums)
                                          : score_folds(data, options.folds, listed, options, sums);
    for (Index c = 0; c < count(scores); ++c) note_folds(scores[c], table.scores[c]);
    return table;
  }
  const bool has_weights = data.weights().size() > 0;
  const auto rows = open_dataset(data, options, options.fit_intercept);
  table.fits = weigh_rows(*rows, listed, options.weights_are_counts || !has_weights, row_weight, options);
  require(!has_weights || !options.weights_are_counts || table.fits[0].weight >= 2,
          R"(weights="frequency" takes a weight as that many rows, and these sum to )", table.fits[0].weight,
          R"(; if they are not counts, use weights="precision".)");
  note_criteria(options.rule, options.loss, rows->features() - count(checked_keep(options, rows->features())),
                rows->targets(), table);
  return table;
}

}  // namespace bestlin
