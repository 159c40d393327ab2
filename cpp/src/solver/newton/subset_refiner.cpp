// How hard to search for the best k columns, or groups, under a Loss.
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/subset_search.hpp"

namespace bestlin {
namespace {

constexpr Index kFastTries = 2;
constexpr Index kTries = 8;
constexpr Index kPatience = 16;
constexpr double kRestartBudget = 2e10;  // Multiply-adds: under a second.
constexpr Index kDeeper = 12;

class SubsetRefiner final : public InnerSolver {
 public:
  SubsetRefiner(NewtonPath& path, GatheredSet& set, const Settings& settings)
      : path_(path),
        settings_(settings),
        loss_(path, set, *settings.loss),
        moves_(loss_, path.traits(0),
               {ranking_tolerance(path, settings), settings.limit(kNewtonSteps), path.traits(0).positive}) {}

  void refine(Index i, Index smaller) override {
    const Fit& fit = path_.fits[i];
    const SubsetSearch search = search_for(i);
    const bool is_fold = settings_.effort == Effort::fold;
    const auto improved = [&](Iterate start) {
      return is_fold
                 ? SubsetSearch::Descent{search.fill_briefly(std::move(start))}
                 : search.descend(std::move(start), settings_.effort == Effort::fast ? kFastTries : kTries);
    };
    Iterate below = smaller >= 0 && smaller == last_ ? std::move(last_found_.point)
                    : smaller >= 0                   ? refitted(path_.fits[smaller].model, i)
                                                     : refitted(path_.constant_model(), i);
    // A fold builds its models afresh from the columns that it has by now, unless it has come with linear
    // fits.
    const bool has_own = is_started(fit) && (!is_fold || !settings_.loss->is_convex());
    if (!has_own) return keep(i, improved(std::move(below)));
    Iterate own = moves_.from(fit.model, path_.ridge(i));
    if (is_fold && below.value() < own.value()) return keep(i, improved(std::move(below)));
    SubsetSearch::Descent best = improved(moves_.refit(std::move(own)));
    // A linear fit can be a poor start, so a final fit is also built up from the smaller one, the first time.
    if (below.value() < best.point.value() || (!is_fold && fit.iterations == 0)) {
      SubsetSearch::Descent rival = improved(std::move(below));
      if (rival.point.value() < best.point.value()) best = std::move(rival);
    }
    keep(i, std::move(best));
  }

  void persist(Index i) override {
    if (settings_.effort < Effort::automatic || last_ != i || takes_all(i) || path_.traits(i).count() == 0)
      return;
    const bool is_deep = settings_.effort == Effort::deep;
    if (!last_found_.is_close && !is_deep && moves_.units() > kTinySet) return;
    const Index times = is_deep ? kDeeper : 1;
    // The sizes of a path help each other, and share the effort.
    const Index sharing = std::min<Index>(count(path_.fits), 8);
    keep(i, {search_for(i).restart(std::move(last_found_), times * ceil_div(kPatience, sharing),
                                   volume(times) * kRestartBudget / volume(sharing), settings_.seed)});
  }

 private:
  static constexpr Index kTinySet = 32;  // Here restarts cost too little to ask whether they will pay.

  SubsetSearch search_for(Index i) const {
    return {loss_, moves_, std::min(path_.traits(i).count(), moves_.units())};
  }
  bool takes_all(Index i) const {
    return loss_.set().is_whole() && path_.traits(i).count() >= moves_.units();
  }
  Iterate refitted(const Model& model, Index i) const {
    return moves_.refit(moves_.from(model, path_.ridge(i)));
  }

  void keep(Index i, SubsetSearch::Descent found) {
    // With room for every unit, even those that gain too little to be chosen must be in the minimum.
    const double rows = std::max(volume(loss_.rows()), path_.objective->weight());
    if (takes_all(i) && settings_.loss->is_convex() && !path_.traits(i).positive &&
        volume(loss_.set().size()) < rows && count(moves_.members(found.point)) < moves_.units())
      found.point = moves_.with_all_units(found.point);
    Iterate polished = settings_.effort == Effort::fold && found.point.ending == Ending::converged
                           ? found.point
                           : refit(loss_, found.point,
                                   {tolerance_for(path_, i, settings_), settings_.limit(kNewtonSteps),
                                    path_.traits(i).positive});
    Fit& fit = path_.fits[i];
    const Index rounds = fit.iterations + 1;
    fit = loss_.fit_of(polished);
    fit.iterations = std::min(rounds, settings_.limit(rounds));
    const bool is_all =
        path_.traits(i).count() == 0 || (takes_all(i) && count(moves_.members(polished)) == moves_.units());
    record(polished.ending, settings_.loss->is_convex() && is_all, fit);
    last_ = i;
    last_found_ = std::move(found);
  }

  NewtonPath& path_;
  Settings settings_;
  WorkingSetLoss loss_;
  SubsetMoves moves_;
  Index last_ = -1;
  SubsetSearch::Descent last_found_;
};

}  // namespace

std::unique_ptr<InnerSolver> make_subset_refiner(NewtonPath& path, GatheredSet& set,
                                                 const Settings& settings) {
  return std::make_unique<SubsetRefiner>(path, set, settings);
}

}  // namespace bestlin
