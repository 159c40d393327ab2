#include "solver/conditioned/qp_problem.hpp"

#include <unordered_map>

#include "linalg/products.hpp"
#include "runtime/require.hpp"
#include "solver/subset/refit.hpp"

namespace bestlin {

QpProblem::QpProblem(const SupportRules& rules, Indices on, const Quadratic& loss, double ridge, Index width)
    : quadratic(loss),
      side(rules.side()),
      columns(std::move(on)),
      extra(ridge * loss.shrinkage),
      width_(width) {
  for (Vec* values : {&lower, &upper, &normal}) values->resize(extra.size());
  std::unordered_map<Index, Index> numbers;
  Indices of_coordinates;
  for (Index i = 0; i < count(columns); ++i) {
    const Index j = columns[i];
    const auto [number, is_new] = numbers.try_emplace(rules.column_group_of(j), count(originals));
    if (is_new) originals.push_back(number->first);
    if (is_new && !side.groups.empty()) relations_.labels.push_back(side.groups[j]);
    column_group_at_.push_back(number->second);
    of_coordinates.insert(of_coordinates.end(), width, number->second);
    const double scale = rules.objective().scale(j);
    lower.segment(i * width, width).setConstant(rules.bounds().lower[j] * scale);
    upper.segment(i * width, width).setConstant(rules.bounds().upper[j] * scale);
    normal.segment(i * width, width).setConstant(side.total ? 1 / scale : 0.0);
  }
  column_groups = Groups(of_coordinates);
  relations_.per_label = side.per_group;
  for (const Index column_group : originals) {
    for (Index& divisor : relations_.needs.emplace_back(rules.divisors(column_group))) {
      const auto found = numbers.find(divisor);
      divisor = found != numbers.end() ? found->second : -1;
    }
  }
}

Indices QpProblem::column_groups_at(const Indices& positions) const {
  Indices found = pick(column_group_at_, positions);
  sort_unique(found);
  return found;
}

Indices QpProblem::positions_of(const Indices& some_column_groups) const {
  Indices positions = filtered(column_groups.of(some_column_groups),
                               [&](Index coordinate) { return coordinate % width_ == 0; });
  for (Index& position : positions) position /= width_;
  return positions;
}

QuadraticProgram QpProblem::program(const Indices& coordinates) const {
  LinearRows rows;
  if (side.total) {
    const Vec total = Vec::Constant(1, *side.total);
    rows.add(Eigen::Map<const Mat>(normal.data(), 1, normal.size()), coordinates,
             Vec::Ones(count(coordinates)), total, total);
  }
  for (Index i = 0; i < count(coordinates); ++i)
    rows.add_bound(i, lower[coordinates[i]], upper[coordinates[i]]);
  return {pick_block(quadratic.gram, coordinates, coordinates), pick_rows(extra, coordinates), kProximal,
          std::move(rows)};
}

QpFit QpProblem::refit(Indices some_column_groups) const {
  sort_unique(some_column_groups);
  const Indices coordinates = column_groups.of(some_column_groups);
  QuadraticProgram solver = program(coordinates);
  const Vec correlation = pick_rows(quadratic.correlation, coordinates);
  if (solver.minimise(Vec::Zero(correlation.size()), correlation) != QuadraticProgram::Outcome::solved)
    return {std::move(some_column_groups), {}, {}};
  QpFit fit;
  Indices used;
  for (Index i = 0, first = 0; i < count(some_column_groups);
       first += column_groups.size(some_column_groups[i++])) {
    const Index size = column_groups.size(some_column_groups[i]);
    if (!side.hierarchy && solver.x().segment(first, size).isZero(0)) continue;
    fit.column_groups.push_back(some_column_groups[i]);
    for (Index c = 0; c < size; ++c) used.push_back(first + c);
  }
  fit.coordinates = pick(coordinates, used);
  fit.beta = pick_rows(solver.x(), used);
  fit.multiplier = side.total ? solver.multipliers()[0] : 0.0;
  fit.value = quadratic.total - fit.beta.dot(pick_rows(correlation, used).col(0) + neg_gradient(fit)) +
              kProximal * fit.beta.squaredNorm();
  return fit;
}

QpFit QpProblem::start_from(Indices some_column_groups) const {
  QpFit start = refit(std::move(some_column_groups));
  require(start.value < kInfinity,
          "Sparse's bounds barely allow its total, or the columns' scales are too far apart to keep to it; "
          "widen the bounds, or rescale X.");
  return start;
}

Vec QpProblem::neg_gradient(const QpFit& fit) const {
  const Indices& on = fit.coordinates;
  return pick_rows(quadratic.correlation, on) - times(pick_block(quadratic.gram, on, on), fit.beta) -
         pick_rows(extra, on).cwiseProduct(fit.beta);
}

double QpProblem::least_gain(const QpFit& fit) const {
  return margin_of(quadratic, fit.value, fit.beta) + 2 * kProximal * fit.beta.squaredNorm();
}

}  // namespace bestlin
