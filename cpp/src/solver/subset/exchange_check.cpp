#include "solver/subset/exchange_check.hpp"

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "solver/subset/gram_cache.hpp"

namespace bestlin {
namespace {

constexpr Index kBlock = 256;

// The state that a Tableau would hold, for some columns. Their variances are taken as low as rounding allows,
// so that no gain is understated.
class Outsiders {
 public:
  Outsiders(const Quadratic& quadratic, const Refit& refit, const Mat& cross, Vec variance, Vec correlation,
            Vec blur)
      : refit_(refit),
        variance_(std::move(variance)),
        correlation_(std::move(correlation)),
        floor_(Vec::Zero(cross.rows())),
        gains_(cross.rows()),
        noise_(correlation_noise(quadratic, refit.beta)) {
    weights_ = refit.regress(cross, variance_, correlation_);
    Vec error = blur;
    for (Index i = 0; i < weights_.cols(); ++i)
      error += quadratic.blur[refit.support()[i]] * weights_.col(i).cwiseAbs2();
    for (Index j = 0; j < error.size(); ++j) {
      if (variance_[j] > 2 * error[j]) {
        variance_[j] -= error[j];
      } else if (std::abs(correlation_[j]) > noise_ * std::sqrt(error[j] / blur[j])) {
        variance_[j] = 1e-10 * error[j];  // Only the rows can tell what is left of it.
      } else {
        variance_[j] = error[j];
        correlation_[j] = 0;
      }
    }
  }

  // Columns of X, given the support's Gram columns.
  Outsiders(const WorkingSet& set, const Refit& refit, double ridge,
            const std::vector<const double*>& gram_columns, const Indices& columns)
      : Outsiders(
            set.quadratic(), refit, cross_block(gram_columns, columns),
            pick_rows(set.objective().variance(), columns) + ridge * set.objective().shrinkages(columns),
            pick_rows(set.objective().correlation().col(set.targets().begin), columns),
            set.blur_of(columns)) {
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
      found.scores = found.scores.array().max(gains_.array() + (least_cost - costs[i]));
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

// Picks out the columns that could come close to an improving exchange, at O(k) each instead of O(k²).
//
// Let q bound the share of a column's variance that the support explains, and c² be a removal's cost. The
// exchange gains (g + tc)² / (d + t²) for some t² ≤ q. That is below kClose c² for every c if it is for the
// least, and by Cauchy-Schwarz it is at most g²/d + c² q/(d + q).
class Screen {
 public:
  Screen(const WorkingSet& set, const Refit& refit, const std::vector<const double*>& gram_columns)
      : set_(set), refit_(refit), gram_columns_(gram_columns) {
    if (refit.h.size() == 0) return;
    least_cost_ = refit.removal_costs().minCoeff();
    h_norm_ = gram_of(refit.inverse_transposed).cwiseAbs().colwise().sum().maxCoeff();
  }

  // Returns the columns that need the exact check, and gives the others their squared gradient as a score.
  Indices operator()(Range block, VecRef scores) const {
    const Objective& objective = set_.objective();
    Vec g = objective.correlation().col(set_.targets().begin).segment(block.begin, block.size());
    Vec squares = Vec::Zero(block.size());
    for (Index i = 0; i < count(gram_columns_); ++i) {
      const Eigen::Map<const Vec> cross(gram_columns_[i] + block.begin, block.size());
      g -= refit_.beta(i, 0) * cross;
      squares += cross.cwiseAbs2();
    }
    scores = g.cwiseAbs2();
    Indices doubtful;
    for (Index j = 0; j < block.size(); ++j) {
      const double variance = objective.variance()[block.begin + j];
      const double explained = h_norm_ * squares[j];
      const double left = variance - explained;
      const bool far = left > 0 && scores[j] / left < least_cost_ * (kClose - explained / variance);
      if (!far && (variance > 0 || scores[j] > 0)) doubtful.push_back(block.begin + j);
    }
    return doubtful;
  }

 private:
  const WorkingSet& set_;
  const Refit& refit_;
  const std::vector<const double*>& gram_columns_;
  double least_cost_ = 0;
  double h_norm_ = 0;  // At least the largest eigenvalue of H.
};

}  // namespace

ExchangeCheck check_exchanges(const WorkingSet& set, const Refit& refit, double ridge, SubsetGoal goal,
                              const std::vector<const double*>& gram_columns) {
  const Index p = set.objective().features();
  const Index k = count(gram_columns);
  const bool has_room = k < goal.k;
  const Screen screen(set, refit, gram_columns);

  Vec scores = Vec::Zero(p);
  std::vector<ExchangeCheck> parts(ceil_div(p, kBlock));
  parallel_ranges({0, p}, kBlock, volume(p, k + 4, k + 4), [&](Range block) {
    ExchangeCheck& part = parts[block.begin / kBlock];
    const Indices columns = has_room ? sequence(block.begin, block.end)
                                     : screen(block, scores.segment(block.begin, block.size()));
    if (columns.empty()) return;
    part = Outsiders(set, refit, ridge, gram_columns, columns).check(goal);
    for (Index j = 0; j < count(columns); ++j) scores[columns[j]] = part.scores[j];
    part.scores.resize(0);
  });
  ExchangeCheck whole{std::move(scores)};
  for (const ExchangeCheck& part : parts) {
    whole.closeness = std::max(whole.closeness, part.closeness);
    whole.improves |= part.improves;
  }
  return whole;
}

bool may_improve(const Quadratic& quadratic, const Refit& refit, double ridge, SubsetGoal goal) {
  if (quadratic.gram.rows() == 0 || goal.k == 0) return false;
  Outsiders all(quadratic, refit, pick_columns(quadratic.gram, refit.support()),
                quadratic.gram.diagonal() + ridge * quadratic.shrinkage, quadratic.correlation,
                quadratic.blur);
  for (const Index member : refit.support()) all.exclude(member);
  return all.check(goal).improves;
}

Mat exchange_table(const WorkingSet& set, const Refit& refit, double ridge,
                   const std::vector<const double*>& gram_columns) {
  const Index p = set.objective().features();
  const Vec costs = refit.removal_costs();
  Mat table(p, costs.size());
  parallel_ranges({0, p}, kBlock, volume(p, costs.size(), costs.size()), [&](Range block) {
    Outsiders outsiders(set, refit, ridge, gram_columns, sequence(block.begin, block.end));
    for (Index i = 0; i < costs.size(); ++i) {
      outsiders.scan(i, false);
      const auto gains = outsiders.gains().array();
      table.col(i).segment(block.begin, block.size()) = (gains > 0).select(gains - costs[i], -kInfinity);
    }
  });
  return table;
}

}  // namespace bestlin
