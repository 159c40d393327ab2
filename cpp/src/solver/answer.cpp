#include "solver/answer.hpp"

#include "linalg/ranking.hpp"

namespace bestlin {

Gradient::Gradient(const Objective& objective, Answer answer)
    : objective_(objective), answer_(std::move(answer)), values_(answer_.values()) {
  if (!answer_.is_exact()) errors_ = answer_.errors(objective) * objective.variance().array();
}

Indices Gradient::read(const Indices& columns) {
  Indices unknown = filtered(columns, [&](Index j) { return errors_[j] > 0; });
  if (unknown.empty()) return {};
  const Vec exact = objective_.gradient_at(unknown, answer_.batch->residuals[answer_.column]);
  for (Index i = 0; i < count(unknown); ++i) {
    values_[unknown[i]] = exact[i];
    errors_[unknown[i]] = 0;
  }
  read_ += count(unknown);
  return unknown;
}

Indices Gradient::sharpen(const Indices& skipped, Index wanted, double floor, bool positive, const Vec& units,
                          double noise) {
  if (answer_.is_exact() || wanted <= 0) return {};
  constexpr double kNearTie = 1 - 1e-5;  // Wider than what ranked() takes for one.
  Vec sizes = positive ? values_ : Vec(values_.cwiseAbs());
  Vec upper = sizes + errors_;
  if (units.size() > 0) {
    sizes = (sizes.array() - noise) * units.array();
    upper = (upper.array() - noise) * units.array();
  }
  for (const Index j : skipped) sizes[j] = upper[j] = -kInfinity;
  // The likeliest come first, since their exact values set a higher bar for the rest.
  const Indices likely = highest(sizes, wanted + wanted / 4, floor);
  Indices first = read(likely);
  double bar = floor;
  if (count(likely) >= wanted) {
    sizes = pick_rows(values_, likely);
    if (!positive) sizes = sizes.cwiseAbs();
    if (units.size() > 0) sizes = (sizes.array() - noise) * pick_rows(units, likely).col(0).array();
    std::nth_element(sizes.begin(), sizes.end() - wanted, sizes.end());
    bar = std::max(bar, sizes[sizes.size() - wanted]);
  }
  bar *= kNearTie;
  return joined(std::move(first), read(where(upper.size(), [&](Index j) { return upper[j] > bar; })));
}

}  // namespace bestlin
