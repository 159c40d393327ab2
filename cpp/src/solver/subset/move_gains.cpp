#include "solver/subset/move_gains.hpp"

#include <cmath>

#include "kernels/kernels.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

constexpr Index kGroupsPerTask = 1024;
// A variance below this, from a Gram matrix, gives a gain to fewer than seven digits.
constexpr double kDoubtfulVariance = 1e-8;

// One group's small system, in memory that is reused. The sizes are too small for Eigen's expressions to pay.
class GroupSystem {
 public:
  // The fit has lost the `freed` rows of `lost`.
  GroupSystem(const CandidateColumns& candidates, const Mat& lost, Range freed)
      : of_(candidates), lost_(lost), freed_(freed), targets_(candidates.correlation.cols()) {}

  double gain(Index column_group) {
    columns_ = of_.column_groups->members.data() + of_.column_groups->starts[column_group];
    size_ = of_.column_groups->size(column_group);
    const double* block = of_.blocks.data() + of_.column_groups->block_starts[column_group];
    if (size_ == 1) return column_gain(*columns_, *block);
    if (size_ > 64) checkpoint();
    matrix_.assign(block, block + size_ * size_);
    right_.resize(size_ * targets_);
    for (Index t = 0; t < targets_; ++t) {
      for (Index a = 0; a < size_; ++a) right_[t * size_ + a] = of_.correlation(columns_[a], t);
    }
    for (Index direction = freed_.begin; direction < freed_.end; ++direction) release(direction);
    return eliminate();
  }

  // The largest correlation so far that went with a doubtful variance, over its group's size.
  double hidden() const { return hidden_; }

 private:
  double column_gain(Index j, double variance) {
    for (Index d = freed_.begin; d < freed_.end; ++d) variance += of_.leverage(j, d) * of_.leverage(j, d);
    double sum = 0;
    for (Index t = 0; t < targets_; ++t) {
      double right = of_.correlation(j, t);
      for (Index d = freed_.begin; d < freed_.end; ++d) right += of_.leverage(j, d) * lost_(d, t);
      note(j, variance, right);
      double step = right / variance;
      if (of_.lower.size() > 0) step = std::clamp(step, of_.lower[j], of_.upper[j]);
      if (right > 0 || !of_.positive) sum += step * (2 * right - variance * step);
    }
    return variance > of_.floor[j] ? sum : 0.0;
  }

  // Gives the columns back what they have along one direction.
  void release(Index direction) {
    along_.resize(size_);
    for (Index a = 0; a < size_; ++a) along_[a] = of_.leverage(columns_[a], direction);
    for (Index b = 0; b < size_; ++b) {
      for (Index a = b; a < size_; ++a) matrix_[b * size_ + a] += along_[a] * along_[b];
    }
    for (Index t = 0; t < targets_; ++t) {
      for (Index a = 0; a < size_; ++a) right_[t * size_ + a] += along_[a] * lost_(direction, t);
    }
  }

  // It passes over the columns that have too little left.
  double eliminate() {
    double sum = 0;
    for (Index b = 0; b < size_; ++b) {
      if (b % 64 == 63) checkpoint();
      const double* pivot = matrix_.data() + b * size_;
      for (Index t = 0; t < targets_; ++t) note(columns_[b], pivot[b], right_[t * size_ + b]);
      if (!(pivot[b] > of_.floor[columns_[b]])) continue;
      const double inverse = 1 / pivot[b];
      const auto subtract = [&](double* other, double share, Index from) {
        for (Index a = from; a < size_; ++a) other[a] -= share * pivot[a];
      };
      for (Index c = b + 1; c < size_; ++c) subtract(matrix_.data() + c * size_, pivot[c] * inverse, c);
      for (Index t = 0; t < targets_; ++t) {
        double* right = right_.data() + t * size_;
        sum += right[b] * right[b] * inverse;
        subtract(right, right[b] * inverse, b + 1);
      }
    }
    return sum;
  }

  void note(Index j, double variance, double right) {
    if (variance < kDoubtfulVariance && of_.floor[j] < kInfinity)
      hidden_ = std::max(hidden_, std::abs(right) / size_product(size_));
  }

  const CandidateColumns& of_;
  const Mat& lost_;
  Range freed_;
  Index targets_;
  const Index* columns_ = nullptr;
  Index size_ = 0;
  double hidden_ = 0;
  std::vector<double> matrix_;
  std::vector<double> right_;
  std::vector<double> along_;
};

bool are_single_columns(const CandidateColumns& candidates) {
  const Groups& column_groups = *candidates.column_groups;
  const Index rows = candidates.correlation.rows();
  return column_groups.count() == rows && column_groups.packed_size() == rows &&
         count(column_groups.members) == rows &&
         std::is_sorted(column_groups.members.begin(), column_groups.members.end());
}

// The groups that would gain the most if their columns were orthogonal to each other and to the support.
Indices screened(const CandidateColumns& of, const Mat& lost, Range freed) {
  constexpr Index kScreened = 24;  // The best of all is nearly always among so many.
  Mat right = of.correlation;
  if (freed.size() > 0)
    add_times(of.leverage.middleCols(freed.begin, freed.size()), lost.middleRows(freed.begin, freed.size()),
              right);
  Vec scores = Vec::Zero(of.column_groups->count());
  for (Index t = 0; t < right.cols(); ++t) {
    for (Index g = 0; g < scores.size(); ++g) {
      for (Index i = of.column_groups->starts[g]; i < of.column_groups->starts[g + 1]; ++i) {
        const Index j = of.column_groups->members[i];
        scores[g] += right(j, t) * right(j, t) * of.screen[j];
      }
    }
  }
  return highest(scores, kScreened, 0);
}

// Each group's gain, once the fit has lost some directions.
void score_entries(const CandidateColumns& of, const Mat& lost, Range freed, double* gains) {
  if (freed.size() <= 1 && of.correlation.cols() == 1 && of.lower.size() == 0 && are_single_columns(of)) {
    const bool is_exchange = freed.size() == 1;
    kernels::active().exchange_gains(
        {is_exchange ? of.leverage.col(freed.begin).data() : of.correlation.data(), of.correlation.data(),
         of.blocks.data(), of.floor.data(), of.floor.size(), is_exchange ? lost(freed.begin, 0) : 0.0,
         is_exchange ? 1.0 : 0.0, of.positive},
        gains);
    return;
  }
  if (of.screen.size() > 0) {
    GroupSystem system(of, lost, freed);
    std::fill_n(gains, of.column_groups->count(), 0.0);
    for (const Index column_group : screened(of, lost, freed))
      gains[column_group] = system.gain(column_group);
    return;
  }
  parallel_ranges({0, of.column_groups->count()}, kGroupsPerTask, size_product(16, of.blocks.size()),
                  [&](Range part) {
                    GroupSystem system(of, lost, freed);
                    for (Index column_group = part.begin; column_group < part.end; ++column_group)
                      gains[column_group] = system.gain(column_group);
                  });
}

}  // namespace

Groups runs_of(const Groups& all, const Indices& column_groups, Index width, Index first) {
  Indices labels(first, -1);
  for (Index i = 0; i < count(column_groups); ++i)
    labels.insert(labels.end(), all.size(column_groups[i]) * width, i);
  return Groups(labels);
}

// Modified Gram-Schmidt on each member's columns of the whitener, with the same steps on its coefficients.
Removals::Removals(const Mat& whitener, const Mat& beta, const Groups& members)
    : starts(members.starts),
      directions(pick_columns(whitener, members.members)),
      lost(pick_rows(beta, members.members)) {
  for (Index m = 0; m < count(); ++m) {
    for (Index j = starts[m]; j < starts[m + 1]; ++j) {
      checkpoint();
      for (Index i = starts[m]; i < j; ++i) {
        const double overlap = directions.col(i).dot(directions.col(j));
        directions.col(j) -= overlap * directions.col(i);
        lost.row(j) -= overlap * lost.row(i);
      }
      const double length = directions.col(j).norm();
      directions.col(j) *= length > 0 ? 1 / length : 0.0;
      lost.row(j) *= length > 0 ? 1 / length : 0.0;
    }
  }
}

Vec Removals::costs() const {
  return Vec::NullaryExpr(
      count(), [&](Index m) { return lost.middleRows(starts[m], starts[m + 1] - starts[m]).squaredNorm(); });
}

void CandidateColumns::set_blocks(const ConstMatRef& gram) {
  blocks.resize(column_groups->packed_size());
  double* entry = blocks.data();
  for (Index g = 0; g < column_groups->count(); ++g) {
    for (Index b = column_groups->starts[g]; b < column_groups->starts[g + 1]; ++b) {
      for (Index a = column_groups->starts[g]; a < column_groups->starts[g + 1]; ++a)
        *entry++ = gram(column_groups->members[a], column_groups->members[b]);
    }
  }
}

void CandidateColumns::update_blocks(const ConstVecRef& change, double scale) {
  const Vec own = pick_rows(change, column_groups->members);
  double* entry = blocks.data();
  for (Index g = 0; g < column_groups->count(); ++g) {
    for (Index b = column_groups->starts[g]; b < column_groups->starts[g + 1]; ++b) {
      const double scaled = own[b] * scale;
      for (Index a = column_groups->starts[g]; a < column_groups->starts[g + 1]; ++a)
        *entry++ += scaled * own[a];
    }
  }
}

void CandidateColumns::regress(const Mat& projections, const Removals& removals) {
  constexpr Index kSmallGroup = 12;  // Up to here a product for each group costs more than its arithmetic.
  if (removals.count() > 0) leverage = times(projections, removals.directions);
  const Index rows = count(column_groups->members);
  const bool is_in_order = rows == projections.rows() &&
                           std::is_sorted(column_groups->members.begin(), column_groups->members.end());
  const Mat reordered = is_in_order ? Mat() : pick_rows(projections, column_groups->members);
  const Mat& all = is_in_order ? projections : reordered;
  // The entries at each distance below the diagonal, for all the small groups at once. No others are read.
  Mat bands(rows, 0);
  for (Index g = 0; g < column_groups->count(); ++g) {
    auto block = column_groups->block(blocks, g);
    if (block.rows() > kSmallGroup) {
      const Mat own = all.middleRows(column_groups->starts[g], block.rows()).transpose();
      add_transposed_times(own, -own, block);
      continue;
    }
    for (Index apart = bands.cols(); apart < block.rows(); ++apart) {
      bands.conservativeResizeLike(Mat::Zero(rows, apart + 1));
      for (Index c = 0; c < all.cols(); ++c)
        bands.col(apart).head(rows - apart) +=
            all.col(c).head(rows - apart).cwiseProduct(all.col(c).tail(rows - apart));
    }
    for (Index b = 0; b < block.rows(); ++b) {
      for (Index a = b; a < block.rows(); ++a) block(a, b) -= bands(column_groups->starts[g] + b, a - b);
    }
  }
}

Vec CandidateColumns::addition_gains() const {
  Vec gains(column_groups->count());
  score_entries(*this, {}, {}, gains.data());
  return gains;
}

bool CandidateColumns::hides_a_gain(double noise) const {
  const Mat none;
  GroupSystem system(*this, none, {});
  for (Index column_group = 0; column_group < column_groups->count(); ++column_group)
    system.gain(column_group);
  return system.hidden() > noise;
}

MoveGains::MoveGains(const CandidateColumns& candidates, const Removals& removals, Indices given_leaving)
    : leaving(std::move(given_leaving)),
      costs(removals.costs()),
      additions(candidates.addition_gains()),
      entries(additions.size(), removals.count()) {
  parallel_for(removals.count(), size_product(16, candidates.blocks.size(), removals.lost.rows()),
               [&](Index m) {
                 score_entries(candidates, removals.lost, {removals.starts[m], removals.starts[m + 1]},
                               entries.col(m).data());
               });
}

Vec MoveGains::best_of_each(bool has_room) const {
  Vec best = has_room ? additions : Vec::Constant(additions.size(), -kInfinity);
  for (Index m = 0; m < costs.size(); ++m) best = best.array().max(entries.col(m).array() - costs[m]);
  return best;
}

Scan MoveGains::best_moves(const Indices& members, const MoveRule& rule, Index limit, double bar) const {
  std::vector<Move> all;
  const auto offer = [&](Index out, Index in, double gain) {
    if (gain > bar) all.push_back({out, in, gain});
  };
  for (Index in = 0; in < additions.size() && count(members) < rule.k; ++in) offer(-1, in, additions[in]);
  for (Index m = 0; m < costs.size(); ++m) {
    offer(leaving[m], -1, -costs[m]);
    for (Index in = 0; in < additions.size(); ++in) offer(leaving[m], in, entries(in, m) - costs[m]);
  }
  const Vec gains = Vec::NullaryExpr(count(all), [&](Index i) { return all[i].gain; });
  Scan found;
  Index seen = 0;
  // Only as many are ranked as it takes to find enough that are admissible.
  while (seen < count(all) && count(found.moves) < limit) {
    const Indices order = ranked(gains, 4 * seen + limit, -kInfinity);
    for (; seen < count(order) && count(found.moves) < limit; ++seen) {
      if (rule.admits(members, all[order[seen]])) found.moves.push_back(all[order[seen]]);
    }
  }
  found.is_complete = seen == count(all) && count(leaving) == count(members);
  return found;
}

}  // namespace bestlin
