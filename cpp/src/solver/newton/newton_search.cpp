// The working-set method for any Loss. It refits on a copy of the set's columns, and only the gradients that
// bring in new ones read X.
#include "solver/newton/newton_search.hpp"

#include <set>

#include "linalg/groups.hpp"
#include "runtime/thresholds.hpp"
#include "solver/conditioned/rules.hpp"
#include "solver/newton/pulls.hpp"
#include "solver/newton/refiner.hpp"
#include "solver/subset/nominations.hpp"

namespace bestlin {
namespace {

// With so few entries, or so few columns and not too many, rounds would cost more than they save.
constexpr double kFewEntries = 1.5e6;
constexpr Index kFewColumns = 160;
constexpr Index kNewcomers = 64;     // The least room for new columns in a round.
constexpr Index kFoldScouting = 2;   // The start has found most of the columns already.
constexpr Index kSubsetRounds = 12;  // Only a guard: a support settles in two to four.
constexpr Index kTwins = 4;  // For each member, of those that correlate with it by at least kLeastLikeness.
constexpr double kLeastLikeness = 0.4;
constexpr std::size_t kMostTwinned = 48;  // Each adds a vector to a pass.
constexpr Index kCrowdedFits = 2;

double largest_count(const Track& track) {
  const Traits& largest = track.family->traits.back();
  return largest.size_kind == Size::count ? largest.size : 0.0;
}

bool is_copied_whole(const Track& track) {
  const Index p = track.objective->features();
  const double entries = volume(track.objective->row_count(), p);
  if (p <= threshold(kFewColumns, 4))
    return entries <= 4 * kFewEntries || volume(p) <= 2 * largest_count(track);
  return entries <= threshold(kFewEntries, 0) && !is_started(track.fits[0]);
}

Indices columns_in_use(const Track& track) {
  Indices used;
  for (const Fit& fit : track.fits) used = joined(std::move(used), fit.model.columns);
  sort_unique(used);
  return used;
}

// What both kinds of search share: the set, its refiner, and the gradients of some fits.
class CopySearch : public Searcher {
 public:
  CopySearch(Track& track, const Settings& settings)
      : track_(track), settings_(settings), set_(*track.objective), traits_(track.family->traits.back()) {
    if (traits_.side != nullptr) rules_.emplace(objective(), traits_, settings.monomials);
    set_.add(whole_units(is_copied_whole(track) ? objective().free_columns() : columns_in_use(track)));
    if (set_.size() > 0) return;
    // The moments hold the first gradient of most losses. For the rest, a constraint needs some column to
    // stand on.
    const bool is_telling = !settings.loss->ties_rows;
    const Mat slope = objective().correlation(track.targets);
    offer(is_telling ? scores_of(slope, {}) : Vec::Ones(units()), is_telling ? first_size() : 1, -kInfinity);
    is_blind_ = !is_telling;
  }

  const Objective& objective() const final { return *track_.objective; }

  double enlist(Roster& roster) final {
    if (rules_) set_.add(rules_->completed(joined(set_.columns(), rules_->first_columns(traits_.count()))));
    roster.copies.push_back(&set_);
    return volume(objective().row_count(), set_.size(), 16, count(track_.fits));
  }

 protected:
  Index first_size() const {
    const Index few = threshold(kNewcomers, 1);
    const Index k = traits_.size_kind == Size::count ? std::min(traits_.count(), units()) : few;
    return (k + std::max(std::min(k, few), threshold<Index>(16, 1))) * objective().features() / units();
  }

  // Scores are for columns, or for groups where the set has them.
  Indices units_of(const Indices& columns) const {
    Indices units = traits_.units_of(columns);
    sort_unique(units);
    return units;
  }
  Indices whole_units(const Indices& columns) const {
    return traits_.groups != nullptr && !columns.empty() ? Groups(*traits_.groups).of(units_of(columns))
                                                         : columns;
  }

  Index units() const {
    return traits_.groups != nullptr ? *std::max_element(traits_.groups->begin(), traits_.groups->end()) + 1
                                     : objective().features();
  }

  // What each would gain if it were orthogonal to the support, but for the curvature.
  Vec scores_of(const Mat& descent, const Indices& support) const {
    if (rules_) return rules_->pulls(descent, support);
    const Eigen::ArrayXd variance = objective().variance();
    const Vec units = (variance > 1e-13).select(variance.rsqrt(), 0.0);
    const Mat pulls = units.asDiagonal() * descent.cwiseMax(traits_.positive ? 0.0 : -kInfinity);
    return traits_.groups != nullptr ? group_norms(pulls, *traits_.groups) : Vec(pulls.cwiseAbs());
  }

  void offer(Vec scores, Index columns, double floor = 0) {
    if (traits_.groups == nullptr) {
      set_.add_best(std::move(scores), columns, floor);
      return;
    }
    // A group of kept columns alone would add nothing.
    Vec is_free = Vec::Zero(scores.size());
    for (const Index j : objective().free_columns()) is_free[(*traits_.groups)[j]] = 1;
    set_.add_best_groups((is_free.array() > 0).select(scores, -kInfinity), *traits_.groups,
                         std::max<Index>(columns * units() / objective().features(), 4), floor);
  }

  void ask(Index i, std::vector<Probe>& probes) {
    asking_.push_back(i);
    for (Probe& probe :
         track_.fits[i].model.probes(objective().subset(), track_.targets.begin, settings_.loss))
      probes.push_back(std::move(probe));
  }

  // Returns the fit whose gradient this answer completes, or −1.
  Index receive(Index probe, const Answer& answer) {
    const Index targets = track_.targets.size();
    descent_.resize(objective().features(), targets);
    descent_.col(probe % targets) = answer.values();
    return probe % targets == targets - 1 ? asking_[probe / targets] : -1;
  }

  // Ends a round. A copy that has outgrown its room leaves the track unsolved.
  bool goes_on(bool is_over) {
    track_.is_solved = is_over;
    return !is_over && volume(objective().row_count(), set_.size()) <= GatheredSet::room(objective().rows());
  }

  Track& track_;
  Settings settings_;
  GatheredSet set_;
  const Traits& traits_;  // Of the largest set.
  std::optional<SupportRules> rules_;
  bool is_blind_ = false;  // Whether the set was chosen without a gradient.
  Indices asking_;
  Mat descent_;
  Nominations nominations_;
};

// For Method::subset, Method::groups and Method::conditioned.
class SupportSearch final : public CopySearch {
 public:
  SupportSearch(Track& track, const Settings& settings)
      : CopySearch(track, settings),
        is_open_(track.fits.size(), true),
        persistence_(track.fits.size()),
        round_(is_blind_ ? -1 : 0) {}

  std::vector<Probe> solve() override {
    const auto refiner = (rules_ ? make_conditioned_refiner : make_subset_refiner)(track_, set_, settings_);
    const bool is_last = set_.is_whole() || round_ == (is_fold() ? kFoldScouting : kSubsetRounds);
    std::vector<Probe> probes;
    asking_.clear();
    for (Index i = 0, smaller = -1; i < count(track_.fits); ++i) {
      if (!track_.follows(i)) smaller = -1;
      if (is_fold() && !is_last && !is_scout(i, smaller)) continue;
      Fit& fit = track_.fits[i];
      if (is_open_[i] || is_fold() || (smaller >= 0 && value_of(track_.fits[smaller]) < value_of(fit))) {
        const Indices before = fit.model.columns;
        refiner->refine(i, smaller);
        const auto has_moved = [&] { return round_ <= 0 || fit.model.columns != before; };
        if ((is_last || !has_moved()) && persistence_[i]++ < 2) refiner->persist(i);
        is_open_[i] = has_moved();
        if (!is_last && is_open_[i]) ask(i, probes);
      }
      smaller = i;
    }
    if (settings_.effort > Effort::fast && round_ >= 0) ask_for_twins(probes);
    // A fold that has nothing more to ask goes straight to its last round.
    is_over_ = is_last || (probes.empty() && !is_fold());
    round_ = is_fold() && probes.empty() ? kFoldScouting : round_ + 1;
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    if (probe >= count(asking_) * track_.targets.size()) {
      set_.add(whole_units(highest_outside(answer.values().cwiseAbs())));
      return;
    }
    const Index i = receive(probe, answer);
    if (i < 0) return;
    Vec scores = scores_of(descent_, track_.fits[i].model.columns);
    for (const Index unit : units_of(set_.layout())) scores[unit] = 0;
    const Index k = std::min(track_.traits(i).count(), units());
    nominations_.add(scores, Nominations::quota(k) + (is_fold() && round_ > 0 ? 0 : kNewcomers + k / 2), 0);
  }

  bool conclude() override {
    // The copy of a tall X is dear, and its few columns hide little.
    const bool is_tall = objective().row_count() > 16 * objective().features();
    const Index k = std::min(traits_.count(), units());
    if (!nominations_.empty())
      offer(nominations_.take(), round_ == 0 ? first_size()
                                 : is_tall   ? std::max(kNewcomers / 4, k / 2)
                                             : std::max(kNewcomers, k));
    return goes_on(is_over_);
  }

 private:
  bool is_fold() const { return settings_.effort == Effort::fold; }

  // Doubling sizes of the least and the middle ridge want nearly all the columns that the other fits do.
  bool is_scout(Index i, Index last_scout) const {
    const double ridge = track_.ridge(i);
    const auto& traits = track_.family->traits;
    return (ridge == track_.ridge(0) || ridge == track_.ridge(count(traits) / 2)) &&
           (last_scout < 0 || traits[i].size >= 2 * traits[last_scout].size || i + 1 == count(traits) ||
            !track_.follows(i + 1));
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

  Indices highest_outside(Vec likeness) const {
    for (const Index j : set_.layout()) likeness[j] = 0;
    return highest(likeness, kTwins, kLeastLikeness);
  }

  std::vector<bool> is_open_;  // Whether a fit may still gain from new columns.
  std::vector<int> persistence_;
  std::set<Index> twinned_;
  Index round_;
  bool is_over_ = false;
};

// For Method::sparse_convex.
class ConvexSearch final : public CopySearch {
 public:
  ConvexSearch(Track& track, const Options& options, const Settings& settings)
      : CopySearch(track, settings),
        options_(options),
        is_open_(track.fits.size(), true),
        scale_(objective().scales()) {}

  std::vector<Probe> solve() override {
    if (!refiner_ || !refiner_->take_new_columns()) {
      refiner_ = settings_.loss->is_convex() ? make_convex_refiner(track_, set_, settings_)
                                             : make_damped_refiner(track_, &set_, options_, settings_);
    }
    std::vector<Probe> probes;
    asking_.clear();
    // Once a solution fills much of the set, larger ones wait: they would only ask for the wrong columns.
    for (Index i = 0, crowded = 0; i < count(track_.fits) && crowded < kCrowdedFits; ++i) {
      if (!is_open_[i]) continue;
      refiner_->refine(i, track_.follows(i) ? i - 1 : -1);
      is_open_[i] = !set_.is_whole();
      if (set_.is_whole()) continue;
      if (2 * count(track_.fits[i].model.columns) > set_.size() && settings_.loss->is_convex()) ++crowded;
      ask(i, probes);
    }
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    const Index i = receive(probe, answer);
    if (i < 0) return;
    const Traits& traits = track_.traits(i);
    Fit& fit = track_.fits[i];
    for (Index m = 0; m < count(fit.model.columns); ++m) {
      const Index j = fit.model.columns[m];
      if (!objective().is_kept(j))
        descent_.row(j) -=
            track_.ridge(i) * objective().shrinkage(j) * objective().norm(j) * fit.model.coef.row(m);
    }
    // A gradient this small can gain no more than the tolerance.
    const double left = std::min(value_of(fit), track_.baseline.left);
    const double noise = std::sqrt(settings_.tol * std::max(left, settings_.tol * track_.baseline.magnitude) *
                                   track_.baseline.curvature) /
                         100;
    Pulls pulls(traits, descent_, scale_, set_.columns(), noise,
                traits.penalty != nullptr ? traits.penalty->alpha() * objective().weight() : 0.0);
    for (const Index j : traits.groups == nullptr ? objective().kept() : Indices())
      pulls.scores[j] = -kInfinity;
    const bool is_point = traits.size == 0 && traits.unpriced().empty() &&
                          (traits.size_kind == Size::radius || traits.size_kind == Size::total);
    if (is_point && fit.alpha)
      fit.alpha = std::max(*fit.alpha, pulls.scores.maxCoeff() / objective().weight());
    is_open_[i] = pulls.any() && !is_point && fit.has_minimum;
    // The last fit looks ahead for those that wait.
    const bool leads = i == asking_.back() && i + 1 < count(track_.fits);
    if (is_open_[i] || leads)
      nominations_.add(pulls.scores, std::max(kNewcomers, count(fit.model.columns) / 2),
                       pulls.near(leads ? 0.3 : 0.1));
  }

  bool conclude() override {
    if (!nominations_.empty()) offer(nominations_.take(), std::max(kNewcomers, set_.size() / 2));
    return goes_on(std::find(is_open_.begin(), is_open_.end(), true) == is_open_.end());
  }

 private:
  const Options& options_;
  std::vector<bool> is_open_;
  Vec scale_;
  std::unique_ptr<Refiner> refiner_;
};

}  // namespace

std::unique_ptr<Searcher> make_newton_search(Track& track, const Options& options, const Settings& settings) {
  if (track.family->method() == Method::sparse_convex)
    return std::make_unique<ConvexSearch>(track, options, settings);
  return std::make_unique<SupportSearch>(track, settings);
}

double likely_copy(const Track& track) {
  const Objective& objective = *track.objective;
  const double chosen = std::max(volume(count(columns_in_use(track))), largest_count(track));
  return volume(objective.row_count()) *
         (std::min(volume(objective.features()), 2 * chosen + kNewcomers) + volume(objective.targets()));
}

}  // namespace bestlin
