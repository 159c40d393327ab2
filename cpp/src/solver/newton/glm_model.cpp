#include "solver/newton/glm_model.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/subset/restarts.hpp"

namespace bestlin {
namespace {

constexpr Index kSpareCandidates = 12;  // Weighed for an addition, beyond twice the number that are wanted.
constexpr Index kScannedGroups = 64;    // Their blocks are dear, so only the steepest are scanned.
// Gains this near the best tie. Before an exact fit all are equal, but for the last refit's tolerance.
constexpr double kTiedGain = 1 - 1e-4;
constexpr double kLightStep = 2e7;  // Multiply-adds. Above this, groups enter many at a time.

// Regresses a group out of the other candidates, whose whole second derivative is `rest`.
void take_column_group(Index column_group, CandidateColumns& candidates, Mat& rest) {
  for (const Index j : candidates.column_groups->of(column_group)) {
    if (!(rest(j, j) > std::exchange(candidates.floor[j], kInfinity))) continue;
    const Vec column = rest.col(j);
    const Vec shares = -column / column[j];
    candidates.correlation += double{candidates.correlation(j, 0)} * shares;
    kernels::active().rank_one(rest.data(), rest.rows(), column.data(), column.size(), shares.data(),
                               shares.size());
  }
  candidates.set_blocks(rest);
}

}  // namespace

GlmModel::GlmModel(const WorkingSetLoss& loss, const NewtonPath& path, const Settings& settings)
    : loss_(&loss),
      effort_(settings.effort),
      labels_(path.traits(0).groups != nullptr
                  ? number_groups(pick(*path.traits(0).groups, loss.set().columns()))
                  : sequence(0, loss.set().size())),
      column_groups_(labels_),
      goal_{ranking_tolerance(path, settings), settings.limit(kNewtonSteps), path.traits(0).positive},
      // A new column must not seem free on the rows where the loss is flat.
      damping_(loss.loss().is_convex() ? 1e-9 : 0.01) {}

void GlmModel::start_at(const Model& model, double ridge, Index /*k*/) {
  const auto is_free = [&](Index j) { return !loss_->set().objective().is_kept(j); };
  Indices column_groups = pick(labels_, loss_->set().positions_of(filtered(model.columns, is_free)));
  sort_unique(column_groups);
  adopt(loss_->from(model, ridge, joined(sequence(0, loss_->fixed()), columns_of(column_groups))));
}

Iterate GlmModel::refitted(const Tolerance& tolerance) const {
  return bestlin::refit(*loss_, point_, {tolerance, goal_.most_steps, goal_.positive});
}

// A group's columns lie together.
void GlmModel::adopt(Iterate point) {
  point_ = std::move(point);
  members_.clear();
  for (Index i = loss_->fixed(); i < count(point_.columns); i += column_groups_.size(members_.back()))
    members_.push_back(labels_[point_.columns[i] - loss_->fixed()]);
}

Indices GlmModel::columns_of(const Indices& column_groups) const {
  Indices columns = column_groups_.of(column_groups);
  for (Index& column : columns) column += loss_->fixed();
  return columns;
}

// Where the groups' coefficients lie, if they follow `first` other columns.
Groups GlmModel::coordinates_of(const Indices& column_groups, Index first) const {
  return runs_of(column_groups_, column_groups, loss_->width(), first * loss_->width());
}

GlmModel::Local GlmModel::expand(const Indices& column_groups) const {
  const Indices more = columns_of(column_groups);
  Indices columns = joined(point_.columns, more);
  Mat hessian = loss_->hessian(point_, columns, damping_);
  return {std::move(columns), std::move(hessian), loss_->neg_gradient(point_, more)};
}

Indices GlmModel::steepest(Index wanted, const Indices& tabu) const {
  Mat neg_gradient = loss_->set_neg_gradient(point_);
  if (goal_.positive) neg_gradient = neg_gradient.cwiseMax(0.0);
  Vec scores = Vec::Zero(column_groups());
  for (Index c = 0; c < neg_gradient.cols(); ++c) {
    for (Index i = 0; i < neg_gradient.rows(); ++i)
      scores[labels_[i]] += neg_gradient(i, c) * neg_gradient(i, c);
  }
  for (const Index column_group : joined(members_, tabu)) scores[column_group] = 0;
  return highest(scores, wanted, 0);
}

// A refit after a move, from the quadratic's minimum. It gives up once it is not going to get below `bar`.
Iterate GlmModel::jump(const Local& local, const Indices& leaving, const Indices& entering,
                       double bar) const {
  const WorkingSetLoss& loss = *loss_;
  const auto column_group_at = [&](Index i) { return labels_[local.columns[i] - loss.fixed()]; };
  const Indices staying = where(count(local.columns), [&](Index i) {
    return i < loss.fixed() || (i < count(point_.columns) ? !holds(leaving, column_group_at(i))
                                                          : holds(entering, column_group_at(i)));
  });
  const Indices kept = loss.coordinates(staying);
  Vec lost = spread_rows(point_.coef, sequence(0, point_.coef.size()), local.neg_gradient.size());
  const Vec coef = pick_rows(lost, kept);
  for (const Index i : kept) lost[i] = 0;
  std::optional<InverseHessian> inverse(std::in_place, pick_block(local.hessian, kept, kept),
                                        loss.least_pivot());
  Vec goal = coef + inverse->step(pick_rows(local.neg_gradient + times_sparse(local.hessian, lost), kept));
  if (goal_.positive)
    goal.tail(goal.size() - loss.fixed()) = goal.tail(goal.size() - loss.fixed()).cwiseMax(0.0);
  const Indices columns = pick(local.columns, staying);
  Iterate start = loss.at(columns, std::move(goal), point_.ridge);
  if (!(start.value() < value())) {
    inverse.reset();
    const auto consider = [&](Iterate other) {
      if (!(start.value() <= other.value())) start = std::move(other);
    };
    consider(loss.at(columns, coef, point_.ridge));
    // A fit that had separated its rows can be wildly wrong without one of its columns.
    if (start.value() > loss.baseline().value)
      consider(loss.from(loss.constant_model(), point_.ridge, columns));
  }
  RefitGoal barred = goal_;
  barred.bar = bar;
  return bestlin::refit(loss, std::move(start), barred, std::move(inverse));
}

void GlmModel::force(const Indices& leaving, const Indices& entering) {
  adopt(jump(expand(entering), leaving, entering, kInfinity));
}

bool GlmModel::try_move(const Move& move, const MoveRule& /*rule*/) {
  const double bar = value() - least_gain();
  Iterate trial = jump(expand({move.in}), {move.out}, {move.in}, bar);
  if (!(trial.value() < bar)) return false;
  adopt(std::move(trial));
  return true;
}

// Forward selection on the local quadratic, among the steepest groups, and then one refit.
bool GlmModel::add(const Addition& addition, const Indices& tabu) {
  if (is_exact()) return false;
  const Indices outside = steepest(2 * addition.wanted + addition.passed + kSpareCandidates, tabu);
  if (outside.empty()) return false;
  const Local local = expand(outside);
  const Index inside = point_.coef.size();
  const Index others = local.neg_gradient.size() - inside;
  const Groups coordinates = coordinates_of(outside, 0);
  Mat rest = local.hessian.bottomRightCorner(others, others);
  CandidateColumns candidates{&coordinates,
                              local.neg_gradient.tail(others),
                              {},
                              (10 * loss_->least_pivot() * rest.diagonal()).cwiseMax(1e-280),
                              goal_.positive};
  const InverseHessian inverse(local.hessian.topLeftCorner(inside, inside), loss_->least_pivot());
  if (!inverse.members().empty()) {
    const Mat white = inverse.whiten(local.hessian.topRightCorner(inside, others));
    rest -= gram_of(white);
    candidates.correlation -= transposed_times(white, inverse.whiten(local.neg_gradient.head(inside)));
  }
  candidates.set_blocks(rest);
  const Vec gains = candidates.addition_gains();
  Indices best = ranked(gains.cwiseMin(kTiedGain * gains.maxCoeff()), addition.passed + addition.tries,
                        least_gain() / 10);
  if (best.empty()) return false;
  best.erase(best.begin(), best.begin() + std::min(addition.passed, count(best) - 1));
  std::optional<Iterate> found;
  for (Index next : best) {
    Indices entering{outside[next]};
    while (count(entering) < addition.wanted) {
      take_column_group(next, candidates, rest);
      const Indices following = ranked(candidates.addition_gains(), 1, least_gain() / 10);
      if (following.empty()) break;
      entering.push_back(outside[next = following[0]]);
    }
    Iterate trial = jump(local, {}, entering, found ? found->value() : kInfinity);
    if (!found || trial.value() < found->value() - least_gain_at(*found)) found = std::move(trial);
    // Rounding would choose among exact fits.
    if (addition.wanted > 1 || found->value() <= 3 * least_gain_at(*found)) break;
  }
  if (!(found->value() < value())) return false;
  adopt(std::move(*found));
  return true;
}

bool GlmModel::grow(const MoveRule& rule, const SearchBudget& /*budget*/) {
  const WorkingSetLoss& loss = *loss_;
  // With room for every group, even those that gain too little to be chosen must be in the minimum.
  if (rule.k == column_groups() && rule.tabu.empty() && loss.set().is_whole() && loss.loss().is_convex() &&
      !goal_.positive &&
      size_product(loss.set().size()) <
          std::max(size_product(loss.rows()), loss.set().objective().weight())) {
    force({}, complement(members_, column_groups()));
    return true;
  }
  if (effort_ == Effort::fold) return grow_briefly(rule.k);
  const bool is_light =
      size_product(loss.rows(), loss.width(), loss.width(), rule.k + 16, rule.k + 16) < kLightStep / 4;
  const Index batch = is_light ? std::max<Index>(size() / 8, 1) : std::max<Index>(size(), 8);
  return add({std::min(batch, rule.k - size()), is_light ? 2 : 1}, rule.tabu);
}

// A fold cannot afford scans. It drops a member only if the newcomers have left it nearly idle.
bool GlmModel::grow_briefly(Index k) {
  constexpr Index kLargestExchanged = 32;
  constexpr Index kMostDrops = 4;
  constexpr double kIdleShare = 0.25;
  const Index before = size();
  const double left = point_.left();
  if (!add({std::min(k - before, std::max<Index>(before, 4))}, {})) return false;
  const double gain = (left - point_.left()) / size_product(std::max<Index>(size() - before, 1));
  // A gain that is a small share of the loss is mostly noise.
  if (++growths_ > kMostDrops || k > kLargestExchanged || before == 0 || size() == 0 ||
      gain < 0.05 * point_.left())
    return true;
  if (Index cheapest = 0; removal_costs().minCoeff(&cheapest) < kIdleShare * gain)
    force({members_[cheapest]}, {});
  return true;
}

// One of the best eight, since a refit is too dear to spend on any other.
void GlmModel::add_at_random(const MoveRule& rule, Random& random) {
  add({1, 1, random.below(8)}, rule.tabu);
}

Vec GlmModel::removal_costs() const {
  const InverseHessian inverse(loss_->hessian(point_, point_.columns, damping_), loss_->least_pivot());
  return Removals(inverse.whitener(), point_.coef, coordinates_of(members_, loss_->fixed())).costs();
}

// It proposes the best addition, and the best exchange for each member.
Scan GlmModel::scan(const MoveRule& rule, const SearchBudget& /*budget*/) {
  const Index inside = point_.coef.size();
  if (is_exact() || inside == 0 || rule.k == 0) return {};
  const bool are_columns = column_groups() == count(labels_);
  const Indices outside = are_columns ? sequence(0, column_groups()) : steepest(kScannedGroups, {});
  if (outside.empty()) return {};
  const Local local = expand(are_columns ? Indices() : outside);
  const InverseHessian inverse(local.hessian.topLeftCorner(inside, inside), loss_->least_pivot());
  if (inverse.members().empty()) return {};
  const Groups coordinates = coordinates_of(outside, 0);
  const Index others = count(coordinates.members);
  CandidateColumns candidates{&coordinates, {}, {}, Vec(others), goal_.positive};
  candidates.screen.resize(others);
  Mat cross;
  if (are_columns) {
    WorkingSetLoss::HessianBlocks blocks = loss_->hessian_blocks(point_, damping_);
    cross = std::move(blocks.cross);
    candidates.blocks = blocks.own.reshaped();
    candidates.correlation = loss_->set_neg_gradient(point_).transpose().reshaped();
  } else {
    cross = local.hessian.bottomLeftCorner(others, inside);
    candidates.set_blocks(local.hessian.bottomRightCorner(others, others));
    candidates.correlation = local.neg_gradient.tail(others);
  }
  candidates.for_each_variance([&](Index j, double& variance) {
    variance += are_columns ? point_.ridge : 0.0;
    candidates.floor[j] = std::max(10 * loss_->least_pivot() * variance, 1e-280);
    candidates.screen[j] = variance > 1e-280 ? 1 / variance : 0.0;
  });
  for (const Index j : are_columns ? coordinates.of(members_) : Indices()) {
    candidates.floor[j] = kInfinity;
    candidates.screen[j] = 0;
  }
  const Mat whitener = inverse.whitener();
  const Removals removals(whitener, point_.coef, coordinates_of(members_, loss_->fixed()));
  candidates.regress(times(cross, whitener.transpose()), removals);
  const MoveGains gains(candidates, removals, members_);

  Scan found;
  const auto best_of = [&](const ConstVecRef& entries) { return ranked(entries, 1, entries.maxCoeff() / 2); };
  found.next_gain = gains.additions.maxCoeff();
  // The quadratic misjudges a large move, so those that it expects to lose a little are refitted too.
  const double doubt = step_work(rule.k) < kLightStep ? 0.3 : 0.05;
  for (Index m = 0; m < size(); ++m) {
    for (const Index in : best_of(gains.entries.col(m))) {
      const double gain = gains.entries(in, m) - gains.costs[m];
      if (gain >= -found.next_gain - doubt * gains.costs[m])
        found.moves.push_back({members_[m], outside[in], gain});
      found.is_close |= gain > -found.next_gain;
    }
  }
  std::stable_sort(found.moves.begin(), found.moves.end(),
                   [](const Move& a, const Move& b) { return a.gain > b.gain; });
  for (const Index in : size() < rule.k ? best_of(gains.additions) : Indices())
    found.moves.insert(found.moves.begin(), {-1, outside[in], found.next_gain});
  return found;
}

// Of a scan, or of the second derivative for an addition.
double GlmModel::step_work(Index k) const {
  const double columns =
      size_product(k, loss_->set().size()) / size_product(std::max<Index>(column_groups(), 1));
  return size_product(loss_->rows() + 32, loss_->width(), loss_->width() + 1) / 2 * (columns + 8) *
         (size_product(loss_->set().size()) + 8 * columns + 64);
}

SearchBudget GlmModel::budget() const {
  return {effort_ == Effort::fold ? 0 : kNoLimit, effort_ == Effort::fast ? 2 : 8};
}

void GlmModel::restart(Index k, const LocalOptimum& found, double effort, Random& random) {
  constexpr Index kFewGroups = 32;  // Here restarts cost too little to ask whether they will pay.
  constexpr Index kWalkers = 4;
  constexpr double kRoundsOfPatience = 16;
  constexpr double kStepsInATry = 6;
  constexpr double kFullStake = 0.05;  // Of the loss.
  constexpr double kFullGain = 0.02;   // Likewise.
  constexpr double kUsualWork = 2e10;  // Multiply-adds: under a second.
  if (!found.is_close && effort_ != Effort::deep && column_groups() > kFewGroups) return;
  const double work = kStepsInATry * step_work(k);
  const double rounds = effort * kUsualWork / (kWalkers * work);
  const double patience = std::ceil(effort * kRoundsOfPatience);
  const double worth = found.next_gain / point_.left();
  // Most walks that ever set a record set one early. So dear rounds with little at stake get a short trial:
  // one for each percent of the loss that a further group would gain.
  const double shortest = std::ceil(patience / 6);
  const double trial = std::max({shortest, 100 * worth, 0.04 * rounds});
  // Restarts gain about as much as a further group would, which on large data is mostly a trifle. There they
  // get a small share of the budget, and each gain earns more.
  const double stake = effort_ == Effort::deep ? 1 : std::max(std::pow(worth / kFullStake, 2), 0.05);
  const auto tries = [](double many) { return kWalkers * static_cast<Index>(std::min(1e9, many)); };
  // A walker may go uphill by about what one group is worth.
  RestartPlan plan{0, work, tries(patience), tries(trial), kWalkers, found.next_gain};
  double granted = std::min(std::max(stake * rounds, shortest), rounds);
  for (double unspent = rounds; granted >= 1; plan.first_patience = plan.patience) {
    const double before = point_.left();
    plan.tries = tries(granted);
    iterated_local_search(*this, {k}, {kNoLimit, 3}, plan, Perturbation{6, true}, random);
    unspent -= granted;
    if (!(point_.left() < before)) return;
    granted = std::min(rounds * (1 - point_.left() / before) / kFullGain, unspent);
  }
}

}  // namespace bestlin
