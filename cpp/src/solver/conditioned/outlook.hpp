// Lower bounds on the value after each move from a Choice, so that only the moves that may help are refitted.
//
// The members' bounds are replaced by their multipliers, which leaves a plain quadratic whose minimum is
// the choice itself. The newcomer keeps its bounds. Where no bound is met, the figures are exact.
#pragma once

#include "solver/conditioned/pool.hpp"

namespace bestlin {

struct Move {
  Index leaving;   // A position among the choice's units, or −1.
  Index entering;  // A unit of the pool, or −1.
  double change;
};

class Outlook {
 public:
  Outlook(const Pool& pool, const Choice& choice);

  // The allowed moves whose bounds are below `bar`. Exchanges include those in which nothing enters.
  std::vector<Move> additions(double bar) const;
  std::vector<Move> exchanges(double bar) const;

  // These two ignore the rules.
  double cost(Index leaving) const { return costs_[leaving]; }
  double gain(Index entering) const { return gain_after(-1, entering); }

  bool is_member(Index unit) const { return place_[unit] >= 0; }
  bool lacks_divisors(Index unit) const;
  bool is_needed(Index leaving) const { return is_needed_[leaving]; }
  // Whether the members are so nearly dependent that the Gram matrix cannot rank the moves.
  bool is_blurred() const { return is_blurred_; }

 private:
  void whiten_members(const Mat& inverse, const Vec& forces);
  double gain_after(Index leaving, Index entering) const;
  double block_gain_after(Index leaving, Index entering) const;

  const Pool& pool_;
  const Choice& choice_;
  Indices place_;   // Of each unit among the members, or −1.
  Indices starts_;  // Of each member among the choice's coordinates.
  std::vector<bool> is_needed_;
  double stiffness_ = 0;
  Mat projections_;  // Of each coordinate, on an orthonormal basis of the members.
  Vec descent_;
  Vec variance_;
  // The same on the directions that only one member gives, and the fit's own part along them.
  Mat along_;
  Vec fitted_;
  Vec costs_;
  bool is_blurred_ = false;
};

}  // namespace bestlin
