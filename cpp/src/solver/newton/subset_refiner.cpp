// Where the searches for the best k columns, or groups, start under a Loss, and what they leave in a
// NewtonPath.
#include "solver/newton/conditioned_glm_model.hpp"
#include "solver/newton/glm_model.hpp"
#include "solver/newton/inner_solver.hpp"

namespace bestlin {
namespace {

template <class Glm>
class SubsetRefiner final : public InnerSolver {
 public:
  SubsetRefiner(NewtonPath& path, GatheredSet& set, const Settings& settings)
      : path_(path), settings_(settings), loss_(path, set, *settings.loss), best_(loss_, path, settings_) {}

  void refine(Index i, Index smaller) override {
    const Fit& fit = path_.fits[i];
    if (smaller < 0 || smaller != last_) {
      best_.start_at(smaller >= 0 ? path_.fits[smaller].model : path_.constant_model(), path_.ridge(i),
                     size_of(i));
      best_.refit();
    }
    // A fold builds its models afresh from the columns that it has by now, unless it has come with linear
    // fits.
    const bool is_fold = settings_.effort == Effort::fold;
    std::optional<Glm> own;
    LocalOptimum of_own;
    if (is_started(fit) && (!is_fold || !settings_.loss->is_convex())) {
      own.emplace(best_).start_at(fit.model, path_.ridge(i), size_of(i));
      if (is_fold && best_.value() < own->value()) own.reset();
    }
    if (own) {
      own->refit();
      of_own = local_search(*own, {size_of(i)}, own->budget());
    }
    // A linear fit can be a poor start, so a final fit is also built up from the smaller one, the first time.
    if (!own || best_.value() < own->value() || (!is_fold && fit.iterations == 0))
      found_ = local_search(best_, {size_of(i)}, best_.budget());
    if (own && !(best_.value() < own->value())) {
      best_ = std::move(*own);
      found_ = of_own;
    }
    keep(i);
  }

  void persist(Index i) override {
    if (settings_.effort < Effort::automatic || last_ != i || is_convex_problem(i)) return;
    // The sizes of a path help each other, and share the effort.
    const double effort = (settings_.effort == Effort::deep ? kDeepFactor : 1) /
                          size_product(std::min<Index>(count(path_.fits), 8));
    Random random(settings_.seed);
    best_.restart(size_of(i), found_, effort, random);
    keep(i);
  }

 private:
  Index size_of(Index i) const { return std::min(path_.traits(i).count(), best_.column_groups()); }
  // Whether there is nothing to choose.
  bool is_convex_problem(Index i) const {
    return size_of(i) == 0 ||
           (loss_.set().is_whole() && size_of(i) == best_.column_groups() && path_.traits(i).side == nullptr);
  }

  void keep(Index i) {
    const bool is_fine = settings_.effort == Effort::fold && best_.point().ending == Ending::converged;
    const Iterate polished = is_fine ? best_.point() : best_.refitted(tolerance_for(path_, i, settings_));
    Fit& fit = path_.fits[i];
    const Index rounds = fit.iterations + 1;
    fit = loss_.fit_of(polished);
    fit.iterations = std::min(rounds, settings_.limit(rounds));
    const bool has_all = size_of(i) == 0 || count(polished.columns) == loss_.fixed() + loss_.set().size();
    record(polished.ending, settings_.loss->is_convex() && is_convex_problem(i) && has_all, fit);
    last_ = i;
  }

  NewtonPath& path_;
  Settings settings_;
  WorkingSetLoss loss_;
  Glm best_;
  LocalOptimum found_;
  Index last_ = -1;  // The fit that those two are for.
};

}  // namespace

std::unique_ptr<InnerSolver> make_subset_refiner(NewtonPath& path, GatheredSet& set,
                                                 const Settings& settings) {
  return std::make_unique<SubsetRefiner<GlmModel>>(path, set, settings);
}

std::unique_ptr<InnerSolver> make_conditioned_refiner(NewtonPath& path, GatheredSet& set,
                                                      const Settings& settings) {
  return std::make_unique<SubsetRefiner<ConditionedGlmModel>>(path, set, settings);
}

}  // namespace bestlin
