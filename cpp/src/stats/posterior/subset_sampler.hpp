// Markov chain Monte Carlo over subsets. A sweep draws the prior's g, proposes births and deaths (Green,
// 1995) with informed proposals (Zanella, 2020), and then makes a Gibbs update of each member. With g in the
// state, the odds of all the candidates for one place have a closed form.
#pragma once

#include "runtime/random.hpp"
#include "solver/subset/regressions.hpp"
#include "stats/evidence.hpp"
#include "stats/posterior/gram_columns.hpp"

namespace bestlin {

// The posterior that the chains sample, with the sums that they share.
struct TargetDensity {
  // It searches for its reference.
  TargetDensity(const Objective& given, Evidence prior, Index free_columns, const Settings& settings);

  const Objective& objective;
  Evidence evidence;
  Index candidates;
  Index largest_size;
  Vec error_bound;
  Rounding rounding;
  // A good model. Every RSS is worked out from its residual, so a y that is nearly explained keeps its
  // digits.
  Indices reference;
  Vec reference_beta;
  Residual residual;
  GramColumns grams;  // They must hold the reference, and the support of each SubsetSampler.
};

// All of a chain that lasts between runs of its sampler.
struct Chain {
  Chain(std::uint64_t seed, Indices start, Index features) : random(seed), support(std::move(start)) {
    clear_samples(features);
  }
  void clear_samples(Index features) {
    samples.clear();
    inclusion = beta = Vec::Zero(features);
  }

  Random random;
  Indices support;
  Indices excluded;
  double best_evidence = -kInfinity;
  // A support for each sweep, and sums over them. Those are of conditional expectations, which vary far
  // less than counts (Rao-Blackwellisation; Gelfand and Smith, 1990).
  std::vector<Indices> samples;
  Vec inclusion;
  Vec beta;
};

class SubsetSampler : public Regressions {
 public:
  SubsetSampler(const TargetDensity& density, Chain& chain);

  // Goes on until the chain has this many samples, or needs a Gram column, which it then returns.
  std::optional<Index> advance(Index samples);

 private:
  static constexpr Index kNone = -1;

  void rebuild();
  void begin_sweep();
  void birth_or_death();
  void gibbs_update(Index member);
  void move();

  // Weighs the candidates for a member's place, or for a new one. Returns the log of their summed odds
  // against leaving it empty.
  double scan(Index position);
  double log_odds(Index others, double without, double with) const;
  Index draw_candidate(Index likely);
  bool are_duplicates(Index member, Index column) const;
  double rss() const { return std::max(value_, least_rss_); }

  const TargetDensity& density_;
  Chain& chain_;
  double least_rss_ = 0;
  double g_ = 1;
  Vec odds_;
  Vec coefs_;
  double odds_sum_ = 0;
  std::optional<double> log_births_;  // scan(kNone), while that holds.

  // What is left of the sweep.
  bool is_sweeping_ = false;
  int jumps_left_ = 0;
  Indices unvisited_;
  Index leaving_ = kNone;  // A position.
  Index entering_ = kNone;
};

}  // namespace bestlin
