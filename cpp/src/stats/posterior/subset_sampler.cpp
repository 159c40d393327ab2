#include "stats/posterior/subset_sampler.hpp"

#include <utility>

#include "linalg/elementary.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "stats/likeliest_subset.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestSupport = 128;    // A sweep costs the columns times the square of the support.
constexpr int kJumpsPerSweep = 4;         // Each costs at most one scan, as a member's update does.
constexpr Index kSweepsPerRebuild = 32;   // Rank-one updates gather rounding errors.
constexpr double kResolvedShare = 1e-12;  // Of an RSS. What one more column leaves below this is rounding.

}  // namespace

TargetDensity::TargetDensity(const Objective& given, Evidence prior, Index free_columns,
                             const Settings& settings)
    : objective(given),
      evidence(std::move(prior)),
      candidates(free_columns),
      largest_size(static_cast<Index>(
          std::clamp(evidence.freedom() - 2, 0.0, size_product(std::min(candidates, kLargestSupport))))),
      rounding(given.rounding({0, 1})),
      grams(given) {
  Solution start = likeliest_subset(given, evidence, candidates, settings);
  reference = std::move(start.columns);
  reference_beta = start.beta;
  residual = given.residual(reference, reference_beta, 0);
  error_bound = given.errors(sequence(0, given.features())).array().square() + rounding.gram;
}

SubsetSampler::SubsetSampler(const TargetDensity& density, Chain& chain)
    : Regressions(density.objective.correlation(), density.objective.variance(), 0),
      density_(density),
      chain_(chain),
      odds_(columns()),
      coefs_(columns()) {
  support_ = chain.support;
  rebuild();
}

void SubsetSampler::rebuild() {
  const auto gram_column = [&](Index j) { return Eigen::Map<const Vec>(density_.grams.find(j), columns()); };
  const Indices wanted = support_;
  Mat cross(columns(), count(wanted));
  for (Index i = 0; i < cross.cols(); ++i) cross.col(i) = gram_column(wanted[i]);
  Quadratic own{pick_rows(cross, wanted), {}, Vec::Zero(cross.cols()), density_.residual.rss,
                density_.rounding,        {}};
  const Indices members = pick(wanted, Cholesky(own.gram, Vec(), Rounding::kGram).members());

  // The target is the reference's residual, plus its terms that the support lacks.
  correlation_ = density_.residual.neg_gradient;
  Vec shared = Vec::Zero(count(members));
  for (Index a = 0; a < count(density_.reference); ++a) {
    const Index j = density_.reference[a];
    const double beta = density_.reference_beta[a];
    if (const Index place = place_of(members, j); place < count(members)) {
      shared[place] = beta;
      continue;
    }
    own.total += beta * (2 * correlation_(j) + beta * gram_column(j)[j]);
    correlation_ += beta * gram_column(j);
  }
  own.correlation = pick_rows(correlation_, wanted);
  const Refit refit(own, 0, sequence(0, count(wanted)));
  if (members.size() < wanted.size()) cross = pick_columns(cross, refit.support());
  variance_ = density_.objective.variance();
  regress_on(members, refit, cross);
  beta_.topRows(size()) += shared;
  floor_ = (2 * density_.error_bound).cwiseMax(kLeastVariance);
  for (const Index j : joined(joined(density_.objective.kept(), chain_.excluded), members))
    floor_[j] = kInfinity;
  least_rss_ = std::max({Evidence::kLeastUnexplained * density_.objective.total()[0],
                         std::pow(density_.rounding.target, 2),
                         density_.rounding.gram * (std::abs(own.total) + refit.beta.squaredNorm())});
  log_births_.reset();
}

std::optional<Index> SubsetSampler::advance(Index samples) {
  while (true) {
    if (entering_ != kNone && density_.grams.find(entering_) == nullptr) return entering_;
    if (entering_ != kNone || leaving_ != kNone) {
      move();
    } else if (jumps_left_ > 0) {
      birth_or_death();
      if (--jumps_left_ == 0) unvisited_.assign(1, kNone);
    } else if (!unvisited_.empty() && unvisited_.back() == kNone) {
      chain_.random.shuffle(unvisited_ = support_);
    } else if (!unvisited_.empty()) {
      gibbs_update(unvisited_.back());
      unvisited_.pop_back();
    } else if (is_sweeping_) {
      chain_.samples.push_back(chain_.support = support_);
      is_sweeping_ = false;
      if (count(chain_.samples) % kSweepsPerRebuild == 0) rebuild();
    } else if (count(chain_.samples) < samples) {
      begin_sweep();
    } else {
      return std::nullopt;
    }
  }
}

void SubsetSampler::begin_sweep() {
  checkpoint();
  const Vec logs = density_.evidence.log_terms(size(), rss() / density_.objective.total()[0]);
  const double top = logs.maxCoeff();
  const Mat terms = exponentials(logs.array() - top);
  const double sum = terms.sum();
  g_ = density_.evidence.g_at(passing(terms.col(0), sum * chain_.random.uniform()));
  chain_.best_evidence =
      std::max(chain_.best_evidence, top + std::log(sum) + log_subset_prior(density_.candidates, size()));
  log_births_.reset();
  jumps_left_ = kJumpsPerSweep;
  is_sweeping_ = true;
}

// Of one more column beside so many others, given the RSS without it and with it.
double SubsetSampler::log_odds(Index others, double without, double with) const {
  const double base = density_.objective.total()[0] / g_;
  const double k = size_product(others);
  const double prior = (k + 1) / (size_product(density_.candidates) - k) * std::pow((k + 1) / (k + 2), 2);
  return std::log(prior / std::sqrt(1 + g_)) +
         density_.evidence.freedom() / 2 * std::log((base + without) / (base + with));
}

double SubsetSampler::scan(Index position) {
  const bool is_new = position == kNone;
  const double without = rss() + (is_new ? 0.0 : cost(position));
  const OddsLaw law{without, std::max(least_rss_, kResolvedShare * without),
                    density_.objective.total()[0] / g_, density_.evidence.freedom() / 2};
  const kernels::Odds found = weigh_place(position, law, odds_, coefs_);
  odds_sum_ = found.sum;
  if (found.sum == 0) return -kInfinity;
  return std::log(found.sum) + log_odds(size() - (is_new ? 0 : 1), without, found.best_rss);
}

Index SubsetSampler::draw_candidate(Index likely) {
  double level = odds_sum_ * chain_.random.uniform();
  if (likely == kNone) return passing(odds_, level);
  level -= std::exchange(odds_[likely], 0);
  return level <= 0 || odds_.isZero(0) ? likely : passing(odds_, level);
}

// Proposes a birth or a death. Each is the other's reverse, and a birth draws its column by the odds.
void SubsetSampler::birth_or_death() {
  const bool is_birth = chain_.random.below(2) == 0;
  const double log_chance = std::log(chain_.random.uniform());
  if (is_birth && size() < density_.largest_size) {
    const double bar = log_chance + std::log(size_product(size() + 1));
    if (log_births_ && *log_births_ <= bar) return;
    log_births_ = scan(kNone);
    if (*log_births_ > bar) entering_ = draw_candidate(kNone);
  } else if (!is_birth && size() > 0) {
    const Index position = chain_.random.below(size());
    const double bar = std::log(size_product(size())) - log_chance;
    // The member's own odds are part of the sum, and mostly settle it.
    if (log_odds(size() - 1, rss() + cost(position), rss()) < bar && scan(position) < bar)
      leaving_ = position;
  }
}

void SubsetSampler::gibbs_update(Index member) {
  const Index position = place_of(support_, member);
  if (position == size()) return;  // A rebuild has found it dependent.
  scan(position);
  const double shares[] = {1 / odds_sum_, g_ / (1 + g_) / odds_sum_};
  kernels::active().rank_one(chain_.inclusion.data(), 0, odds_.data(), columns(), &shares[0], 1);
  kernels::active().rank_one(chain_.beta.data(), 0, coefs_.data(), columns(), &shares[1], 1);
  const Index drawn = draw_candidate(member);
  // Duplicates get the same sums whichever of them is held, so that move would change nothing.
  if (drawn == member || are_duplicates(member, drawn)) return;
  leaving_ = position;
  entering_ = drawn;
}

bool SubsetSampler::are_duplicates(Index member, Index column) const {
  const Vec& variance = density_.objective.variance();
  return variance[column] - std::pow(density_.grams.find(member)[column], 2) / variance[member] <=
         floor_[column];
}

void SubsetSampler::move() {
  Index column = std::exchange(entering_, kNone);
  Index fallback = kNone;
  double largest_rss = rss();
  if (leaving_ != kNone) {
    fallback = support_[leaving_];
    leave(std::exchange(leaving_, kNone));
    floor_[fallback] = std::max(2 * density_.error_bound[fallback], kLeastVariance);
    largest_rss = rss();
  }
  if (column != kNone && !(variance_[column] > 2 * error_bound(column, density_.error_bound)))
    column = fallback;
  if (column != kNone) {
    const Eigen::Map<const Vec> gram(density_.grams.find(column), columns());
    change_ = gram;
    add_columns(weights_, sequence(0, size()), -pick_rows(gram, support_), change_);
    enter(column);
  }
  log_births_.reset();
  drift_ += largest_rss / rss();
  if (has_drifted()) rebuild();
}

}  // namespace bestlin
