#include "solver/newton/subset_moves.hpp"

#include "kernels/kernels.hpp"
#include "linalg/groups.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

constexpr Index kSpareRivals = 12;    // Weighed for an addition, beyond twice the number that are wanted.
constexpr Index kScannedGroups = 64;  // Their blocks are dear, so only the most pulled are scanned.
// Gains this near the best tie. Before an exact fit all are equal, but for the last refit's tolerance.
constexpr double kTiedGain = 1 - 1e-4;

// Forward selection among runs of coordinates, given what the support leaves of their second derivative.
class Forward {
 public:
  Forward(Mat rest, Vec descent, Vec floors, std::vector<Range> runs, bool positive)
      : rest_(std::move(rest)),
        descent_(std::move(descent)),
        floors_(std::move(floors)),
        runs_(std::move(runs)),
        positive_(positive) {}

  Vec gains() const {
    return Vec::NullaryExpr(count(runs_), [&](Index unit) {
      const Range run = runs_[unit];
      if (positive_ && descent_[run.begin] <= 0) return 0.0;
      Mat block = rest_.block(run.begin, run.begin, run.size(), run.size());
      Vec descent = descent_.segment(run.begin, run.size());
      return block_gain({block.data(), run.size(), run.size()}, descent.data(), &floors_[run.begin]);
    });
  }

  void take(Index unit) {
    for (Index j = runs_[unit].begin; j < runs_[unit].end; ++j) {
      if (!(rest_(j, j) > std::exchange(floors_[j], kInfinity))) continue;
      const Vec column = rest_.col(j);
      const Vec shares = -column / column[j];
      descent_ += double{descent_[j]} * shares;
      kernels::active().rank_one(rest_.data(), rest_.rows(), column.data(), column.size(), shares.data(),
                                 shares.size());
    }
  }

 private:
  Mat rest_;
  Vec descent_;
  Vec floors_;
  std::vector<Range> runs_;
  bool positive_;
};

}  // namespace

SubsetMoves::SubsetMoves(const WorkingSetLoss& loss, const Traits& traits, const RefitGoal& goal)
    : loss_(loss),
      labels_(traits.groups != nullptr ? number_groups(pick(*traits.groups, loss.set().columns()))
                                       : sequence(0, loss.set().size())),
      units_(labels_.empty() ? Groups() : Groups(labels_)),
      goal_(goal),
      // A new column must not seem free on the rows where the loss is flat.
      damping_(loss.loss().is_convex() ? 1e-9 : 0.01) {}

Indices SubsetMoves::columns_of(const Indices& units) const {
  Indices columns;
  for (const Index unit : units) {
    for (Index i = units_.starts[unit]; i < units_.starts[unit + 1]; ++i)
      columns.push_back(loss_.fixed() + units_.members[i]);
  }
  return columns;
}

// The coordinates of each unit among the columns from `first` on, counted from those of the first column.
std::vector<Range> SubsetMoves::runs_of(const Indices& columns, Index first) const {
  std::vector<Range> runs;
  for (Index i = first; i < count(columns); i = runs.back().end / loss_.width())
    runs.push_back(
        {i * loss_.width(), (i + units_.size(labels_[columns[i] - loss_.fixed()])) * loss_.width()});
  return runs;
}

Indices SubsetMoves::members(const Iterate& point) const {
  Indices units;
  for (const Range run : runs_of(point.columns, loss_.fixed()))
    units.push_back(labels_[point.columns[run.begin / loss_.width()] - loss_.fixed()]);
  return units;
}

Iterate SubsetMoves::from(const Model& model, double ridge) const {
  const auto is_free = [&](Index j) { return !loss_.set().objective().is_kept(j); };
  Indices units = pick(labels_, loss_.set().positions_of(filtered(model.columns, is_free)));
  sort_unique(units);
  return loss_.from(model, ridge, joined(sequence(0, loss_.fixed()), columns_of(units)));
}

Iterate SubsetMoves::with_all_units(const Iterate& point) const {
  return loss_.from(loss_.fit_of(point).model, point.ridge,
                    joined(sequence(0, loss_.fixed()), columns_of(sequence(0, units()))));
}

SubsetMoves::Local SubsetMoves::expand(const Iterate& point, const Indices& units) const {
  const Indices more = columns_of(units);
  Indices columns = joined(point.columns, more);
  Mat hessian = loss_.hessian(point, columns, damping_);
  return {std::move(columns), std::move(hessian), loss_.descent(point, more)};
}

Indices SubsetMoves::most_pulled(const Iterate& point, Index wanted, const Indices& barred) const {
  Mat descent = loss_.set_descent(point);
  if (goal_.positive) descent = descent.cwiseMax(0.0);
  Vec scores = Vec::Zero(units());
  for (Index c = 0; c < descent.cols(); ++c) {
    for (Index i = 0; i < descent.rows(); ++i) scores[labels_[i]] += descent(i, c) * descent(i, c);
  }
  for (const Index unit : joined(members(point), barred)) scores[unit] = 0;
  return highest(scores, wanted, 0);
}

Iterate SubsetMoves::jump(const Iterate& point, const Local& local, const Indices& leaving,
                          const Indices& entering, double bar) const {
  const auto unit_at = [&](Index i) { return labels_[local.columns[i] - loss_.fixed()]; };
  const Indices staying = where(count(local.columns), [&](Index i) {
    return i < loss_.fixed() ||
           (i < count(point.columns) ? !holds(leaving, unit_at(i)) : holds(entering, unit_at(i)));
  });
  const Indices kept = loss_.coordinates(staying);
  Vec lost = spread_rows(point.coef, sequence(0, point.coef.size()), local.descent.size());
  const Vec coef = pick_rows(lost, kept);
  for (const Index i : kept) lost[i] = 0;
  std::optional<InverseHessian> metric(std::in_place, pick_block(local.hessian, kept, kept),
                                       loss_.least_pivot());
  Vec goal = coef + metric->step(pick_rows(local.descent + times_sparse(local.hessian, lost), kept));
  if (goal_.positive)
    goal.tail(goal.size() - loss_.fixed()) = goal.tail(goal.size() - loss_.fixed()).cwiseMax(0.0);
  const Indices columns = pick(local.columns, staying);
  Iterate start = loss_.at(columns, std::move(goal), point.ridge);
  if (!(start.value() < point.value())) {
    metric.reset();
    const auto consider = [&](Iterate other) {
      if (!(start.value() <= other.value())) start = std::move(other);
    };
    consider(loss_.at(columns, coef, point.ridge));
    // A fit that had separated its rows can be wildly wrong without one of its columns.
    if (start.value() > loss_.baseline().value)
      consider(loss_.from(loss_.constant_model(), point.ridge, columns));
  }
  RefitGoal barred = goal_;
  barred.bar = bar;
  return bestlin::refit(loss_, std::move(start), barred, std::move(metric));
}

Iterate SubsetMoves::exchange(const Iterate& point, const Indices& leaving, const Indices& entering,
                              double bar) const {
  return jump(point, expand(point, entering), leaving, entering, bar);
}

std::optional<Iterate> SubsetMoves::add(const Iterate& point, const Addition& addition) const {
  const Indices rivals =
      most_pulled(point, 2 * addition.wanted + addition.passed + kSpareRivals, addition.barred);
  if (rivals.empty()) return std::nullopt;
  const Local local = expand(point, rivals);
  const Index inside = point.coef.size();
  const Index outside = local.descent.size() - inside;
  Mat rest = local.hessian.bottomRightCorner(outside, outside);
  Vec descent = local.descent.tail(outside);
  Vec floors = (10 * loss_.least_pivot() * rest.diagonal()).cwiseMax(1e-280);
  const InverseHessian metric(local.hessian.topLeftCorner(inside, inside), loss_.least_pivot());
  if (!metric.members().empty()) {
    const Mat white = metric.whiten(local.hessian.topRightCorner(inside, outside));
    rest -= gram_of(white);
    descent -= transposed_times(white, metric.whiten(local.descent.head(inside)));
  }
  Forward forward(std::move(rest), std::move(descent), std::move(floors), runs_of(columns_of(rivals), 0),
                  goal_.positive);
  const Vec gains = forward.gains();
  Indices best = ranked(gains.cwiseMin(kTiedGain * gains.maxCoeff()), addition.passed + addition.tries,
                        least_gain(point) / 10);
  if (best.empty()) return std::nullopt;
  best.erase(best.begin(), best.begin() + std::min(addition.passed, count(best) - 1));
  std::optional<Iterate> found;
  for (Index next : best) {
    Indices entering{rivals[next]};
    while (count(entering) < addition.wanted) {
      forward.take(next);
      const Indices following = ranked(forward.gains(), 1, least_gain(point) / 10);
      if (following.empty()) break;
      entering.push_back(rivals[next = following[0]]);
    }
    Iterate trial = jump(point, local, {}, entering, found ? found->value() : kInfinity);
    if (!found || trial.value() < found->value() - least_gain(*found)) found = std::move(trial);
    if (addition.wanted > 1 || is_exact(*found)) break;  // Rounding would choose among exact fits.
  }
  return found->value() < point.value() ? found : std::nullopt;
}

Vec SubsetMoves::removal_costs(const Iterate& point) const {
  const InverseHessian metric(loss_.hessian(point, point.columns, damping_), loss_.least_pivot());
  return Removals(metric, point.coef, runs_of(point.columns, loss_.fixed())).costs();
}

SubsetMoves::Prospects SubsetMoves::scan(const Iterate& point) const {
  const Indices inside = members(point);
  const Index size = point.coef.size();
  const bool are_columns = units() == count(labels_);
  const Indices rivals = are_columns ? sequence(0, units()) : most_pulled(point, kScannedGroups, {});
  if (rivals.empty() || size == 0) return {};
  const Local local = expand(point, are_columns ? Indices() : rivals);
  OutsideUnits outside{runs_of(columns_of(rivals), 0), {}, {}, {}, std::vector<bool>(rivals.size())};
  if (are_columns) {
    WorkingSetLoss::HessianBlocks outlook = loss_.hessian_blocks(point, damping_);
    outside.cross = std::move(outlook.cross);
    outside.own = std::move(outlook.own);
    for (Index j = 0; j < outside.own.cols(); ++j) outside.own(j % loss_.width(), j) += point.ridge;
    outside.descent = loss_.set_descent(point).transpose().reshaped();
    for (const Index unit : inside) outside.is_barred[unit] = true;
  } else {
    const Index others = local.descent.size() - size;
    outside.cross = local.hessian.bottomLeftCorner(others, size);
    outside.descent = local.descent.tail(others);
    Index widest = 0;
    for (const Range run : outside.runs) widest = std::max(widest, run.size());
    outside.own.setZero(widest, others);
    for (const Range run : outside.runs) {
      outside.own.block(0, run.begin, run.size(), run.size()) =
          local.hessian.block(size + run.begin, size + run.begin, run.size(), run.size());
    }
  }
  const InverseHessian metric(local.hessian.topLeftCorner(size, size), loss_.least_pivot());
  if (metric.members().empty()) return {};
  const Removals removals(metric, point.coef, runs_of(point.columns, loss_.fixed()));
  ExchangeScan scan(removals, std::move(outside), loss_.least_pivot(), goal_.positive);
  Prospects prospects{{}, scan.best_entry(-1)};
  if (prospects.addition.unit >= 0) prospects.addition.unit = rivals[prospects.addition.unit];
  for (Index m = 0; m < removals.size(); ++m) {
    const ExchangeScan::Entry entry = scan.best_entry(m);
    if (entry.unit >= 0)
      prospects.exchanges.push_back({inside[m], rivals[entry.unit], removals.costs()[m], entry.gain});
  }
  std::stable_sort(prospects.exchanges.begin(), prospects.exchanges.end(),
                   [](const Exchange& a, const Exchange& b) { return a.gain - a.cost > b.gain - b.cost; });
  return prospects;
}

}  // namespace bestlin
