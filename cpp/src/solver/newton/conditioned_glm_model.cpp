#include "solver/newton/conditioned_glm_model.hpp"

#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/subset/restarts.hpp"

namespace bestlin {

constexpr Index kCandidateGroups = 48;  // Each adds to the cost of a second derivative.

// The second-order model at a point, on its own columns and some more, with the fixed ones at their best.
// Its unit is a typical row's curvature, so that its columns are near unit norm.
// NOLINTNEXTLINE(misc-use-internal-linkage): a member of ConditionedGlmModel::Local needs external linkage.
class LocalQuadratic {
 public:
  LocalQuadratic(const WorkingSetLoss& loss, const Iterate& point, const Indices& more)
      : columns_(joined(point.columns, more)), fixed_(loss.fixed()) {
    const double curvature = loss.baseline().curvature;
    const Mat hessian =
        loss.hessian(point, columns_, loss.loss().is_convex() ? kLeastDamping : 1e-6) / curvature;
    const Vec whole = loss.neg_gradient(point, more) / curvature;
    const Index head = fixed_ * loss.width();
    const Index tail = whole.size() - head;
    const InverseHessian inverse(hessian.topLeftCorner(head, head), loss.least_pivot());
    whitener_ = inverse.whitener();
    cross_ = times(whitener_, hessian.topRightCorner(head, tail));
    fixed_neg_gradient_ = times(whitener_, whole.head(head));
    fixed_coef_ = point.coef.head(head);
    origin = point.coef.tail(point.coef.size() - head);
    origin.conservativeResizeLike(Vec::Zero(tail));
    neg_gradient = whole.tail(tail) - transposed_times(cross_, fixed_neg_gradient_);
    quadratic.gram = hessian.bottomRightCorner(tail, tail) - gram_of(cross_);
    quadratic.correlation = neg_gradient + times(quadratic.gram, origin);
    quadratic.shrinkage = Vec::Zero(tail);
    quadratic.total = point.left() / curvature + origin.dot(neg_gradient + quadratic.correlation.col(0));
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
    const Vec fixed = fixed_coef_ + transposed_times(whitener_, fixed_neg_gradient_ - times(cross_, step));
    return (Vec(fixed.size() + beta.size()) << fixed, beta).finished();
  }
  double fall_to(const Vec& beta) const {
    const Vec step = beta - origin;
    return fixed_neg_gradient_.squaredNorm() +
           step.dot(2 * neg_gradient - times(quadratic.gram, step).col(0));
  }

  Quadratic quadratic;
  Indices features;
  Vec origin;
  Vec neg_gradient;

 private:
  Indices columns_;
  Index fixed_;
  Mat whitener_;
  Mat cross_;
  Vec fixed_neg_gradient_;
  Vec fixed_coef_;
};

namespace {

// Sequential quadratic programming: each step goes to the local model's minimum within the conditions.
class ProgramModel final : public LossModel {
 public:
  ProgramModel(const WorkingSetLoss& loss, Iterate start, const SupportRules& rules)
      : LossModel(loss, std::move(start)), rules_(rules) {}

  std::optional<Step> propose(double /*last_gain*/) override {
    if (!(value() < kInfinity)) return std::nullopt;
    const LocalQuadratic model(loss_, point_, {});
    const Indices all = sequence(0, model.origin.size());
    QuadraticProgram program =
        QpProblem{rules_, model.features, model.quadratic, 0, loss_.width()}.program(all);
    if (program.minimise(model.origin, model.neg_gradient) != QuadraticProgram::Outcome::solved)
      return std::nullopt;
    goal_ = model.coefficients(all, program.x());
    return Step{model.fall_to(program.x()) * loss_.baseline().curvature};
  }

 private:
  const SupportRules& rules_;
};

}  // namespace

struct ConditionedGlmModel::Local {
  Local(const WorkingSetLoss& loss, const SupportRules& rules, const Iterate& point, const Indices& more)
      : model(loss, point, more),
        problem(rules, model.features, model.quadratic, 0, loss.width()),
        here(problem,
             problem.refit(problem.column_groups_at(sequence(0, count(point.columns) - loss.fixed())))) {}

  LocalQuadratic model;
  QpProblem problem;
  QpModel here;  // On the point's own groups.
};

ConditionedGlmModel::ConditionedGlmModel(const WorkingSetLoss& loss, const NewtonPath& path,
                                         const Settings& settings)
    : loss_(&loss),
      settings_(&settings),
      rules_(std::make_shared<SupportRules>(loss.set().objective(), path.traits(0), settings.monomials)),
      ranking_(ranking_tolerance(path, settings)) {}

Indices ConditionedGlmModel::in_copy(const Indices& features) const {
  Indices columns = loss_->set().positions_of(features);
  for (Index& column : columns) column += loss_->fixed();
  return columns;
}

Indices ConditionedGlmModel::support() const {
  Indices features;
  for (Index c = loss_->fixed(); c < count(point_.columns); ++c)
    features.push_back(loss_->feature(point_.columns[c]));
  return features;
}

void ConditionedGlmModel::adopt(Iterate point) {
  point_ = std::move(point);
  members_ = support();
  for (Index& member : members_) member = rules_->column_group_of(member);
  sort_unique(members_);
  local_.reset();
  has_searched_local_ = false;
}

void ConditionedGlmModel::start_at(const Model& model, double ridge, Index k) {
  adopt(loss_->from(model, ridge,
                    joined(sequence(0, loss_->fixed()), in_copy(rules_->completed(model.columns)))));
  if (size() > 0 || !rules_->side().total) return;
  const Local first(*loss_, *rules_, point_, in_copy(rules_->first_columns(k)));
  adopt(confirm(first, first.problem.start_from(sequence(0, first.problem.column_groups.count()))));
}

// The point must meet the conditions, and every step does.
Iterate ConditionedGlmModel::refitted(Iterate point, const Tolerance& tolerance) const {
  return ProgramModel(*loss_, std::move(point), *rules_)
      .minimise({tolerance, settings_->limit(kNewtonSteps), settings_->loss->is_convex()});
}

Iterate ConditionedGlmModel::confirm(const Local& local, const QpFit& fit) const {
  const Indices columns = local.model.columns(local.problem.positions_of(fit.column_groups));
  Iterate start = loss_->at(columns, local.model.coefficients(fit.coordinates, fit.beta), point_.ridge);
  // Far from its point the model can mislead. The allowed point nearest the constant fit is then safer.
  if (!(start.value() <= loss_->baseline().value)) {
    QuadraticProgram program = local.problem.program(fit.coordinates);
    const Vec zero = Vec::Zero(fit.beta.size());
    program.minimise(zero, zero);
    Vec coef = loss_->from(loss_->constant_model(), point_.ridge, columns).coef;
    coef.tail(zero.size()) = program.x();
    Iterate modest = loss_->at(columns, std::move(coef), point_.ridge);
    if (!(start.value() <= modest.value())) start = std::move(modest);
  }
  return refitted(std::move(start), ranking_);
}

// On the point's columns and the steepest others of the copy, with all that they need.
const ConditionedGlmModel::Local& ConditionedGlmModel::local(Index k) {
  if (local_) return *local_;
  const GatheredSet& set = loss_->set();
  const Indices inside = support();
  const Vec of_column_groups = rules_->scores(
      spread_rows(loss_->set_neg_gradient(point_), set.columns(), set.objective().features()), inside);
  Vec scores = Vec::NullaryExpr(
      set.size(), [&](Index c) { return of_column_groups[rules_->column_group_of(set.columns()[c])]; });
  for (const Index position : set.positions_of(inside)) scores[position] = -kInfinity;
  const Index wanted =
      kCandidateGroups / (settings_->effort == Effort::fold ? 3 : 1) + std::max<Index>(k - size(), 0);
  const Indices more = filtered(rules_->completed(pick(set.columns(), highest(scores, wanted, -kInfinity))),
                                [&](Index j) { return !holds(inside, j); });
  return *(local_ = std::make_shared<Local>(*loss_, *rules_, point_, in_copy(more)));
}

// The first move names no groups: it goes wherever a whole local search of the quadratic leads. The quadratic
// misjudges a large move, so the rest are its best single ones, whether or not it expects them to help.
Scan ConditionedGlmModel::scan(const MoveRule& rule, const SearchBudget& budget) {
  if (!(value() < kInfinity)) return {};
  const Local& near = local(rule.k);
  Scan found = near.here.moves_above(-kInfinity, near.problem.rule(rule.k), budget);
  const auto renumber = [&](Index column_group) {
    return column_group < 0 ? column_group : near.problem.originals[column_group];
  };
  for (std::vector<Move>* moves : {&found.moves, &found.compound_moves}) {
    for (Move& move : *moves) move = {renumber(move.out), renumber(move.in)};
  }
  if (!has_searched_local_) found.moves.insert(found.moves.begin(), Move());
  found.is_complete = false;
  return found;
}

bool ConditionedGlmModel::try_move(const Move& move, const MoveRule& rule) {
  const Local& near = local(rule.k);
  const auto renumber = [&](Index column_group) {
    return column_group < 0 ? column_group : place_of(near.problem.originals, column_group);
  };
  std::optional<QpModel> next = near.here;
  if (move.out < 0 && move.in < 0) {
    has_searched_local_ = true;
    local_search(*next, near.problem.rule(rule.k), qp_budget(settings_->effort));
  } else {
    next = near.here.after({renumber(move.out), renumber(move.in)}, near.problem.rule(rule.k));
  }
  if (!next || !(next->value() < kInfinity) || next->members() == near.here.members()) return false;
  Iterate found = confirm(near, next->fit());
  if (!(found.value() < value() - least_gain())) return false;
  adopt(std::move(found));
  return true;
}

SearchBudget ConditionedGlmModel::budget() const {
  const Effort effort = settings_->effort;
  return effort == Effort::fold ? SearchBudget{0, 1} : SearchBudget{kNoLimit, effort == Effort::fast ? 3 : 9};
}

// Members that stand in for better ones block single moves, so there are about as many tries as members.
void ConditionedGlmModel::restart(Index k, const LocalOptimum& /*found*/, double effort, Random& random) {
  constexpr double kUsualWork = 2e9;  // Multiply-adds: a fraction of a second.
  if (size() == 0 || !(value() < kInfinity)) return;
  const double work = size_product(loss_->rows(), 8, loss_->width(), loss_->width()) *
                      std::pow(size_product(count(point_.columns) + kCandidateGroups), 2);
  const auto perturb = [&](ConditionedGlmModel& model, const MoveRule&, const SearchBudget&, Random& own) {
    const Local& near = model.local(k);
    QpModel trial = near.here;
    if (!(trial.value() < kInfinity) ||
        !Perturbation{2}(trial, near.problem.rule(k), qp_budget(settings_->effort), own))
      return false;
    model.adopt(model.confirm(near, trial.fit()));
    return true;
  };
  local(k);
  const RestartPlan plan{static_cast<Index>(std::ceil(effort * kUsualWork / work)), work,
                         static_cast<Index>(size_product(size()) * std::max(effort / 4, 1.0))};
  iterated_local_search(*this, {k}, budget(), plan, perturb, random);
}

}  // namespace bestlin
