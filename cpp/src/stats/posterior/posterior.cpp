#include "stats/posterior/posterior.hpp"

#include "linalg/ranking.hpp"
#include "stats/posterior/background.hpp"
#include "stats/posterior/credible_sets.hpp"
#include "stats/posterior/pairs.hpp"
#include "stats/posterior/rare_columns.hpp"

namespace bestlin {
namespace {

// On wide X a chain waits for each new Gram column, and the chains share the pass that fetches them.
constexpr Index kChains = 16;
constexpr Index kBurnIn = 14;  // Few sweeps do, since the chains start at or beside a best subset.
// Half of that where they cost passes. Their number doubles until they agree.
constexpr Index kFirstSweeps = 64;
constexpr Index kMostSweeps = 1024;
constexpr double kEnoughPrecision = 0.02;  // The standard error of an inclusion.
constexpr double kLogEvidenceMargin = 6;   // Odds of 400 to 1: such a chain holds next to no probability.

// Runs the chains until each has this many samples, as many at once as there is room for.
void run_chains(TargetDensity& density, std::vector<Chain>& chains, Index samples) {
  const Index p = density.objective.features();
  const double each = size_product(p, 3 * count(density.reference) + 16);
  const auto at_once = static_cast<Index>(
      std::clamp(size_product(4, density.objective.rows().room()) / each, 2.0, size_product(kChains)));
  parallel_ranges({0, count(chains)}, at_once, 0, [&](Range group) {
    std::vector<std::optional<SubsetSampler>> samplers(group.size());
    std::vector<std::optional<Index>> needs(group.size());
    for (Indices going = sequence(0, group.size()); !going.empty();
         going = filtered(std::move(going), [&](Index c) { return needs[c].has_value(); })) {
      Indices wanted = density.reference;
      for (const Index c : going) {
        wanted =
            joined(std::move(wanted), samplers[c] ? samplers[c]->support() : chains[group.begin + c].support);
        if (needs[c]) wanted.push_back(*needs[c]);
      }
      density.grams.fetch(std::move(wanted));
      parallel_for(count(going), size_product(1000, p, count(going)), [&](Index i) {
        const Index c = going[i];
        if (!samplers[c]) samplers[c].emplace(density, chains[group.begin + c]);
        needs[c] = samplers[c]->advance(samples);
      });
    }
  });
}

Vec mean_of(const std::vector<Chain>& chains, Vec Chain::* sums) {
  Vec total = Vec::Zero((chains[0].*sums).size());
  for (const Chain& chain : chains) total += chain.*sums;
  return total / size_product(chains.size(), chains[0].samples.size());
}

double sampling_error(const std::vector<Chain>& chains) {
  const Vec mean = mean_of(chains, &Chain::inclusion);
  Vec squares = Vec::Zero(mean.size());
  for (const Chain& chain : chains)
    squares += (chain.inclusion / size_product(chain.samples.size()) - mean).cwiseAbs2();
  return std::sqrt(squares.maxCoeff() / size_product(kChains, kChains - 1));
}

// Half start empty, and at first without some member of the reference, so that they can find another
// explanation and their agreement means something. Those that find nothing as good then join the best.
std::vector<Chain> burnt_in_chains(TargetDensity& density, std::uint64_t seed) {
  const Index p = density.objective.features();
  Random seeds(seed);
  const Indices start = reference_with_pairs(density, seed);
  std::vector<Chain> chains;
  for (Index c = 0; c < kChains; ++c)
    chains.emplace_back(seeds.below(Index{1} << 62), c % 2 == 0 ? start : Indices(), p);
  const Indices strongest = pick(density.reference, ranked(density.reference_beta.cwiseAbs(), kChains, 0));
  for (Index c = 1; c < kChains && !strongest.empty(); c += 2)
    chains[c].excluded = {strongest[c / 2 % count(strongest)]};
  run_chains(density, chains, kBurnIn / 2);
  for (Chain& chain : chains) chain.excluded.clear();
  run_chains(density, chains, kBurnIn);
  const Vec evidence = Vec::NullaryExpr(kChains, [&](Index c) { return chains[c].best_evidence; });
  const double top = evidence.maxCoeff();
  // Several mostly tie, and rounding must not choose among them.
  const Indices best = chains[where(kChains, [&](Index c) { return evidence[c] >= top - 1e-3; })[0]].support;
  for (Chain& chain : chains) {
    if (chain.best_evidence < top - kLogEvidenceMargin) chain.support = best;
    chain.clear_samples(p);
  }
  return chains;
}

// The sets are of columns that are alike as the user sees them, in `plain`.
Findings sample(TargetDensity& density, TargetDensity& plain, const PosteriorRequest& request,
                std::uint64_t seed, Posterior& facts) {
  std::vector<Chain> chains = burnt_in_chains(density, seed);
  for (Index sweeps = kFirstSweeps / (density.grams.is_whole() ? 1 : 2); sweeps <= kMostSweeps; sweeps *= 2) {
    run_chains(density, chains, sweeps);
    facts.sampling_error = sampling_error(chains);
    if (facts.sampling_error <= kEnoughPrecision) break;
  }
  std::vector<Indices> samples;
  for (const Chain& chain : chains) samples.insert(samples.end(), chain.samples.begin(), chain.samples.end());
  facts.sweeps = count(samples);
  for (const Indices& one : samples) {
    if (count(one) == density.largest_size && count(one) < density.candidates)
      facts.share_at_limit += 1 / size_product(facts.sweeps);
    for (Index c = 0; c < count(request.categories); ++c) {
      const Range levels = request.categories[c];
      if (std::any_of(one.begin(), one.end(), [&](Index j) { return j >= levels.begin && j < levels.end; }))
        facts.category_inclusion[c] += 1 / size_product(facts.sweeps);
    }
  }
  const Vec inclusion = mean_of(chains, &Chain::inclusion).cwiseMin(1.0);
  return {inclusion, mean_of(chains, &Chain::beta),
          credible_sets(inclusion, samples, plain.grams, plain.objective.variance(), request.level)};
}

void drop_sets_resting_on(const Indices& doubted, Findings& found) {
  const auto rests_on_them = [&](const CredibleSet& set) {
    const Indices held = filtered(set.columns, [&](Index j) { return holds(doubted, j); });
    return pick_rows(found.inclusion, held).sum() >= 0.499 * set.probability;
  };
  found.sets.erase(std::remove_if(found.sets.begin(), found.sets.end(), rests_on_them), found.sets.end());
}

}  // namespace

Posterior sample_posterior(const Objective& objective, const PosteriorRequest& request,
                           const Settings& settings, Model& average) {
  const Index p = objective.features();
  Posterior found;
  found.inclusion.resize(p);
  found.category_inclusion.resize(request.categories.size());
  average = objective.model({}, Mat(0, 1), 0);
  if (objective.total()[0] > 0 && count(objective.kept()) < p) {
    const Evidence evidence(request.observations,
                            request.observations - size_product(objective.fixed_rank()));
    TargetDensity plain(objective, evidence, p - count(objective.kept()), settings);
    std::unique_ptr<Background> related;
    if (request.kinship)
      related =
          Background::find(plain, *covariance_of_kinship(plain, *request.kinship, settings.seed), settings);
    TargetDensity& unrelated = related ? related->density() : plain;
    std::unique_ptr<Background> small;
    if (request.has_background)
      small = Background::find(unrelated, *covariance_of_columns(unrelated, settings.seed), settings);
    TargetDensity& density = small ? small->density() : unrelated;

    Findings findings = sample(density, plain, request, settings.seed, found);
    if (request.has_rows) discount_rare_columns(objective, request.weights_are_counts, density, findings);
    drop_sets_resting_on(request.conflicts, findings);
    found.inclusion.assign(findings.inclusion.begin(), findings.inclusion.end());
    found.sets = std::move(findings.sets);

    Vec& beta = findings.beta;
    double squares = 0;
    if (small) {
      beta = small->unwhitened(beta);
      beta += small->small_effects(beta);
      squares = small->sum_of_squares();
    }
    if (related) {
      beta = related->unwhitened(beta);
      // Columns of length 1 after that whitening were longer before it.
      squares *= related->unwhitened(objective.variance().cwiseSqrt()).squaredNorm() /
                 std::max(unrelated.objective.variance().sum(), 1.0);
      squares += related->sum_of_squares();
    }
    found.background = std::min(squares / objective.null_rss()[0], 1.0);
    average = objective.model(sequence(0, p), beta, 0);
  }
  for (const Index j : objective.kept()) found.inclusion[j] = 1;
  // The levels' own probabilities are more precise than a count of samples, and they bound it.
  for (Index c = 0; c < count(request.categories); ++c) {
    const Range levels = request.categories[c];
    if (levels.size() == 0) continue;
    const Eigen::Map<const Vec> own(found.inclusion.data() + levels.begin, levels.size());
    found.category_inclusion[c] =
        std::max(own.maxCoeff(), std::min({found.category_inclusion[c], own.sum(), 1.0}));
  }
  return found;
}

}  // namespace bestlin
