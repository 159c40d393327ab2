// Sparse with side conditions, under a Loss. The local quadratic proposes supports, and true refits decide.
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/conditioned/descent.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/newton_steps.hpp"

namespace bestlin {
namespace {

constexpr Index kRivalUnits = 48;  // Each adds to the cost of a second derivative.

// The second-order model at a point, on its own columns and some more, with the fixed ones at their best.
// Its unit is a typical row's curvature, so that its columns are near unit norm.
class LocalModel {
 public:
  LocalModel(const WorkingSetLoss& loss, const Iterate& point, const Indices& more)
      : columns_(joined(point.columns, more)), fixed_(loss.fixed()) {
    const double unit = loss.baseline().curvature;
    const Mat hessian = loss.hessian(point, columns_, loss.loss().is_convex() ? kLeastDamping : 1e-6) / unit;
    const Vec whole = loss.descent(point, more) / unit;
    const Index head = fixed_ * loss.width();
    const Index tail = whole.size() - head;
    const InverseHessian metric(hessian.topLeftCorner(head, head), loss.least_pivot());
    whitener_ = metric.whitener();
    cross_ = times(whitener_, hessian.topRightCorner(head, tail));
    fixed_descent_ = times(whitener_, whole.head(head));
    fixed_coef_ = point.coef.head(head);
    origin = point.coef.tail(point.coef.size() - head);
    origin.conservativeResizeLike(Vec::Zero(tail));
    descent = whole.tail(tail) - transposed_times(cross_, fixed_descent_);
    quadratic.gram = hessian.bottomRightCorner(tail, tail) - gram_of(cross_);
    quadratic.correlation = descent + times(quadratic.gram, origin);
    quadratic.shrinkage = Vec::Zero(tail);
    quadratic.total = point.left() / unit + origin.dot(descent + quadratic.correlation.col(0));
    quadratic.rounding.length = std::sqrt(std::abs(quadratic.total));
    for (Index c = fixed_; c < count(columns_); ++c) features.push_back(loss.feature(columns_[c]));
  }

  // The fixed columns, and then those at these positions among the others.
  Indices columns(const Indices& positions) const {
    Indices all = sequence(0, fixed_);
    for (const Index position : positions) all.push_back(columns_[fixed_ + position]);
    return all;
  }
  // Their coefficients, where these coordinates take these values and the rest are zero.
  Vec coefficients(const Indices& coordinates, const Vec& beta) const {
    const Vec step = spread_rows(beta, coordinates, origin.size()) - origin;
    const Vec fixed = fixed_coef_ + transposed_times(whitener_, fixed_descent_ - times(cross_, step));
    return (Vec(fixed.size() + beta.size()) << fixed, beta).finished();
  }
  double fall_to(const Vec& beta) const {
    const Vec step = beta - origin;
    return fixed_descent_.squaredNorm() + step.dot(2 * descent - times(quadratic.gram, step).col(0));
  }

  Quadratic quadratic;
  Indices features;
  Vec origin;
  Vec descent;

 private:
  Indices columns_;
  Index fixed_;
  Mat whitener_;
  Mat cross_;
  Vec fixed_descent_;
  Vec fixed_coef_;
};

// Sequential quadratic programming: each step goes to the local model's minimum within the conditions.
class ProgramModel final : public LossModel {
 public:
  ProgramModel(const WorkingSetLoss& loss, Iterate start, const SupportRules& rules)
      : LossModel(loss, std::move(start)), rules_(rules) {}

  std::optional<Step> propose(double /*last_gain*/) override {
    if (!(value() < kInfinity)) return std::nullopt;
    const LocalModel model(loss_, point_, {});
    const Indices all = sequence(0, model.origin.size());
    QuadraticProgram program = Pool{rules_, model.features, model.quadratic, 0, loss_.width()}.program(all);
    if (program.minimise(model.origin, model.descent) != QuadraticProgram::Outcome::solved)
      return std::nullopt;
    goal_ = model.coefficients(all, program.x());
    return Step{model.fall_to(program.x()) * loss_.baseline().curvature};
  }

 private:
  const SupportRules& rules_;
};

class ConditionedRefiner final : public InnerSolver {
 public:
  ConditionedRefiner(NewtonPath& path, GatheredSet& set, const Settings& settings)
      : path_(path),
        settings_(settings),
        loss_(path, set, *settings.loss),
        rules_(set.objective(), path.traits(0), settings.monomials),
        ranking_(ranking_tolerance(path, settings)) {}

  void refine(Index i, Index smaller) override {
    const bool has_own = is_started(path_.fits[i]);
    Iterate best =
        improve(has_own || smaller >= 0 ? resume(path_.fits[has_own ? i : smaller].model, i) : begin(i), i);
    if (has_own && smaller >= 0 && value_of(path_.fits[smaller]) < best.value())
      best = improve(resume(path_.fits[smaller].model, i), i);
    keep(i, std::move(best));
  }

  // Starts again without each member in turn, since members that stand in for better ones block single moves.
  void persist(Index i) override {
    if (settings_.effort < Effort::automatic) return;
    constexpr double kMostWork = 2e9;
    Iterate best = resume(path_.fits[i].model, i);
    const double each = volume(loss_.rows(), 8, loss_.width(), loss_.width()) *
                        std::pow(volume(count(best.columns) + kRivalUnits), 2) * volume(count(path_.fits));
    const double most = kMostWork * (settings_.effort == Effort::deep ? 12 : 1);
    for (Index c = loss_.fixed(), tried = 0; c < count(best.columns) && volume(tried) * each < most;
         ++c, ++tried) {
      if (!begins_unit(best, c)) continue;
      Iterate found = improve(without(best, c, i), i);
      if (!is_better(found, best)) continue;
      best = std::move(found);
      c = loss_.fixed() - 1;
    }
    keep(i, std::move(best));
  }

 private:
  Index size_of(Index i) const { return std::min(path_.traits(i).count(), rules_.units()); }
  Pool pool_of(const LocalModel& model) const {
    return {rules_, model.features, model.quadratic, 0, loss_.width()};
  }
  bool is_better(const Iterate& found, const Iterate& point) const {
    return found.value() < point.value() - ranking_.least_gain(point.value(), point.left());
  }

  // Whether the point's column `c` is the first of a chosen unit.
  bool begins_unit(const Iterate& point, Index c) const {
    const auto unit_at = [&](Index place) { return rules_.unit_of(loss_.feature(point.columns[place])); };
    for (Index earlier = c - 1; earlier >= loss_.fixed(); --earlier) {
      if (unit_at(earlier) == unit_at(c)) return false;
    }
    return c >= loss_.fixed();
  }

  Indices in_copy(const Indices& features) const {
    Indices columns = loss_.set().positions_of(features);
    for (Index& column : columns) column += loss_.fixed();
    return columns;
  }

  Iterate resume(const Model& model, Index i) const {
    const Indices columns = joined(sequence(0, loss_.fixed()), in_copy(rules_.completed(model.columns)));
    return refit(loss_.from(model, path_.ridge(i), columns), ranking_);
  }

  Iterate begin(Index i) const {
    const Iterate constant = loss_.from(path_.constant_model(), path_.ridge(i), sequence(0, loss_.fixed()));
    const LocalModel model(loss_, constant, in_copy(rules_.first_columns(size_of(i))));
    const Pool pool = pool_of(model);
    return confirm(model, pool, pool.start_from(sequence(0, pool.units.count())), constant.ridge);
  }

  // Newton's method on the point's own columns. The point must meet the conditions, and every step does.
  Iterate refit(Iterate point, const Tolerance& tolerance) const {
    return ProgramModel(loss_, std::move(point), rules_)
        .minimise({tolerance, settings_.limit(kNewtonSteps), settings_.loss->is_convex()});
  }

  Iterate confirm(const LocalModel& model, const Pool& pool, const Choice& choice, double ridge) const {
    const Indices columns = model.columns(pool.positions_of(choice.units));
    Iterate start = loss_.at(columns, model.coefficients(choice.coordinates, choice.beta), ridge);
    // Far from its point the model can mislead. The allowed point nearest the constant fit is then safer.
    if (!(start.value() <= path_.baseline.value)) {
      QuadraticProgram program = pool.program(choice.coordinates);
      const Vec zero = Vec::Zero(choice.beta.size());
      program.minimise(zero, zero);
      Vec coef = loss_.from(path_.constant_model(), ridge, columns).coef;
      coef.tail(zero.size()) = program.x();
      Iterate modest = loss_.at(columns, std::move(coef), ridge);
      if (!(start.value() <= modest.value())) start = std::move(modest);
    }
    return refit(std::move(start), ranking_);
  }

  // The copy's columns outside the point that pull hardest, with all that they need.
  Indices rivals(const Iterate& point, Index wanted) const {
    const GatheredSet& set = loss_.set();
    Indices support;
    for (Index c = loss_.fixed(); c < count(point.columns); ++c)
      support.push_back(loss_.feature(point.columns[c]));
    const Vec pulls = rules_.pulls(
        spread_rows(loss_.set_descent(point), set.columns(), set.objective().features()), support);
    Vec scores =
        Vec::NullaryExpr(set.size(), [&](Index c) { return pulls[rules_.unit_of(set.columns()[c])]; });
    for (const Index position : set.positions_of(support)) scores[position] = -kInfinity;
    std::sort(support.begin(), support.end());
    return in_copy(filtered(rules_.completed(pick(set.columns(), highest(scores, wanted, -kInfinity))),
                            [&](Index j) { return !std::binary_search(support.begin(), support.end(), j); }));
  }

  Indices members(const Pool& pool, const Iterate& point) const {
    return pool.units_at(sequence(0, count(point.columns) - loss_.fixed()));
  }

  Iterate improve(Iterate point, Index i) const {
    const bool is_fold = settings_.effort == Effort::fold;
    const Index tries = is_fold ? 0 : settings_.effort == Effort::fast ? 2 : 8;
    for (bool has_moved = point.value() < kInfinity; std::exchange(has_moved, false);) {
      const Index room =
          size_of(i) - count(where(count(point.columns), [&](Index c) { return begins_unit(point, c); }));
      const LocalModel model(loss_, point,
                             rivals(point, kRivalUnits / (is_fold ? 3 : 1) + std::max<Index>(room, 0)));
      const Pool pool = pool_of(model);
      const Descent descent(pool, size_of(i), settings_.effort);
      const Choice here = pool.refit(members(pool, point));
      if (!(here.value < kInfinity)) break;
      const auto helps = [&](const Choice& choice) {
        if (choice.units == here.units) return false;
        Iterate found = confirm(model, pool, choice, point.ridge);
        has_moved = is_better(found, point);
        if (has_moved) point = std::move(found);
        return has_moved;
      };
      if (helps(descent.descend(here))) {
        has_moved = !is_fold;
        continue;
      }
      const std::vector<Choice> near = descent.neighbours(here, std::max<Index>(tries, room > 0 ? 1 : 0));
      for (auto choice = near.begin(); choice != near.end() && !helps(*choice);) ++choice;
    }
    return point;
  }

  // The local model's best support that lacks one of the point's columns.
  Iterate without(const Iterate& point, Index column, Index i) const {
    const LocalModel model(loss_, point, rivals(point, kRivalUnits));
    const Pool pool = pool_of(model);
    const Choice here = pool.refit(members(pool, point));
    Random random(settings_.seed);
    const Choice found = Descent(pool, size_of(i), settings_.effort)
                             .without(here, pool.units_at({column - loss_.fixed()}), random);
    return found.value < kInfinity ? confirm(model, pool, found, point.ridge) : point;
  }

  void keep(Index i, Iterate point) {
    if (settings_.effort != Effort::fold) point = refit(std::move(point), tolerance_for(path_, i, settings_));
    Fit& fit = path_.fits[i];
    const Index rounds = fit.iterations + 1;
    fit = loss_.fit_of(point);
    fit.iterations = std::min(rounds, settings_.limit(rounds));
    record(point.ending, false, fit);
  }

  NewtonPath& path_;
  Settings settings_;
  WorkingSetLoss loss_;
  SupportRules rules_;
  Tolerance ranking_;
};

}  // namespace

std::unique_ptr<InnerSolver> make_conditioned_refiner(NewtonPath& path, GatheredSet& set,
                                                      const Settings& settings) {
  return std::make_unique<ConditionedRefiner>(path, set, settings);
}

}  // namespace bestlin
