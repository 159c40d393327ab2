#include "api/grid_search.hpp"

#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "loss/loss.hpp"
#include "stats/evidence.hpp"
#include "stats/stages.hpp"

namespace bestlin {
namespace {

// A training error so many times the held-out one shows that the folds found more than the final search.
constexpr double kDoubtfulRatio = 2;

double size_as_stated(const Constraint& constraint) {
  const Traits traits = traits_of(constraint);
  return traits.size_kind == Size::none ? kInfinity : std::abs(traits.size);
}

class GridSearch {
 public:
  GridSearch(const Dataset& data, const ChoiceOptions& options) : data_(data), options_(options) {
    const double most =
        uses_folds(options.rule) ? kInfinity : observations_of(data, options) / kRowsPerColumn;
    const auto max_k =
        static_cast<Index>(std::min({size_product(options.max_k), std::max(most, 1.0), kLargestCount}));
    for (const ModelFamily& family : options.families) {
      grids_.emplace_back(data, family,
                          family.has_grid ? automatic_grid(data, *family.constraint, max_k, true, options)
                                          : std::vector<GridPoint>{{size_as_stated(*family.constraint)}},
                          options);
    }
  }

  Comparison run() {
    do {
      score_grids();
    } while (open_next_stages());
    // The grid's steps may have skipped the true count, which would force false columns in.
    while (!leader().skipped.empty() && wants_every_size(options_.rule, table_, best_)) {
      const Index family = best().family;
      grids_[family].points = with_skipped_counts(grids_[family].points, leader_place());
      forget([&](const CandidateScore& score) { return score.family == family; });
      score_grids();
    }
    // Where the noise is low, the error has a narrow dip near the true norm, and at a small alpha.
    if (uses_folds(options_.rule) && !leader().refining.empty()) refine();
    const bool is_average = options_.rule == Rule::average;
    if (is_average) note_weights(data_, options_, *rounding_, table_.scores);
    // An average that holds a model of all the columns lacks no larger one.
    const auto is_unconstrained = [](const ModelFamily& family) {
      return traits_of(*family.constraint).method == Method::least_squares;
    };
    const bool is_at_grid_end =
        leader().ends_grid &&
        !(is_average && std::any_of(options_.families.begin(), options_.families.end(), is_unconstrained));
    const auto hints = std::make_shared<const RefitHints>(refit_hints());
    return {std::move(table_.scores), best_, is_at_grid_end, {}, hints};
  }

 private:
  using Key = std::tuple<Index, double, double>;
  static Key key(const CandidateScore& score) { return {score.family, score.size, score.ridge}; }

  const CandidateScore& best() const { return table_.scores[best_]; }
  const GridPoint& leader() const { return grids_[best().family].points[leader_place()]; }

  Index leader_place() const {
    const std::vector<GridPoint>& points = grids_[best().family].points;
    const auto is_best = [&](const GridPoint& point) { return point.size == best().size; };
    return std::find_if(points.begin(), points.end(), is_best) - points.begin();
  }

  std::vector<CandidateScore> candidates() const {
    std::vector<CandidateScore> all;
    for (Index family = 0; family < count(grids_); ++family) {
      const StagedGrid& grid = grids_[family];
      for (const GridPoint& point : grid.points) {
        CandidateScore candidate;
        candidate.family = family;
        candidate.constraint = member_of(options_.families[family], point.size);
        candidate.size = point.size;
        for (Index r = 0; r < count(grid.ridges()); ++r) {
          if (grid.is_open(point.size, r)) all.emplace_back(candidate).ridge = grid.ridges()[r];
        }
      }
    }
    return all;
  }

  // A search for a subset depends on the sizes before it, as a convex fit does not.
  template <class Test>
  void forget(Test is_stale) {
    std::vector<CandidateScore>& scores = table_.scores;
    scores.erase(std::remove_if(scores.begin(), scores.end(), is_stale), scores.end());
  }

  // Scores the open candidates that have no score yet.
  void score_grids() {
    // The scores share one value of an estimated parameter, which depends on all the candidates.
    const Loss* loss = loss_of(options_);
    if (!uses_folds(options_.rule) || (loss != nullptr && loss->estimates_parameter)) table_ = {};
    std::map<Key, CandidateScore> known;
    for (CandidateScore& score : table_.scores) known.try_emplace(key(score), std::move(score));
    std::vector<CandidateScore> all = candidates();
    const Indices fresh = where(count(all), [&](Index c) { return known.count(key(all[c])) == 0; });
    std::vector<CandidateScore> unscored;
    for (const Index c : fresh) unscored.push_back(all[c]);
    table_ = fresh.empty() ? ScoreTable() : score_candidates(data_, std::move(unscored), options_);
    for (CandidateScore& score : all) {
      if (const auto found = known.find(key(score)); found != known.end()) score = found->second;
    }
    for (Index i = 0; i < count(table_.models); ++i)
      models_[key(all[fresh[i]])] = std::move(table_.models[i]);
    for (Index i = 0; i < count(fresh); ++i) all[fresh[i]] = std::move(table_.scores[i]);
    table_.scores = std::move(all);
    if (!rounding_) rounding_ = rounding_loss(data_, options_.loss);  // y has been checked by now.
    best_ = best_score(options_.rule, table_, *rounding_);
  }

  ScoreCurve curve_of(Index family, double ridge) const {
    ScoreCurve curve;
    for (const CandidateScore& score : table_.scores) {
      if (score.family == family && score.ridge == ridge &&
          (curve.empty() || curve.back()->size != score.size))
        curve.push_back(&score);
    }
    return curve;
  }

  // Returns whether there is more to score.
  bool open_next_stages() {
    const auto held_back = [&](const CandidateScore& score) { return held_back_at(data_, score, options_); };
    bool goes_on = false;
    for (Index family = 0; family < count(grids_); ++family) {
      StagedGrid& grid = grids_[family];
      std::vector<ScoreCurve> curves;
      for (const double ridge : grid.ridges()) curves.push_back(curve_of(family, ridge));
      for (const Index r : grid.advance(curves, held_back)) {
        goes_on = true;
        forget([&](const CandidateScore& score) {
          return score.family == family && score.ridge == grid.ridges()[r] && !score.constraint->convex();
        });
      }
    }
    return goes_on;
  }

  void refine() {
    StagedGrid& grid = grids_[best().family];
    const std::vector<double> sizes = leader().refining;
    for (const double size : sizes) grid.points.push_back({size});
    std::stable_sort(grid.points.begin(), grid.points.end(), [&](const GridPoint& a, const GridPoint& b) {
      return grid.rank_of(a.size) < grid.rank_of(b.size);
    });
    score_grids();
  }

  RefitHints refit_hints() {
    RefitHints hints;
    if (!uses_folds(options_.rule)) {
      hints.rival = std::move(table_.fits[best_].fit);
    } else if (options_.rule == Rule::average) {
      ModelSum& average = hints.average.emplace();
      for (const CandidateScore& score : table_.scores) {
        if (score.weight > 0)
          average.add(models_.at(key(score)), score.weight / size_product(count(options_.folds)));
      }
    } else if (traits_of(*best().constraint).method == Method::subset) {
      for (const CandidateScore& score : table_.scores) {
        if (&score == &best()) hints.chosen = count(hints.counts);
        if (is_same_kind(score, best()) && score.ridge == best().ridge) hints.counts.push_back(score.size);
      }
      if (options_.loss == LossKind::squared)
        hints.doubtful_loss = kDoubtfulRatio * best().mean_loss + *rounding_;
    }
    return hints;
  }

  const Dataset& data_;
  const ChoiceOptions& options_;
  std::vector<StagedGrid> grids_;
  std::optional<double> rounding_;
  ScoreTable table_;
  std::map<Key, ModelSum> models_;
  Index best_ = 0;
};

}  // namespace

std::shared_ptr<const Constraint> member_of(const ModelFamily& family, double size) {
  return family.has_grid ? traits_of(*family.constraint).resized(size) : family.constraint;
}

Comparison search_grids(const Dataset& data, const ChoiceOptions& options) {
  return GridSearch(data, options).run();
}

}  // namespace bestlin
