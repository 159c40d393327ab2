// The working-set method for any Loss. It refits on a copy of the set's columns, and only the gradients that
// bring in new ones read X.
#include "solver/newton/newton_search.hpp"

#include <set>

#include "constraints/shared.hpp"
#include "solver/convex/region.hpp"
#include "solver/newton/refiner.hpp"
#include "solver/subset/chains.hpp"
#include "solver/subset/nominations.hpp"

namespace bestlin {
namespace {

constexpr Index kCopyAll = 160;      // With so few columns, rounds would cost more than they save.
constexpr Index kNewcomers = 64;     // The least room for new columns in a round.
constexpr Index kFoldScouting = 2;   // The linear fits have found most of the columns already.
constexpr Index kSubsetRounds = 12;  // Only a guard: a support settles in two to four.
constexpr Index kTwins = 4;  // For each member, of those that correlate with it by at least kLeastLikeness.
constexpr double kLeastLikeness = 0.4;
constexpr std::size_t kMostTwinned = 48;  // Each adds a vector to a pass.

Indices columns_in_use(const Track& track) {
  Indices used;
  for (const Fit& fit : track.fits) used = joined(std::move(used), fit.model.columns);
  sort_unique(used);
  return used;
}

class NewtonSearch final : public Searcher {
 public:
  NewtonSearch(Track& track, const Options& options, const Settings& settings)
      : track_(track),
        options_(options),
        settings_(settings),
        set_(*track.objective),
        traits_(track.family->traits.back()),
        is_convex_(track.family->method() == Method::sparse_convex),
        is_open_(track.fits.size(), true) {
    const Indices used =
        objective().features() <= kCopyAll ? objective().free_columns() : columns_in_use(track);
    set_.add(traits_.groups != nullptr ? Groups(*traits_.groups).of(pick(*traits_.groups, used)) : used);
    // A constraint needs some column to stand on.
    if (set_.size() == 0) offer(Vec::Ones(units()), 1);
  }

  const Objective& objective() const override { return *track_.objective; }

  double enlist(Roster& roster) override {
    roster.copies.push_back(&set_);
    return volume(objective().row_count(), set_.size(), 16, count(track_.fits));
  }

  std::vector<Probe> solve() override {
    const auto refiner = track_.family->method() == Method::subset
                             ? make_subset_refiner(track_, set_, settings_)
                             : make_damped_refiner(track_, &set_, options_, settings_);
    const bool is_brief = !is_convex_ && settings_.effort == Effort::fold;
    const bool is_last =
        set_.is_whole() || (!is_convex_ && round_ == (is_brief ? kFoldScouting : kSubsetRounds));
    std::vector<Probe> probes;
    asking_.clear();
    solved_size_ = set_.size();
    for (Index i = 0, smaller = -1; i < count(track_.fits); ++i) {
      if (!track_.follows(i)) smaller = -1;
      if (is_brief && !is_last && !is_scout(i, smaller)) continue;
      Fit& fit = track_.fits[i];
      if (is_open_[i] || is_brief || (smaller >= 0 && value_of(track_.fits[smaller]) < value_of(fit))) {
        const Indices before = fit.model.columns;
        refiner->refine(i, smaller);
        is_open_[i] = is_convex_ || round_ == 0 || fit.model.columns != before;
        if (!is_last && is_open_[i]) ask(i, probes);
      }
      smaller = i;
    }
    if (settings_.effort > Effort::fast && track_.family->method() == Method::subset) ask_for_twins(probes);
    // A fold that has nothing more to ask goes straight to its last round.
    is_over_ = is_last || (probes.empty() && !is_brief);
    round_ = is_brief && probes.empty() ? kFoldScouting : round_ + 1;
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    const Index targets = track_.targets.size();
    if (probe >= count(asking_) * targets) {
      set_.add_best(answer.values().cwiseAbs(), kTwins, kLeastLikeness);
      return;
    }
    descent_.resize(objective().features(), targets);
    descent_.col(probe % targets) = answer.values();
    if (probe % targets < targets - 1) return;
    const Index i = asking_[probe / targets];
    if (is_convex_) return blame(i);
    const Traits& traits = track_.family->traits[i];
    Vec scores = traits.groups != nullptr ? group_norms(descent_, *traits.groups)
                                          : addition_scores(objective(), descent_.col(0), traits.positive);
    for (const Index unit : units_of(set_.layout())) scores[unit] = 0;
    nominations_.add(scores,
                     Nominations::quota(std::min(traits.count(), units())) +
                         (settings_.effort == Effort::fold ? 0 : kNewcomers),
                     0);
  }

  bool conclude() override {
    const Index before = solved_size_;
    if (!nominations_.empty())
      offer(nominations_.take(),
            std::max(kNewcomers, is_convex_ ? before / 2 : std::min(traits_.count(), units())));
    if (set_.size() == before && (is_convex_ || settings_.effort != Effort::fold)) is_over_ = true;
    track_.is_solved = is_over_;
    return !is_over_ && volume(objective().row_count(), set_.size()) <= GatheredSet::room(objective().rows());
  }

 private:
  // Scores are for columns, or for groups where the set has them.
  Indices units_of(const Indices& columns) const {
    return traits_.groups != nullptr ? pick(*traits_.groups, columns) : columns;
  }
  Index units() const {
    return traits_.groups != nullptr ? *std::max_element(traits_.groups->begin(), traits_.groups->end()) + 1
                                     : objective().features();
  }

  void offer(Vec scores, Index columns) {
    if (traits_.groups == nullptr) {
      set_.add_best(std::move(scores), columns, 0);
    } else {
      set_.add_best_groups(std::move(scores), *traits_.groups,
                           std::max<Index>(columns * units() / objective().features(), 4), 0);
    }
  }

  // Doubling sizes of the least and the middle ridge want nearly all the columns that the other fits do.
  bool is_scout(Index i, Index last_scout) const {
    const double ridge = track_.candidate(i).ridge;
    const auto& traits = track_.family->traits;
    return (ridge == track_.candidate(0).ridge || ridge == track_.candidate(count(traits) / 2).ridge) &&
           (last_scout < 0 || traits[i].size >= 2 * traits[last_scout].size || i + 1 == count(traits) ||
            !track_.follows(i + 1));
  }

  void ask(Index i, std::vector<Probe>& probes) {
    asking_.push_back(i);
    for (Probe& probe :
         track_.fits[i].model.probes(objective().subset(), track_.targets.begin, settings_.loss))
      probes.push_back(std::move(probe));
  }

  // A column that is much like a member has almost no gradient, and yet may be the better of the two.
  void ask_for_twins(std::vector<Probe>& probes) {
    for (const Index i : asking_) {
      for (const Index column : track_.fits[i].model.columns) {
        if (twinned_.size() < kMostTwinned && twinned_.insert(column).second)
          probes.push_back(objective().column_probe(column));
      }
    }
  }

  // A convex set's fit is stationary on all of X once no outside column pulls harder than those inside.
  void blame(Index i) {
    const Traits& traits = track_.family->traits[i];
    const Model& model = track_.fits[i].model;
    for (Index m = 0; m < count(model.columns); ++m) {
      const Index j = model.columns[m];
      if (!objective().is_kept(j))
        descent_.row(j) -=
            track_.candidate(i).ridge * objective().shrinkage(j) * objective().norm(j) * model.coef.row(m);
    }
    // A gradient this small can gain no more than the tolerance.
    const double noise =
        std::sqrt(settings_.tol *
                  std::max(value_of(track_.fits[i]), settings_.tol * objective().total(track_.targets)) *
                  settings_.loss->curvature_scale()) /
        100;
    Vec scores = pulls_of(traits, denoised(traits, descent_, noise),
                          objective().scales(sequence(0, objective().features())));
    const Indices inside = units_of(set_.columns());
    double level = traits.size_kind == Size::none ? 0.0 : pick_rows(scores, inside).maxCoeff();
    if (traits.size_kind == Size::radius) level = std::max(level, 0.0);
    for (const Index unit : traits.groups != nullptr ? inside : set_.layout()) scores[unit] = -kInfinity;
    is_open_[i] = scores.maxCoeff() > level && traits.size + (traits.size_kind == Size::none ? 1 : 0) > 0;
    // Columns just under the level will often cross it after the next refit.
    if (is_open_[i])
      nominations_.add(scores, std::max(kNewcomers, count(model.columns) / 2), level - 0.1 * std::abs(level));
  }

  Track& track_;
  const Options& options_;
  Settings settings_;
  GatheredSet set_;
  const Traits& traits_;  // Of the largest set.
  bool is_convex_;
  std::vector<bool> is_open_;  // Whether a fit may still gain from new columns.
  std::set<Index> twinned_;
  Index solved_size_ = 0;
  Index round_ = 0;
  bool is_over_ = false;
  Indices asking_;
  Mat descent_;
  Nominations nominations_;
};

}  // namespace

std::unique_ptr<Searcher> make_newton_search(Track& track, const Options& options, const Settings& settings) {
  return std::make_unique<NewtonSearch>(track, options, settings);
}

double likely_copy(const Track& track) {
  const Objective& objective = *track.objective;
  const Index columns = std::min(objective.features(), 2 * count(columns_in_use(track)) + kCopyAll);
  return volume(objective.row_count(), columns + objective.targets());
}

}  // namespace bestlin
