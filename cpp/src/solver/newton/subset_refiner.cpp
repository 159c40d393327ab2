// The best k columns under a Loss. The local quadratic proposes supports, and only a true refit accepts one.
#include "linalg/ranking.hpp"
#include "solver/newton/refiner.hpp"
#include "solver/newton/subset_loss.hpp"

namespace bestlin {
namespace {

constexpr Index kNewtonSteps = 500;
constexpr double kRefitDamping =
    1e-9;  // It only keeps every row's weight positive: a line search does the rest.
// A new column must not seem free on the rows where the loss is flat. These are tried in turn.
constexpr double kProposalDampings[] = {0.01, 0.3};
constexpr Index kFoldRivals = 8;     // Outside columns in a fold's pool, beyond those that fill the support.
constexpr Index kRivals = 256;       // The same for a final fit.
constexpr Index kFoldProposals = 3;  // Later ones hardly change a score.
constexpr Index kProposals = 100;    // Only a guard: each one lowers the loss.
constexpr Index kReplaced = 6;       // The dearer members are seldom the wrong ones.
constexpr Index kOvershoots[] = {1, 3,
                                 8};  // By how many columns a model grows past k before it shrinks back.

class SubsetRefiner final : public Refiner {
 public:
  SubsetRefiner(Track& track, GatheredSet& set, const Settings& settings)
      : track_(track),
        settings_(settings),
        loss_(set, track.targets.begin, *settings.loss),
        tol_(newton_tolerance(track.candidate(0).constraint, settings)),
        negligible_(tol_ * tol_ * set.objective().null_rss()[track.targets.begin]),
        positive_(track.family->traits[0].positive),
        columns_(set.size()),
        random_(settings.seed) {}

  void refine(Index i, Index smaller) override {
    Fit& fit = track_.fits[i];
    const double ridge = track_.candidate(i).ridge;
    const Index k = std::min(track_.family->traits[i].count(), columns_);
    const bool is_fold = settings_.effort == Effort::fold;
    steps_ = 0;
    Found best{loss_.from(fit.model, ridge)};
    Found rival{smaller >= 0 ? loss_.from(track_.fits[smaller].model, ridge) : loss_.empty(ridge)};
    if (is_fold && rival.value() < best.value()) std::swap(best, rival);
    best = search(std::move(best), k);
    // A linear fit can be a poor start, so a final fit is also built up from the smaller one, the first time.
    if (rival.value() < best.value() || (!is_fold && fit.status != Status::stationary)) {
      rival = search(std::move(rival), k);
      if (rival.value() < best.value()) best = std::move(rival);
    }
    fit = {};
    fit.model = loss_.model_of(best.point);
    fit.rss = best.point.loss.value;
    fit.penalty = best.point.penalty;
    fit.status = best.converged ? Status::stationary : Status::stopped;
    fit.iterations = std::clamp<Index>(steps_, 1, settings_.limit(steps_ + 1));
  }

 private:
  struct Found {
    Iterate point;
    bool converged = false;

    double value() const { return point.value(); }
  };

  double least_gain(double value) const { return tol_ * value + negligible_; }

  Found search(Found best, Index k) {
    const bool is_fold = settings_.effort == Effort::fold;
    const auto accepts = [&](std::optional<Found> trial) {
      if (!trial || !(trial->value() < best.value() - least_gain(best.value()))) return false;
      best = std::move(*trial);
      return true;
    };
    // A support that is not full is about to change anyway.
    if (!is_fold || count(best.point.support) == k) best = refit(std::move(best.point));
    for (Index round = 0; round < (is_fold ? kFoldProposals : kProposals) && k > 0; ++round) {
      if (accepts(propose(best.point, k, kProposalDampings[0]))) continue;
      if (is_fold) break;
      if (accepts(propose(best.point, k, kProposalDampings[1]))) continue;
      if (settings_.effort == Effort::fast) break;
      const auto overshoots = [&](Index more) { return accepts(overshoot(best.point, k, more)); };
      if (!accepts(replace_a_member(best.point, k)) &&
          std::none_of(std::begin(kOvershoots), std::end(kOvershoots), overshoots))
        break;
    }
    return best.converged ? best : refit(std::move(best.point));
  }

  Indices rivals_of(const Iterate& point, Index wanted) const {
    const Vec descent = loss_.descent(point);
    Vec scores = positive_ ? descent : Vec(descent.cwiseAbs());
    for (const Index member : point.support) scores[member] = -kInfinity;
    return highest(scores, wanted, settings_.effort == Effort::fold ? 0.0 : -kInfinity);
  }

  static Tableau tableau_at(const LocalQuadratic& local, const Iterate& point) {
    return {local.quadratic, point.ridge, sequence(0, count(point.support))};
  }

  // The refit on the tableau's support, unless that is the point's own.
  std::optional<Found> confirm(const Iterate& point, const LocalQuadratic& local, const Tableau& tableau) {
    const Indices& members = tableau.support();
    const Index size = count(point.support);
    if (tableau.size() == size &&
        std::all_of(members.begin(), members.end(), [&](Index i) { return i < size; }))
      return std::nullopt;
    return refit(loss_.at(pick(local.pool, members), loss_.coefficients(local, tableau), point.ridge));
  }

  std::optional<Found> propose(const Iterate& point, Index k, double damping) {
    const Index room = k - count(point.support);
    const LocalQuadratic local = loss_.expand(
        point, rivals_of(point, 2 * room + (settings_.effort == Effort::fold ? kFoldRivals : kRivals)),
        damping);
    Tableau tableau = tableau_at(local, point);
    search_whole_set(tableau, {k, positive_}, settings_.effort, random_);
    return confirm(point, local, tableau);
  }

  // The best refit after a cheap member gives way, even where the quadratic expects no gain.
  std::optional<Found> replace_a_member(const Iterate& point, Index k) {
    const LocalQuadratic local = loss_.expand(point, rivals_of(point, kRivals), kProposalDampings[0]);
    const Tableau start = tableau_at(local, point);
    const Vec cheapness = Vec::NullaryExpr(
        start.size(), [&](Index i) { return 1 / (start.cost(i) + kLeastVariance * start.value()); });
    std::optional<Found> best;
    for (const Index position : ranked(cheapness, kReplaced, 0)) {
      Tableau tableau = start;
      tableau.remove(position);
      tableau.ban(start.support()[position]);
      descend(tableau, {k, positive_});
      std::optional<Found> found = confirm(point, local, tableau);
      if (found && (!best || found->value() < best->value())) best = std::move(found);
    }
    return best;
  }

  // The quadratic misjudges large moves. Between the two halves of this one, it is made afresh.
  std::optional<Found> overshoot(const Iterate& point, Index k, Index more) {
    const LocalQuadratic local = loss_.expand(point, rivals_of(point, kRivals), kProposalDampings[0]);
    Tableau tableau = tableau_at(local, point);
    fill(tableau, {k + more, positive_});
    std::optional<Found> found = confirm(point, local, tableau);
    while (found && count(found->point.support) > k) {
      const LocalQuadratic there = loss_.expand(found->point, {}, kProposalDampings[0]);
      Tableau shrinking = tableau_at(there, found->point);
      shrink(shrinking, {(k + count(found->point.support)) / 2, positive_});
      found = confirm(found->point, there, shrinking);
    }
    return found;
  }

  // Newton's method on a fixed support, with a line search.
  Found refit(Iterate point) {
    const Index fixed = loss_.fixed();
    for (Index step = 0; step < settings_.limit(kNewtonSteps); ++step, ++steps_) {
      const Index size = count(point.support);
      const LocalQuadratic local = loss_.expand(point, {}, kRefitDamping);
      Tableau tableau = tableau_at(local, point);
      if (positive_) fill(tableau, {size, true});
      const Vec solved = loss_.coefficients(local, tableau);
      Vec goal(fixed + size);
      goal << solved.head(fixed), spread_rows(solved.tail(tableau.size()), tableau.support(), size);
      const double before = point.value();
      const bool is_last = std::abs(before - tableau.value()) <= least_gain(before);
      // A step along rows where the loss is flat can be too long by many powers of ten.
      for (double length = 1; length > 1e-12 && !(point.value() < before);
           length *= length > 0.1 ? 0.5 : 0.1) {
        Iterate trial = loss_.at(point.support, point.coef + length * (goal - point.coef), point.ridge);
        if (trial.value() < before) point = std::move(trial);
        if (is_last) break;
      }
      drop_zeros(point);
      if (is_last || before - point.value() <= least_gain(before) / 10) return {std::move(point), true};
    }
    return {std::move(point), false};
  }

  void drop_zeros(Iterate& point) const {
    const Index fixed = loss_.fixed();
    const Indices used = nonzero_rows(point.coef.tail(count(point.support)));
    for (Index i = 0; i < count(used); ++i) point.coef[fixed + i] = point.coef[fixed + used[i]];
    point.coef.conservativeResize(fixed + count(used));
    point.support = pick(point.support, used);
  }

  Track& track_;
  Settings settings_;
  SubsetLoss loss_;
  double tol_;
  double negligible_;
  bool positive_;
  Index columns_;
  Random random_;
  Index steps_ = 0;
};

}  // namespace

std::unique_ptr<Refiner> make_subset_refiner(Track& track, GatheredSet& set, const Settings& settings) {
  return std::make_unique<SubsetRefiner>(track, set, settings);
}

}  // namespace bestlin
