// The working-set method for any Loss. It refits on a copy of the set's columns, and only the gradients that
// bring in new ones read X.
#include "solver/newton/newton_search.hpp"

#include <set>

#include "linalg/groups.hpp"
#include "runtime/thresholds.hpp"
#include "solver/convex/convex_search.hpp"
#include "solver/convex/kkt.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/subset/shortlist.hpp"
#include "solver/subset/support_rules.hpp"

namespace bestlin {
namespace {

// With so few entries, or so few columns and not too many, rounds would cost more than they save.
constexpr double kFewEntries = 1.5e6;
constexpr Index kFewColumns = 160;
constexpr Index kNewcomers = 64;  // The least room for new columns in a round.
constexpr Index kFitsInARound =
    14;  // Of a convex path. Later ones would mostly be solved on the wrong columns.
constexpr Index kFoldScouting = 2;   // The start has found most of the columns already.
constexpr Index kSubsetRounds = 12;  // Only a guard: a support settles in two to four.
constexpr Index kTwins = 4;  // For each member, of those that correlate with it by at least kLeastLikeness.
constexpr double kLeastLikeness = 0.4;
constexpr std::size_t kMostTwinned = 48;  // Each adds a vector to a pass.

double largest_count(const NewtonPath& path) {
  const Traits& largest = path.family->traits(path.family->last());
  return largest.size_kind == Size::count ? largest.size : 0.0;
}

bool is_copied_whole(const NewtonPath& path) {
  const Index p = path.objective->features();
  const double entries = size_product(path.objective->row_count(), p);
  if (p <= threshold(kFewColumns, 4))
    return entries <= 4 * kFewEntries || size_product(p) <= 2 * largest_count(path);
  const bool is_lasso_path =
      path.family->method() == Method::sparse_convex && count(path.fits) >= kFitsInARound;
  return entries <= threshold(kFewEntries, 0) && !is_started(path.fits[0]) && !is_lasso_path;
}

Indices columns_in_use(const NewtonPath& path) {
  Indices used;
  for (const Fit& fit : path.fits) used = joined(std::move(used), fit.model.columns);
  sort_unique(used);
  return used;
}

// What both kinds of search share: the set, and the ranking of the columns outside it.
class CopySearch : public Searcher {
 public:
  CopySearch(NewtonPath& path, const Settings& settings)
      : path_(path),
        settings_(settings),
        set_(*path.objective),
        traits_(path.family->traits(path.family->last())) {
    if (traits_.side != nullptr) rules_.emplace(objective(), traits_, settings.monomials);
    set_.add(whole_column_groups(is_copied_whole(path) ? objective().free_columns() : columns_in_use(path)));
    if (set_.size() > 0) return;
    // The moments hold the first gradient of most losses. For the rest, a constraint needs some column to
    // stand on.
    const bool is_telling = !settings.loss->has_ties();
    const Mat slope = objective().correlation(path.targets);
    offer(is_telling ? scores_of(slope, {}) : Vec::Ones(column_groups()), is_telling ? first_size() : 1,
          -kInfinity);
    is_blind_ = !is_telling;
  }

  const Objective& objective() const final { return *path_.objective; }

  double enlist(Roster& roster) final {
    if (rules_) set_.add(rules_->completed(joined(set_.columns(), rules_->first_columns(traits_.count()))));
    roster.copies.push_back(&set_);
    return size_product(objective().row_count(), set_.size(), 16, count(path_.fits));
  }

 protected:
  Index first_size() const {
    const Index few = threshold(kNewcomers, 1);
    const Index k = traits_.size_kind == Size::count ? std::min(traits_.count(), column_groups()) : few;
    return (k + std::max(std::min(k, few), threshold<Index>(16, 1))) * objective().features() /
           column_groups();
  }

  // Scores are for columns, or for groups where the set has them.
  Indices column_groups_of(const Indices& columns) const {
    Indices column_groups = traits_.column_groups_of(columns);
    sort_unique(column_groups);
    return column_groups;
  }
  Indices whole_column_groups(const Indices& columns) const {
    return traits_.groups != nullptr && !columns.empty()
               ? Groups(*traits_.groups).of(column_groups_of(columns))
               : columns;
  }

  Index column_groups() const {
    return traits_.groups != nullptr ? *std::max_element(traits_.groups->begin(), traits_.groups->end()) + 1
                                     : objective().features();
  }

  // What each would gain if it were orthogonal to the support, but for the curvature.
  Vec scores_of(const Mat& neg_gradient, const Indices& support) const {
    if (rules_) return rules_->scores(neg_gradient, support);
    const Eigen::ArrayXd variance = objective().variance();
    const Vec inverse_norms = (variance > 1e-13).select(variance.rsqrt(), 0.0);
    const Mat slopes =
        inverse_norms.asDiagonal() * neg_gradient.cwiseMax(traits_.positive ? 0.0 : -kInfinity);
    return traits_.groups != nullptr ? group_norms(slopes, *traits_.groups) : Vec(slopes.cwiseAbs());
  }

  void offer(Vec scores, Index columns, double floor = 0) {
    set_.add_best_column_groups(std::move(scores), traits_.groups, columns, floor);
  }

  void add_gradient_probes(Index i, std::vector<Probe>& probes) const {
    for (Probe& probe :
         path_.fits[i].model.probes(objective().row_set(), path_.targets.begin, settings_.loss))
      probes.push_back(std::move(probe));
  }

  // Ends a round. A copy that has outgrown its room leaves the path unsolved.
  bool goes_on(bool is_over) {
    path_.is_solved = is_over;
    return !is_over &&
           size_product(objective().row_count(), set_.size()) <= GatheredSet::room(objective().rows());
  }

  NewtonPath& path_;
  Settings settings_;
  GatheredSet set_;
  const Traits& traits_;  // Of the largest set.
  std::optional<SupportRules> rules_;
  bool is_blind_ = false;  // Whether the set was chosen without a gradient.
  Shortlist shortlist_;
};

// For Method::subset, Method::groups and Method::conditioned.
class SupportSearch final : public CopySearch {
 public:
  SupportSearch(NewtonPath& path, const Settings& settings)
      : CopySearch(path, settings),
        requests_(path.targets.size()),
        is_open_(path.fits.size(), true),
        persistence_(path.fits.size()),
        round_(is_blind_ ? -1 : 0) {}

  std::vector<Probe> solve() override {
    const auto solver = (rules_ ? make_conditioned_refiner : make_subset_refiner)(path_, set_, settings_);
    const bool is_last = set_.is_whole() || round_ == (is_fold() ? kFoldScouting : kSubsetRounds);
    std::vector<Probe> probes;
    requests_.clear();
    for (Index i = 0, smaller = -1; i < count(path_.fits); ++i) {
      if (!path_.follows(i)) smaller = -1;
      if (is_fold() && !is_last && !is_scout(i, smaller)) continue;
      Fit& fit = path_.fits[i];
      if (is_open_[i] || is_fold() || (smaller >= 0 && value_of(path_.fits[smaller]) < value_of(fit))) {
        const Indices before = fit.model.columns;
        solver->refine(i, smaller);
        const auto has_moved = [&] { return round_ <= 0 || fit.model.columns != before; };
        if ((is_last || !has_moved()) && persistence_[i]++ < 2) solver->persist(i);
        is_open_[i] = has_moved();
        if (!is_last && is_open_[i]) requests_.add(i);
      }
      smaller = i;
    }
    for (const Index i : requests_.fits()) add_gradient_probes(i, probes);
    if (settings_.effort > Effort::fast && round_ >= 0) ask_for_twins(probes);
    // A fold that has nothing more to ask goes straight to its last round.
    is_over_ = is_last || (probes.empty() && !is_fold());
    round_ = is_fold() && probes.empty() ? kFoldScouting : round_ + 1;
    return probes;
  }

  void review(Index probe, const Answer& answer) override {
    if (probe >= requests_.probes()) {
      set_.add(whole_column_groups(highest_outside(answer.values().cwiseAbs())));
      return;
    }
    const std::optional<Index> i = requests_.receive(probe, answer);
    if (!i) return;
    Vec scores = scores_of(requests_.neg_gradient(), path_.fits[*i].model.columns);
    for (const Index column_group : column_groups_of(set_.layout())) scores[column_group] = 0;
    const Index k = std::min(path_.traits(*i).count(), column_groups());
    shortlist_.add(scores, Shortlist::quota(k) + (is_fold() && round_ > 0 ? 0 : kNewcomers + k / 2), 0);
  }

  bool conclude() override {
    // The copy of a tall X is dear, and its few columns hide little.
    const bool is_tall = objective().row_count() > 16 * objective().features();
    const Index k = std::min(traits_.count(), column_groups());
    if (!shortlist_.empty())
      offer(shortlist_.take(), round_ == 0 ? first_size()
                               : is_tall   ? std::max(kNewcomers / 4, k / 2)
                                           : std::max(kNewcomers, k));
    return goes_on(is_over_);
  }

 private:
  bool is_fold() const { return settings_.effort == Effort::fold; }

  // Doubling sizes of the least and the middle ridge want nearly all the columns that the other fits do.
  bool is_scout(Index i, Index last_scout) const {
    const double ridge = path_.ridge(i);
    const Index fits = count(path_.fits);
    return (ridge == path_.ridge(0) || ridge == path_.ridge(fits / 2)) &&
           (last_scout < 0 || path_.traits(i).size >= 2 * path_.traits(last_scout).size || i + 1 == fits ||
            !path_.follows(i + 1));
  }

  // A column that is much like a member has almost no gradient, and yet may be the better of the two.
  void ask_for_twins(std::vector<Probe>& probes) {
    for (const Index i : requests_.fits()) {
      for (const Index column : path_.fits[i].model.columns) {
        if (twinned_.size() < kMostTwinned && twinned_.insert(column).second)
          probes.push_back(objective().column_probe(column));
      }
    }
  }

  Indices highest_outside(Vec likeness) const {
    for (const Index j : set_.layout()) likeness[j] = 0;
    return highest(likeness, kTwins, kLeastLikeness);
  }

  GradientRequests requests_;
  std::vector<bool> is_open_;  // Whether a fit may still gain from new columns.
  std::vector<int> persistence_;
  std::set<Index> twinned_;
  Index round_;
  bool is_over_ = false;
};

// For Method::sparse_convex.
class ProximalSearch final : public ConvexSearch<CopySearch> {
 public:
  ProximalSearch(NewtonPath& path, const Options& options, const Settings& settings)
      : ConvexSearch(count(path.fits), path.targets.size(), kCrowdedFits, path, settings),
        options_(options),
        scale_(objective().scales()) {}

 private:
  void begin_round() override {
    solved_ = 0;
    if (solver_ && solver_->take_new_columns()) return;
    solver_ = settings_.loss->is_convex() ? make_proximal_newton(path_, set_, settings_)
                                          : make_irls(path_, &set_, options_, settings_);
  }

  Outcome solve_on_set(Index i) override {
    solver_->refine(i, path_.follows(i) ? i - 1 : -1);
    if (set_.is_whole()) return Outcome::settled;
    const bool is_crowded =
        ++solved_ >= kFitsInARound || 5 * count(path_.fits[i].model.columns) > 3 * set_.size();
    return is_crowded && settings_.loss->is_convex() ? Outcome::crowded : Outcome::unchecked;
  }

  void add_probes(Index i, std::vector<Probe>& probes) override { add_gradient_probes(i, probes); }

  bool check(Index i, Mat& neg_gradient, const Answer& /*last*/) override {
    const Traits& traits = path_.traits(i);
    Fit& fit = path_.fits[i];
    for (Index m = 0; m < count(fit.model.columns); ++m) {
      const Index j = fit.model.columns[m];
      if (!objective().is_kept(j))
        neg_gradient.row(j) -=
            path_.ridge(i) * objective().shrinkage(j) * objective().norm(j) * fit.model.coef.row(m);
    }
    // A gradient this small can gain no more than the tolerance.
    const double left = std::min(value_of(fit), path_.baseline.left);
    const double noise = std::sqrt(settings_.tol * std::max(left, settings_.tol * path_.baseline.magnitude) *
                                   path_.baseline.curvature) /
                         100;
    const KktCheck kkt(traits, neg_gradient, scale_, set_.columns(), objective().kept(), noise,
                       traits.rate(objective().weight()));
    const bool is_point = traits.size == 0 && traits.unpriced().empty() &&
                          (traits.size_kind == Size::radius || traits.size_kind == Size::total);
    if (is_point && fit.alpha) fit.alpha = std::max(*fit.alpha, kkt.scores.maxCoeff() / objective().weight());
    const bool is_open = kkt.is_violated() && !is_point && fit.has_minimum;
    // The last fit looks ahead for those that wait.
    const bool leads = i == unchecked().back() && i + 1 < count(path_.fits);
    if (is_open || leads)
      shortlist_.add(kkt.scores, std::max(kNewcomers, count(fit.model.columns) / 2),
                     kkt.near(leads ? 0.3 : 0.1));
    return is_open;
  }

  bool end_round(bool has_open_fits) override {
    if (!shortlist_.empty()) offer(shortlist_.take(), std::max(kNewcomers, set_.size() / 2));
    return goes_on(!has_open_fits);
  }

  const Options& options_;
  Vec scale_;
  std::unique_ptr<InnerSolver> solver_;
  Index solved_ = 0;  // In this round.
};

}  // namespace

std::unique_ptr<Searcher> make_newton_search(NewtonPath& path, const Options& options,
                                             const Settings& settings) {
  if (path.family->method() == Method::sparse_convex)
    return std::make_unique<ProximalSearch>(path, options, settings);
  return std::make_unique<SupportSearch>(path, settings);
}

double likely_copy(const NewtonPath& path) {
  const Objective& objective = *path.objective;
  const double chosen = std::max(size_product(count(columns_in_use(path))), largest_count(path));
  return size_product(objective.row_count()) *
         (std::min(size_product(objective.features()), 2 * chosen + kNewcomers) +
          size_product(objective.targets()));
}

}  // namespace bestlin
