// Local search for the best k units of a Pool, among the supports that the side conditions allow.
#pragma once

#include <optional>

#include "runtime/random.hpp"
#include "solver/conditioned/outlook.hpp"

namespace bestlin {

// The units after a move.
Indices after_move(const Choice& choice, const Move& move);

class Descent {
 public:
  Descent(const Pool& pool, Index k, Effort effort);

  // Makes moves while one of the most promising few helps. The `banned` units do not enter.
  Choice descend(Choice choice, const Indices& banned = {}) const;
  // Removes some members, with those that need them, and fills their places without them.
  Choice without(const Choice& choice, const Indices& gone, Random& random) const;
  // Disturbs the best choice and descends again, until that has failed `patience` times in a row.
  Choice restart(Choice best, Index patience, double most_work, std::uint64_t seed) const;

  struct Verdict {
    std::optional<Choice> better;
    bool is_sure;  // Where there is none: whether every addition, removal and exchange was ruled out.
  };
  Verdict try_every_move(const Outlook& outlook, const Choice& choice) const;

  // The choices one move or leap away that have the lowest bounds, whether or not they help.
  std::vector<Choice> neighbours(const Choice& choice, Index wanted) const;

 private:
  std::vector<Move> moves(const Outlook& outlook, const Choice& choice, double bar) const;
  std::optional<Choice> first_better(std::vector<Move> moves, const Choice& choice, Index tries,
                                     const Indices& banned) const;
  std::optional<Choice> best_pair(const Choice& empty) const;
  Indices leaps(const Outlook& outlook, Index wanted) const;
  Choice leap(const Choice& choice, Index unit) const;
  Choice evict(const Choice& choice, Random& random) const;
  Choice intrude(const Choice& choice, Random& random) const;
  Choice refit(Indices units) const;

  const Pool& pool_;
  Index k_;
  Index tries_;
  mutable double work_ = 0;  // A rough count of multiply-adds.
};

}  // namespace bestlin
