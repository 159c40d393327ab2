#include "api/many_levels.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/scoring.hpp"
#include "api/settings.hpp"
#include "loss/loss.hpp"
#include "loss/spread.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

// Noise in fewer explains no more than it often does in one of many numeric columns.
constexpr Index kManyLevels = 6;
constexpr double kMostLevelsPerRow = 0.9;       // Beyond this, hardly a row has another to be predicted from.
constexpr double kTrialRidges[] = {0.01, 0.3};  // Under a larger one, noise often wins by chance.

bool counts_columns(const Traits& traits) {
  return exchanges_freely(traits.method) || traits.method == Method::conditioned;
}

// Whether it means the same once some columns are zero. A bound or a sum may need them.
bool allows_leaving_out(const Traits& traits) {
  if (counts_columns(traits)) return traits.side == nullptr || !traits.side->total;
  return traits.method == Method::least_squares || traits.method == Method::l2_ball ||
         (traits.method == Method::sparse_convex &&
          (traits.size_kind == Size::radius || traits.size_kind == Size::penalty));
}

// Some input columns, and how many of their terms Sparse may have.
struct InputChoice {
  Indices inputs;
  Index size;

  InputChoice with(Index input) const { return {joined(inputs, {input}), size + 1}; }
};

InputChoice inputs_used(const WithoutCategories& without, const CandidateScore& choice, Options options) {
  const Dataset& data = without.data();
  options.keep = without.restated_keep(options.keep);
  CategoryCounter counted(data, options);
  const Result fit = fit_rows(*open_dataset(data, options, options.fit_intercept),
                              {{counted(*choice.constraint), choice.ridge}}, options, false)[0];
  const Terms terms(data.columns(), options);
  const Indices used = nonzero_rows(Eigen::Map<const Mat>(fit.coef.data(), fit.features, fit.targets));
  const Indices input_of = input_columns(data);
  Indices inputs;
  for (const Index term : used) inputs = joined(std::move(inputs), pick(input_of, terms.factors(term)));
  sort_unique(inputs);
  Indices groups = pick(terms.in_sources(input_of), used);
  sort_unique(groups);
  return {inputs, count(groups)};
}

// Scores small sets of input columns, by the same rule and on the same folds.
class LevelTrials {
 public:
  LevelTrials(const Dataset& data, ChoiceOptions options)
      : data_(data), input_of_(input_columns(data)), options_(std::move(options)) {
    options_.keep.clear();
    options_.prepare_fold = nullptr;
  }

  // How much lower the rule's cost is with the category than without.
  double gain(const InputChoice& base, Index category) {
    const Index input = input_of(category);
    const auto [cost, row_weight] = scored(base.with(input), std::nullopt);
    return scored(base.inputs.empty() ? InputChoice{{input}, base.size} : base, row_weight).first - cost;
  }

  Index input_of(Index category) const { return input_of_[data_.categories()[category].begin]; }

 private:
  using Outcome = std::pair<double, std::optional<double>>;  // The least cost, and the weight of a row.

  Outcome scored(InputChoice choice, std::optional<double> row_weight) {
    sort_unique(choice.inputs);
    const auto [place, is_new] = known_.try_emplace({choice.inputs, choice.size, row_weight});
    if (!is_new) return place->second;
    const bool has_folds = uses_folds(options_.rule);
    // A search for all the columns is wasted, but a criterion scores only what it can count.
    const bool takes_all = has_folds && choice.size == count(choice.inputs) && options_.degree == 1;
    const auto constraint =
        (takes_all ? as_given(Unconstrained()) : as_given(Sparse(choice.size))).constraint;
    std::vector<CandidateScore> candidates(has_folds ? std::size(kTrialRidges) : 1);
    for (Index c = 0; c < count(candidates); ++c) {
      candidates[c].constraint = constraint;
      candidates[c].ridge = has_folds ? kTrialRidges[c] : 0.0;
    }
    const Indices columns = where(data_.columns(), [&](Index j) {
      return std::binary_search(choice.inputs.begin(), choice.inputs.end(), input_of_[j]);
    });
    const ScoreTable table = score_candidates(*on_columns(data_, columns), candidates, options_, row_weight);
    double least = kInfinity;
    for (const CandidateScore& score : table.scores) least = std::min(least, cost_of(options_.rule, score));
    return place->second = {least, has_folds ? std::nullopt : std::optional(table.fits[0].row_weight)};
  }

  const Dataset& data_;
  Indices input_of_;
  ChoiceOptions options_;
  std::map<std::tuple<Indices, Index, std::optional<double>>, Outcome> known_;
};

// Under a loss with corners, a trial of hundreds of levels takes minutes. Levels of a few rows each can show
// only a shift of the centre, so such a column must first win under least squares, with y's outliers clipped.
Indices without_clear_losers(const Dataset& data, Indices hopeful, const InputChoice& base,
                             ChoiceOptions options) {
  constexpr Index kDearLevels = 256;
  constexpr Index kFewRows = 10;
  constexpr double kClipped = 0.05;  // On either side.
  const auto is_dear = [&](Index c) {
    const Index levels = data.categories()[c].end - data.categories()[c].begin;
    return levels > kDearLevels && kFewRows * levels > weighted_rows(data);
  };
  const Loss* loss = loss_of(options);
  if (loss == nullptr || !loss->has_scale || std::none_of(hopeful.begin(), hopeful.end(), is_dear))
    return hopeful;
  Data clipped = *data.local();
  const Index rows = clipped.X.rows;
  Mat y = Eigen::Map<const Mat>(clipped.y.data(), rows, clipped.targets);
  if (clipped.offset.size() > 0) y -= Eigen::Map<const Mat>(clipped.offset.data(), rows, clipped.targets);
  const Vec weights = checked_row_weights(data);
  for (auto target : y.colwise()) {
    const double low = weighted_quantile(target, weights, kClipped);
    const double high = weighted_quantile(target, weights, 1 - kClipped);
    target = target.cwiseMax(low).cwiseMin(high);
  }
  clipped.y = {y.data(), y.size()};
  clipped.offset = {};
  options.loss = LossKind::squared;
  const Dataset plain = Dataset(clipped).with_categories(data.categories());
  LevelTrials trials(plain, std::move(options));
  return filtered(std::move(hopeful), [&](Index c) { return !is_dear(c) || trials.gain(base, c) > 0; });
}

}  // namespace

Indices categories_on_trial(const Dataset& data, const ChoiceOptions& options) {
  // A proof refuses categories.
  if (data.categories().empty() || data.local() == nullptr || options.search == Search::exact) return {};
  Index sizes = 0;
  for (const ModelFamily& family : options.families) {
    const Traits traits = traits_of(*family.constraint);
    if (!allows_leaving_out(traits)) return {};
    if (counts_columns(traits)) sizes += family.has_grid ? 2 : 1;
  }
  if (sizes < 2) return {};
  const Terms terms(data.columns(), options);
  Indices kept;
  for (const Index term : checked_keep(options, terms.size()))
    kept = joined(std::move(kept), terms.factors(term));
  sort_unique(kept);
  return where(count(data.categories()), [&](Index c) {
    const Category& category = data.categories()[c];
    return count(category.parents) >= kManyLevels &&
           position_in(kept, category.begin) == position_in(kept, category.end);
  });
}

Indices trial_winners(const Dataset& data, const Indices& waiting, const WithoutCategories& without,
                      const CandidateScore& choice, const ChoiceOptions& options) {
  // A fold takes a row with all its repeats.
  const double rows =
      uses_folds(options.rule) ? size_product(weighted_rows(data)) : observations_of(data, options);
  const double most_levels = kMostLevelsPerRow * rows;
  Indices hopeful = filtered(waiting, [&](Index c) {
    return size_product(data.categories()[c].end - data.categories()[c].begin) < most_levels;
  });
  if (hopeful.empty()) return {};
  ChoiceOptions quick = options;
  quick.search = Search::fast;
  quick.progress = nullptr;
  InputChoice base = inputs_used(without, choice, quick);
  LevelTrials trials(data, quick);
  // A bound may have kept the constant that stands for one from zero.
  for (const Index c : hopeful)
    base.inputs = filtered(std::move(base.inputs), [&](Index input) { return input != trials.input_of(c); });
  hopeful = without_clear_losers(data, std::move(hopeful), base, std::move(quick));

  std::vector<double> gains(data.categories().size());
  for (const Index c : hopeful) gains[c] = trials.gain(base, c);
  std::stable_sort(hopeful.begin(), hopeful.end(), [&](Index a, Index b) { return gains[a] > gains[b]; });
  Indices winners;
  for (const Index c : hopeful) {
    if (!(gains[c] > 0 && trials.gain(base, c) > 0)) continue;
    winners.push_back(c);
    base = base.with(trials.input_of(c));
  }
  return winners;
}

}  // namespace bestlin
