// A Markov chain over subsets. The prior's g is part of its state, so that the odds of all the candidates for
// one place have a closed form.
#pragma once

#include "runtime/random.hpp"
#include "solver/evidence.hpp"
#include "solver/posterior/gram_columns.hpp"
#include "solver/subset/regressions.hpp"

namespace bestlin {

// What the chains share.
struct Landscape {
  Landscape(const Objective& given, Indices columns, Vec beta);

  const Objective& objective;
  Evidence evidence;
  Index candidates;
  Index largest_size;
  Vec blur;
  Rounding rounding;
  // A good model. Every RSS is worked out from its residual, so a y that is nearly explained keeps its
  // digits.
  Indices anchor;
  Vec anchor_beta;
  Residual residual;
  GramColumns grams;  // They must hold the anchor, and the support of each Walk.
};

// All of a chain that lasts between its walks.
struct Chain {
  Chain(std::uint64_t seed, Indices start, Index features) : random(seed), support(std::move(start)) {
    forget(features);
  }
  void forget(Index features) {
    samples.clear();
    inclusion = beta = Vec::Zero(features);
  }

  Random random;
  Indices support;
  Indices barred;
  double best_evidence = -kInfinity;
  // A support for each sweep, and sums over them. Those are of expectations, which vary far less than counts.
  std::vector<Indices> samples;
  Vec inclusion;
  Vec beta;
};

class Walk : public Regressions {
 public:
  Walk(const Landscape& land, Chain& chain);

  // Goes on until the chain has this many samples, or needs a Gram column, which it then returns.
  std::optional<Index> advance(Index samples);

 private:
  static constexpr Index kNone = -1;

  void rebuild();
  void begin_sweep();
  void toss();
  void redraw(Index member);
  void move();

  // Weighs the candidates for a member's place, or for a new one. Returns the log of their summed odds
  // against leaving it empty.
  double scan(Index position);
  double log_odds(Index others, double without, double with) const;
  Index draw_candidate(Index likely);
  bool are_twins(Index member, Index column) const;
  double rss() const { return std::max(value_, least_rss_); }

  const Landscape& land_;
  Chain& chain_;
  double least_rss_ = 0;
  double g_ = 1;
  Vec odds_;
  Vec coefs_;
  double odds_sum_ = 0;
  std::optional<double> log_births_;  // scan(kNone), while that holds.

  // What is left of the sweep.
  bool is_sweeping_ = false;
  int tosses_ = 0;
  Indices unvisited_;
  Index leaving_ = kNone;  // A position.
  Index entering_ = kNone;
};

}  // namespace bestlin
