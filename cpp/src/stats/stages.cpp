#include "stats/stages.hpp"

#include <optional>
#include <utility>

#include "design/terms.hpp"
#include "loss/loss.hpp"
#include "runtime/thresholds.hpp"
#include "stats/rules.hpp"

namespace bestlin {
namespace {

// As shares of the grid.
constexpr double kFirstStage = 0.45;
constexpr double kClearlyBehind = 0.12;  // Enough where the folds agree on the rise,
constexpr double kFarBehind = 0.2;       // and where they do not.

constexpr double kLeastRise = 0.01;
constexpr Index kCheapSupport = 150;    // A path of least squares with fewer nonzeros is mostly overhead.
constexpr double kFewEntries = 15'000;  // Under another loss, so is one on an X this small.
constexpr double kCheapHessian = 5e7;   // Multiply-adds. All the ridges then take about two seconds.
constexpr double kCloseScout = 1.05;    // The sizes that a scout steps over may be this much better.

Index share_of(Index points, double share) { return std::lround(share * size_product(points)); }

Index least_of(const ScoreCurve& curve) {
  const auto is_lower = [](const auto* a, const auto* b) { return a->mean_loss < b->mean_loss; };
  return std::min_element(curve.begin(), curve.end(), is_lower) - curve.begin();
}

// A paired t test, at two standard errors.
bool folds_agree(const CandidateScore& low, const CandidateScore& high) {
  const Index n = count(low.fold_losses);
  const Vec rises = Vec::NullaryExpr(
      n, [&](Index f) { return (high.fold_losses[f] - low.fold_losses[f]) / high.mean_loss; });
  return rises.mean() * std::sqrt(size_product(n, n - 1)) >
         2 * (rises.array() - rises.mean()).matrix().norm();
}

// The share by which the held-out loss has risen from its least, once that is well behind and it still rises.
std::optional<double> lasting_rise(const ScoreCurve& curve, Index points) {
  const Index least = least_of(curve);
  const Index behind = count(curve) - 1 - least;
  if (behind < std::max<Index>(share_of(points, kClearlyBehind), 3)) return std::nullopt;
  const CandidateScore& best = *curve[least];
  const CandidateScore& last = *curve.back();
  const double rise = last.mean_loss - best.mean_loss;
  // A curve that has levelled off has run out of one kind of column, and may fall when the next comes in.
  const bool goes_on = last.mean_loss - curve[count(curve) - 1 - behind / 3]->mean_loss > rise / 6;
  if (!goes_on || !(rise > kLeastRise * std::abs(best.mean_loss))) return std::nullopt;
  if (behind < share_of(points, kFarBehind) && !folds_agree(best, last)) return std::nullopt;
  return rise / std::abs(last.mean_loss);
}

bool is_sparse(const Dataset& data) { return data.local() != nullptr && data.local()->X.sparse; }

// Whether the far end of a path costs more than starting the folds' fits again would.
bool has_dear_end(const Dataset& data, const Options& options) {
  const Index features = Terms(data.columns(), options).size();
  // Scores that share one value of an estimated parameter must come from one call.
  if (const Loss* loss = loss_of(options))
    return !loss->estimates_parameter && size_product(data.rows(), features) > threshold(kFewEntries, 0);
  if (std::min(data.rows(), features) < threshold(kCheapSupport, 1)) return false;
  // On tall X the cost is the Gram matrix, which each stage would compute again.
  const double stored =
      is_sparse(data) ? size_product(data.local()->X.stored) : size_product(data.rows(), features);
  return size_product(2, features, features) > stored;
}

// Steps slow down as the ridge falls. But least squares on a dense X shares one Gram matrix among all ridges.
bool has_dear_small_ridges(const Dataset& data, const Options& options) {
  return has_dear_end(data, options) && (loss_of(options) != nullptr || is_sparse(data));
}

// Each step of a search takes a Gram matrix for every pair of classes.
bool has_dear_ridges(const Dataset& data, Index largest, const Options& options) {
  const Loss* loss = loss_of(options);
  const Index columns = std::min(largest, data.rows());
  return loss != nullptr && loss->ties_targets &&
         size_product(data.rows(), columns, columns, data.targets(), data.targets() - 1) / 2 >
             threshold(kCheapHessian, 0);
}

// Small sizes are cheap, and a search that leaps to one often takes a wrong column. After them these double.
std::vector<double> scouts_for(double leader, const std::vector<GridPoint>& points) {
  constexpr double kSmall = 10;
  std::vector<double> sizes{points[0].size};
  for (const GridPoint& point : points) {
    if ((leader <= kSmall && point.size <= leader) || point.size == leader ||
        point.size >= 2 * std::max(sizes.back(), 2.0) || &point == &points.back())
      sizes.push_back(point.size);
  }
  return sizes;
}

}  // namespace

StagedGrid::StagedGrid(const Dataset& data, const ModelFamily& family, std::vector<GridPoint> sizes,
                       const ChoiceOptions& options)
    : points(std::move(sizes)), ridges_(ridges_for(family, options)), reaches_(ridges_.size()) {
  const Traits traits = traits_of(*family.constraint);
  is_penalty_ = traits.size_kind == Size::penalty;
  if (!uses_folds(options.rule)) return;
  if (family.has_grid && traits.method == Method::sparse_convex && has_dear_end(data, options))
    reaches_.assign(ridges_.size(), next_stage({}));
  if (!options.ridges.empty() || count(ridges_) < 3) return;
  const bool is_dense = traits.method == Method::least_squares;
  stages_ridges_ = is_dense ? has_dear_small_ridges(data, options)
                            : family.has_grid && exchanges_freely(traits.method) &&
                                  has_dear_ridges(data, static_cast<Index>(points.back().size), options);
  for (Index r = 0; r < count(ridges_) && stages_ridges_; ++r) {
    if (is_dense ? r < count(ridges_) / 2 : r != count(ridges_) / 2) reaches_[r] = {-kInfinity, {}, false};
  }
}

bool StagedGrid::is_open(double size, Index ridge) const {
  const Reach& reach = reaches_[ridge];
  return rank_of(size) <= reach.end || std::count(reach.scouts.begin(), reach.scouts.end(), size) > 0;
}

Indices StagedGrid::advance(const std::vector<ScoreCurve>& curves, const HeldBack& held_back) {
  return stages_ridges_ ? advance_ridges(curves) : advance_sizes(curves, held_back);
}

StagedGrid::Reach StagedGrid::next_stage(const ScoreCurve& curve) const {
  const Index step = std::max<Index>(share_of(count(points), kClearlyBehind), 1);
  const Index wanted = curve.empty() ? share_of(count(points), kFirstStage)
                                     : std::max(least_of(curve) + 1 + share_of(count(points), kFarBehind),
                                                count(curve) + step);
  if (wanted < 1 || wanted + step > count(points)) return {};
  return {rank_of(points[wanted - 1].size), {}, false};
}

Indices StagedGrid::advance_sizes(const std::vector<ScoreCurve>& curves, const HeldBack& held_back) {
  Indices opened;
  for (Index r = 0; r < count(ridges_); ++r) {
    if (reaches_[r].is_final) continue;
    const std::optional<double> rise = lasting_rise(curves[r], count(points));
    reaches_[r].is_final = rise && held_back(*curves[r][least_of(curves[r])]) < *rise / 2;
    if (reaches_[r].is_final) continue;
    reaches_[r] = next_stage(curves[r]);
    opened.push_back(r);
  }
  return opened;
}

// From the middle ridge outwards: each neighbour of the best gets scouts, and all the sizes if they come
// close.
Indices StagedGrid::advance_ridges(const std::vector<ScoreCurve>& curves) {
  const auto least = [&](Index r) {
    return curves[r].empty() ? kInfinity : curves[r][least_of(curves[r])]->mean_loss;
  };
  Index best = count(ridges_) / 2;
  for (Index r = 0; r < count(ridges_); ++r) best = least(r) < least(best) ? r : best;
  const double leader = curves[best][least_of(curves[best])]->size;
  Indices opened;
  for (Index r = std::max<Index>(best - 1, 0); r < std::min(best + 2, count(ridges_)); ++r) {
    if (reaches_[r].is_final || (!curves[r].empty() && !(least(r) <= kCloseScout * least(best)))) continue;
    reaches_[r] = curves[r].empty() ? Reach{-kInfinity, scouts_for(leader, points), false} : Reach();
    opened.push_back(r);
  }
  return opened;
}

}  // namespace bestlin
