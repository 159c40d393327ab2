// How strongly the data favour a subset, under a hyper-g/n prior on its coefficients (Liang and others,
// 2008).
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

class Evidence {
 public:
  // An exact fit has an RSS of rounding noise, which must not tell subsets apart.
  static constexpr double kLeastUnexplained = 1e-24;

  // `weight` is the number of rows. `freedom` is that, less the rank of the intercept and the kept columns.
  Evidence(double weight, double freedom);

  double freedom() const { return freedom_; }

  // The log of the Bayes factor of k columns that leave this share of the RSS.
  double log_factor(Index k, double unexplained) const;
  // The same, with the prior weight of such a subset among p columns.
  double log_odds(Index p, Index k, double unexplained) const;

  // That factor is a sum over a grid of g. These are the logs of its terms, and the g of each.
  Vec log_terms(Index k, double unexplained) const;
  double g_at(Index term) const { return g_[term]; }

 private:
  Index terms_for(double unexplained) const;

  double weight_;
  double freedom_;
  Vec g_;
  Vec log_spread_;  // log(1 + g)
  Vec log_prior_;
};

// Near one column for each row the RSS vanishes, and with it any criterion's power to choose.
constexpr Index kRowsPerColumn = 3;

// The log of the prior weight of one subset of k among p.
double log_subset_prior(Index p, Index k);

}  // namespace bestlin
