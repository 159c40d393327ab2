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
    const auto [number, is_new] = numbers.try_emplace(rules.unit_of(j), count(originals));
    if (is_new) originals.push_back(number->first);
    if (is_new && !side.groups.empty()) relations_.labels.push_back(side.groups[j]);
    unit_at_.push_back(number->second);
    of_coordinates.insert(of_coordinates.end(), width, number->second);
    const double scale = rules.objective().scale(j);
    lower.segment(i * width, width).setConstant(rules.bounds().lower[j] * scale);
    upper.segment(i * width, width).setConstant(rules.bounds().upper[j] * scale);
    normal.segment(i * width, width).setConstant(side.total ? 1 / scale : 0.0);
  }
  units = Groups(of_coordinates);
  relations_.per_label = side.per_group;
  for (const Index unit : originals) {
    for (Index& divisor : relations_.needs.emplace_back(rules.divisors(unit))) {
      const auto found = numbers.find(divisor);
      divisor = found != numbers.end() ? found->second : -1;
    }
  }
}

Indices QpProblem::units_at(const Indices& positions) const {
  Indices found = pick(unit_at_, positions);
  sort_unique(found);
  return found;
}

Indices QpProblem::positions_of(const Indices& some_units) const {
  Indices positions =
      filtered(units.of(some_units), [&](Index coordinate) { return coordinate % width_ == 0; });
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

QpFit QpProblem::refit(Indices some_units) const {
  sort_unique(some_units);
  const Indices coordinates = units.of(some_units);
  QuadraticProgram solver = program(coordinates);
  const Vec correlation = pick_rows(quadratic.correlation, coordinates);
  if (solver.minimise(Vec::Zero(correlation.size()), correlation) != QuadraticProgram::Outcome::solved)
    return {std::move(some_units), {}, {}};
  QpFit fit;
  Indices used;
  for (Index i = 0, first = 0; i < count(some_units); first += units.size(some_units[i++])) {
    const Index size = units.size(some_units[i]);
    if (!side.hierarchy && solver.x().segment(first, size).isZero(0)) continue;
    fit.units.push_back(some_units[i]);
    for (Index c = 0; c < size; ++c) used.push_back(first + c);
  }
  fit.coordinates = pick(coordinates, used);
  fit.beta = pick_rows(solver.x(), used);
  fit.multiplier = side.total ? solver.multipliers()[0] : 0.0;
  fit.value = quadratic.total - fit.beta.dot(pick_rows(correlation, used).col(0) + descent(fit)) +
              kProximal * fit.beta.squaredNorm();
  return fit;
}

QpFit QpProblem::start_from(Indices some_units) const {
  QpFit start = refit(std::move(some_units));
  require(start.value < kInfinity,
          "Sparse's bounds barely allow its total, or the columns' scales are too far apart to keep to it; "
          "widen the bounds, or rescale X.");
  return start;
}

Vec QpProblem::descent(const QpFit& fit) const {
  const Indices& on = fit.coordinates;
  return pick_rows(quadratic.correlation, on) - times(pick_block(quadratic.gram, on, on), fit.beta) -
         pick_rows(extra, on).cwiseProduct(fit.beta);
}

double QpProblem::least_gain(const QpFit& fit) const {
  return margin_of(quadratic, fit.value, fit.beta) + 2 * kProximal * fit.beta.squaredNorm();
}

}  // namespace bestlin
