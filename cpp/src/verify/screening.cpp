#include "verify/screening.hpp"

#include "objective/recorded_rows.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

class Screener {
 public:
  Screener(const Objective& objective, Index requests, double tol)
      : objective_(objective),
        p_(objective.features()),
        norms_(objective.norms(sequence(0, p_))),
        units_(norms_.cwiseQuotient(objective.scales())),
        means_(Vec::NullaryExpr(p_, [&](Index j) { return objective.shifted_mean(j); })),
        tol_(tol) {
    // In a pass with many vectors, each costs no more than reading a small share of the columns alone.
    const Sketch* sketch = objective.rows().sketch();
    most_reads_ = requests < 8 || sketch == nullptr ? p_ : p_ / (sketch->is_by_rows() ? 128 : 32);
  }

  Index most_reads() const { return most_reads_; }

  // Nothing, if too many estimates would have to be made exact.
  std::optional<Screen> screen(const ScreenRequest& request, RecordedRows::Answer answer) const {
    const Probe& probe = request.probe;
    const Traits& traits = *request.traits;
    const auto price = [&](Index j) { return units_[j] * traits.faces->weights[j]; };
    // At the minimum the residuals add up to zero, so a column counts as centred.
    const auto correlation = [&](Index j) { return answer.sums[j] - means_[j] * answer.sums[p_]; };
    if (!read(probe.columns, answer)) return std::nullopt;
    const Indices chosen =
        where(count(probe.columns), [&](Index i) { return !objective_.is_kept(probe.columns[i]); });

    double level = traits.rate(objective_.weight());
    double value = answer.sums[p_ + 1];
    for (const Index i : chosen) value += 2 * std::abs(correlation(probe.columns[i]) * probe.values[i]);
    const double distance = std::sqrt(2 * tol_ * value);
    const double reach = distance * std::sqrt(probe.loss != nullptr ? probe.loss->steepest : 1.0);
    // A ball's level at the minimum is no less than any column's correlation there.
    for (const Index i : traits.penalty == nullptr ? chosen : Indices()) {
      const Index j = probe.columns[i];
      const double root = norms_[j] * std::sqrt(request.ridge * objective_.shrinkage(j));
      const double least =
          std::abs(correlation(j) - root * root * probe.values[i]) - norms_[j] * reach - root * distance;
      if (price(j) > 0) level = std::max(level, least / price(j));
    }

    const bool is_exact = answer.errors.size() == 0;
    const auto may_reach = [&](Index j) {
      return !(std::abs(correlation(j)) + (is_exact ? 0.0 : answer.errors[j]) + norms_[j] * reach <
               level * price(j));
    };
    Indices near = where(p_, may_reach);
    if (!read(near, answer)) return std::nullopt;
    near = joined(filtered(std::move(near), may_reach), probe.columns);
    sort_unique(near);
    near = filtered(std::move(near), [&](Index j) { return !objective_.is_kept(j); });
    if (near.empty()) near.push_back(objective_.free_columns()[0]);  // The set needs one to stand on.
    for (Index j = 0; j < answer.errors.size(); ++j)
      answer.sums[j] += std::copysign(answer.errors[j], answer.sums[j]);
    return Screen{std::move(near), tol_ * value, std::move(answer.sums)};
  }

 private:
  bool read(const Indices& wanted, RecordedRows::Answer& answer) const {
    if (answer.errors.size() == 0) return true;
    const Indices columns = filtered(wanted, [&](Index j) { return answer.errors[j] > 0; });
    if (count(columns) > most_reads_) return false;
    const Vec exact = columns.empty() ? Vec() : objective_.rows().correlate_some(columns, answer.residuals);
    for (Index i = 0; i < count(columns); ++i) {
      answer.sums[columns[i]] = exact[i];
      answer.errors[columns[i]] = 0;
    }
    return true;
  }

  const Objective& objective_;
  Index p_;
  Vec norms_;
  Vec units_;
  Vec means_;  // Of the shifted columns.
  double tol_;
  Index most_reads_;
};

}  // namespace

Slope Screen::slope(const Problem& problem) const {
  const Index p = problem.objective.features();
  return {sums[p + 1], sums[p + 1], Vec::NullaryExpr(problem.size(), [&](Index v) {
            return sums[problem.is_intercept(v) ? p : problem.features[v]];
          })};
}

bool can_screen(const Objective& objective, const Traits& traits, const Loss* loss) {
  const bool is_bounded =
      loss == nullptr || (loss->is_convex() && loss->steepest > 0 && !loss->ties_rows && !loss->ties_targets);
  return is_bounded && traits.is_lasso() &&
         objective.features() - count(objective.kept()) >= threshold(64, 1);
}

std::vector<Screen> screen_columns(const Objective& objective, const std::vector<ScreenRequest>& requests,
                                   double tol) {
  if (requests.empty()) return {};
  const Screener screener(objective, count(requests), tol);
  const double work = size_product(64, count(requests), objective.features());
  std::vector<std::optional<RecordedRows::Answer>> known(requests.size());
  if (const auto* record = dynamic_cast<const RecordedRows*>(&objective.rows())) {
    parallel_for(count(requests), work, [&](Index i) {
      known[i] = record->recall(requests[i].probe, count(requests[i].probe.columns) <= screener.most_reads());
    });
  }
  std::vector<Screen> screens(requests.size());
  parallel_for(count(requests), work, [&](Index i) {
    if (known[i]) screens[i] = screener.screen(requests[i], std::move(*known[i])).value_or(Screen());
  });
  const Indices unknown = where(count(screens), [&](Index i) { return screens[i].columns.empty(); });
  std::vector<Probe> probes;
  for (const Index i : unknown) probes.push_back(requests[i].probe);
  const Mat sums = probes.empty() ? Mat() : objective.rows().gradients(probes, false);
  parallel_for(count(unknown), work, [&](Index c) {
    screens[unknown[c]] = screener.screen(requests[unknown[c]], {sums.col(c)}).value_or(Screen());
  });
  return screens;
}

}  // namespace bestlin
