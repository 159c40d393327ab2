#include "solver/subset/exchange_check.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "solver/subset/gram_cache.hpp"

namespace bestlin {
namespace {

constexpr Index kBlock = 256;

// The state that a Tableau would hold, for some columns. Their variances are taken as low as rounding allows,
// so that no gain is understated.
class CandidateScan {
 public:
  CandidateScan(const Quadratic& quadratic, const Refit& refit, const Mat& cross, Vec variance,
                Vec correlation, Vec error_bound)
      : refit_(refit),
        variance_(std::move(variance)),
        correlation_(std::move(correlation)),
        floor_(Vec::Zero(cross.rows())),
        gains_(cross.rows()),
        noise_(correlation_noise(quadratic, refit.beta)) {
    weights_ = refit.regress(cross, variance_, correlation_);
    Vec error = error_bound;
    for (Index i = 0; i < weights_.cols(); ++i)
      error += quadratic.error_bound[refit.support()[i]] * weights_.col(i).cwiseAbs2();
    for (Index j = 0; j < error.size(); ++j) {
      if (variance_[j] > 2 * error[j]) {
        variance_[j] -= error[j];
      } else if (std::abs(correlation_[j]) > noise_ * std::sqrt(error[j] / error_bound[j])) {
        variance_[j] = 1e-10 * error[j];  // Only the rows can tell what is left of it.
      } else {
        variance_[j] = error[j];
        correlation_[j] = 0;
      }
    }
  }

  // Columns of X, given their Gram entries with the support.
  CandidateScan(const WorkingSet& set, const Refit& refit, double ridge, const Mat& cross,
                const Indices& columns)
      : CandidateScan(
            set.quadratic(), refit, cross,
            pick_rows(set.objective().variance(), columns) + ridge * set.objective().shrinkages(columns),
            pick_rows(set.objective().correlation().col(set.targets().begin), columns),
            set.error_bound_of(columns)) {
    for (const Index member : pick(set.columns(), refit.support())) {
      const Index place = position_in(columns, member);
      if (place < count(columns) && columns[place] == member) exclude(place);
    }
  }

  void exclude(Index place) { floor_[place] = kInfinity; }

  // Scans every move. The scores are for these columns alone.
  ExchangeCheck check(SubsetGoal goal) {
    const Vec costs = refit_.removal_costs();
    const bool has_room = costs.size() < goal.k;
    const double least_cost = has_room ? 0.0 : costs.minCoeff();
    ExchangeCheck found{Vec::Zero(floor_.size())};
    if (has_room) {
      scan(-1, goal.positive);
      found.scores = (correlation_.array().abs() > 2 * noise_).select(gains_, 0.0);
      found.improves = found.scores.maxCoeff() > 1e-12 * std::max(refit_.value, 0.0);
    }
    for (Index i = 0; i < costs.size(); ++i) {
      const double gain = scan(i, goal.positive);
      if (gain < kClose * costs[i]) continue;
      const auto gains = gains_.array();
      found.scores =
          found.scores.array().max((gains >= kClose * costs[i]).select(gains + (least_cost - costs[i]), 0.0));
      if (costs[i] > 0) found.closeness = std::max(found.closeness, gain / costs[i]);
      // Twice the working set's threshold, so that rounding cannot make the two disagree.
      found.improves |= gain - costs[i] > 2 * least_improvement(refit_.value, costs[i], noise_);
    }
    return found;
  }

  const Vec& gains() const { return gains_; }

  // Fills gains() for the removal of one member, or of none if it is −1, and returns the largest.
  double scan(Index member, bool positive) {
    const double one_over_h = member < 0 ? 0.0 : 1 / refit_.h[member];
    return kernels::active().exchange_gains(
        {member < 0 ? correlation_.data() : weights_.col(member).data(), correlation_.data(),
         variance_.data(), floor_.data(), floor_.size(),
         member < 0 ? 0.0 : refit_.beta(member, 0) * one_over_h, one_over_h, positive},
        gains_.data());
  }

 private:
  const Refit& refit_;
  Mat weights_;
  Vec variance_;
  Vec correlation_;
  Vec floor_;
  Vec gains_;
  double noise_;
};

// Picks out the columns that could come close to an improving exchange.
//
// Let q be the variance of a column that the support explains, v its whole variance, and c² a removal's cost.
// The exchange gains (g + tc)² / (v − q + t²) for some t² ≤ q. That is below kClose c² for every c if
// |g| + c √q < c √(kClose v) for the least.
class Screen {
 public:
  Screen(const WorkingSet& set, const Refit& refit, double ridge, std::vector<const double*> gram_columns)
      : objective_(set.objective()), refit_(refit), ridge_(ridge), gram_columns_(std::move(gram_columns)) {
    if (refit.h.size() == 0) return;
    least_cost_ = std::sqrt(refit.removal_costs().minCoeff());
    inverse_norm_ = std::sqrt(gram_of(refit.inverse_transposed).cwiseAbs().colwise().sum().maxCoeff());
  }

  double inverse_norm() const { return inverse_norm_; }

  // `correlation` bounds |g|, and `slack` the error in √q. This takes O(k) for a column.
  Indices doubtful(Range block, const Vec& correlation, const Vec& slack) const {
    Vec squares = Vec::Zero(block.size());
    for (const double* column : gram_columns_)
      squares += Eigen::Map<const Vec>(column + block.begin, block.size()).cwiseAbs2();
    return filtered(sequence(block.begin, block.end), [&](Index j) {
      const Index i = j - block.begin;
      return is_doubtful(j, correlation[i], inverse_norm_ * std::sqrt(squares[i]) + slack[i]);
    });
  }

  // Those of them that are left by q itself, in O(k²) each.
  Indices still_doubtful(Range block, const Indices& columns, const Vec& correlation,
                         const Vec& slack) const {
    const Vec explained = refit_.project(cross_block(gram_columns_, columns)).rowwise().norm();
    return pick(columns, where(count(columns), [&](Index c) {
                  const Index i = columns[c] - block.begin;
                  return is_doubtful(columns[c], correlation[i], explained[c] + slack[i]);
                }));
  }

 private:
  bool is_doubtful(Index j, double correlation, double explained) const {
    if (objective_.is_constant(j)) return false;
    const double variance = objective_.variance()[j] + ridge_ * objective_.shrinkage(j);
    // Where the kept columns leave little, rounding may be most of the variance.
    return !(variance > 1e-6 &&
             correlation < least_cost_ * (std::sqrt(0.999 * kClose * variance) - explained));
  }

  const Objective& objective_;
  const Refit& refit_;
  double ridge_;
  std::vector<const double*> gram_columns_;
  double least_cost_ = 0;    // c
  double inverse_norm_ = 0;  // At least the norm of R⁻¹.
};

// Checks the listed columns of each block, given a source of their Gram entries with the support.
template <class Listed, class Cross>
ExchangeCheck check_blocks(const WorkingSet& set, const Refit& refit, double ridge, SubsetGoal goal,
                           Index blocks, double work, const Listed& listed, const Cross& cross) {
  ExchangeCheck whole{Vec::Zero(set.objective().features())};
  std::vector<ExchangeCheck> parts(blocks);
  parallel_for(blocks, work, [&](Index b) {
    const Indices columns = listed(b);
    if (columns.empty()) return;
    parts[b] = CandidateScan(set, refit, ridge, cross(b, columns), columns).check(goal);
    for (Index j = 0; j < count(columns); ++j) whole.scores[columns[j]] = parts[b].scores[j];
    parts[b].scores.resize(0);
  });
  for (const ExchangeCheck& part : parts) {
    whole.closeness = std::max(whole.closeness, part.closeness);
    whole.improves |= part.improves;
  }
  return whole;
}

}  // namespace

ExchangeCheck check_exchanges(const WorkingSet& set, const Refit& refit, double ridge, SubsetGoal goal,
                              const std::vector<const double*>& gram_columns) {
  const Index p = set.objective().features();
  const Index k = count(gram_columns);
  const Screen screen(set, refit, ridge, gram_columns);
  const auto listed = [&](Index b) {
    const Range block{b * kBlock, std::min((b + 1) * kBlock, p)};
    if (k < goal.k) return sequence(block.begin, block.end);
    return screen.doubtful(block, gradient_from(set, refit, gram_columns, block).cwiseAbs(),
                           Vec::Zero(block.size()));
  };
  return check_blocks(set, refit, ridge, goal, ceil_div(p, kBlock), size_product(p, k + 4, k + 4), listed,
                      [&](Index, const Indices& columns) { return cross_block(gram_columns, columns); });
}

std::optional<ExchangeCheck> check_exchanges(const WorkingSet& set, const Refit& refit, double ridge,
                                             SubsetGoal goal, const Answer& gradient,
                                             const std::vector<Answer>& gram_columns) {
  const Objective& objective = set.objective();
  const Index p = objective.features();
  const Index k = count(gram_columns);
  std::vector<const double*> pointers;
  double squared_rounding = 0;
  for (const Answer& column : gram_columns) {
    pointers.push_back(column.values().data());
    squared_rounding += std::pow(column.rounding(), 2);
  }
  const Screen screen(set, refit, ridge, std::move(pointers));
  // A column's own errors meet an orthonormal basis of the support. Only the rounding of that is magnified.
  const double rounding = screen.inverse_norm() * std::sqrt(squared_rounding);
  const double noise = correlation_noise(set.quadratic(), refit.beta);
  std::vector<Indices> by_block(ceil_div(p, kBlock));
  parallel_ranges({0, p}, kBlock, size_product(p, k + 16, 4), [&](Range block) {
    const Vec correlation = (gradient.values().array().abs() + gradient.errors(objective) + noise)
                                .segment(block.begin, block.size());
    const Vec slack =
        objective.sketch_errors().segment(block.begin, block.size()).array() * (1 + rounding) + rounding;
    const Indices doubtful = screen.doubtful(block, correlation, slack);
    if (!doubtful.empty())
      by_block[block.begin / kBlock] = screen.still_doubtful(block, doubtful, correlation, slack);
  });
  Indices doubtful;
  for (const Indices& some : by_block) doubtful.insert(doubtful.end(), some.begin(), some.end());
  if (4 * count(doubtful) > p + 4 * set.size()) return std::nullopt;
  const Mat cross = set.cross_gram(doubtful, refit.support());
  const auto part = [&](Index b) { return Range{b * kBlock, std::min((b + 1) * kBlock, count(doubtful))}; };
  return check_blocks(
      set, refit, ridge, goal, ceil_div(count(doubtful), kBlock), size_product(count(doubtful), k + 4, k + 4),
      [&](Index b) { return slice(doubtful, part(b)); },
      [&](Index b, const Indices&) { return Mat(cross.middleRows(part(b).begin, part(b).size())); });
}

Vec gradient_from(const WorkingSet& set, const Refit& refit, const std::vector<const double*>& gram_columns,
                  Range block) {
  Vec gradient = set.objective().correlation().col(set.targets().begin).segment(block.begin, block.size());
  for (Index i = 0; i < count(gram_columns); ++i)
    gradient -= refit.beta(i, 0) * Eigen::Map<const Vec>(gram_columns[i] + block.begin, block.size());
  return gradient;
}

bool may_improve(const Quadratic& quadratic, const Refit& refit, double ridge, SubsetGoal goal) {
  if (quadratic.gram.rows() == 0 || goal.k == 0) return false;
  CandidateScan all(quadratic, refit, pick_columns(quadratic.gram, refit.support()),
                    quadratic.gram.diagonal() + ridge * quadratic.shrinkage, quadratic.correlation,
                    quadratic.error_bound);
  for (const Index member : refit.support()) all.exclude(member);
  return all.check(goal).improves;
}

Mat exchange_table(const WorkingSet& set, const Refit& refit, double ridge,
                   const std::vector<const double*>& gram_columns) {
  const Index p = set.objective().features();
  const Vec costs = refit.removal_costs();
  Mat table(p, costs.size());
  parallel_ranges({0, p}, kBlock, size_product(p, costs.size(), costs.size()), [&](Range block) {
    const Indices columns = sequence(block.begin, block.end);
    CandidateScan candidates(set, refit, ridge, cross_block(gram_columns, columns), columns);
    for (Index i = 0; i < costs.size(); ++i) {
      candidates.scan(i, false);
      const auto gains = candidates.gains().array();
      table.col(i).segment(block.begin, block.size()) = (gains > 0).select(gains - costs[i], -kInfinity);
    }
  });
  return table;
}

}  // namespace bestlin
