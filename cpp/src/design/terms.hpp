// The order of the monomials: by degree, and then as words are. It is coded here and nowhere else.
#pragma once

#include "bestlin/options.hpp"
#include "linalg/types.hpp"

namespace bestlin {

// Which products of the columns are features.
struct Monomials {
  Monomials(int highest = 1, bool distinct = false) : degree(highest), interaction_only(distinct) {}
  Monomials(const CommonOptions& options) : Monomials(options.degree, options.interaction_only) {}

  int degree;
  bool interaction_only;
};

class Terms {
 public:
  // Throws if they are too many.
  Terms(Index columns, Monomials monomials);
  // Those of as many columns as give this many terms.
  static Terms numbering(Index terms, Monomials monomials);

  Index columns() const { return columns_; }
  Index size() const { return size_; }
  Index up_to(int degree) const;  // How many have no higher a degree.
  // The least factor that can come after this one.
  Index after(Index factor) const { return factor + (monomials_.interaction_only ? 1 : 0); }

  Indices factors(Index term) const;  // Rising.
  Index number(Indices factors) const;
  Indices divisors(Index term) const;  // Other than itself.
  // Where each column comes from one of some sources, numbered from 0 in order: for each term, its number
  // among the monomials of the sources.
  Indices in_sources(const Indices& sources) const;

 private:
  Index passed_over(Index first, Index factor, int length) const;

  Index columns_;
  Monomials monomials_;
  Index size_;
};

}  // namespace bestlin
