// What the local search needs of a fit on some groups: what each move would gain, and a way to make it. A
// group is what counts once towards k: a column, or a group of them.
#pragma once

#include "runtime/random.hpp"
#include "solver/subset/move_rule.hpp"

namespace bestlin {

constexpr Index kNoLimit = Index{1} << 50;

struct SearchBudget {
  Index scans = kNoLimit;    // Each looks for exchanges. Additions are always made.
  Index refits = kNoLimit;   // The moves of one scan that may fail before the search gives up.
  Index members = kNoLimit;  // A scan need weigh only so many for removal, the cheapest first,
  bool is_thorough = true;   // but with this it goes on to the rest if it has found nothing.
  double least_share = 0;    // Of the value, that an exchange must promise.
};

struct Scan {
  std::vector<Move> moves;  // Admissible, and the most promising first.
  // Additions that the rule admits only with other groups, or in place of several. They are tried last.
  std::vector<Move> compound_moves{};
  bool is_complete = false;  // Whether a failure of all `moves` proves that no single move helps.
  bool is_close = false;     // Whether an exchange nearly helps. On such a problem restarts pay.
  double next_gain = 0;      // Of one more group, where the model knows it.
};

class SubsetModel {
 public:
  virtual ~SubsetModel() = default;

  virtual const Indices& members() const = 0;
  Index size() const { return count(members()); }
  virtual double value() const = 0;       // Twice the loss. Infinite if the members allow no fit.
  virtual double least_gain() const = 0;  // Two values closer than this cannot be ranked.
  // Whether so little is left to explain that no support can be told from this one.
  virtual bool is_exact() const { return !(value() > least_gain()); }

  // With a budget of no members, only additions.
  virtual Scan scan(const MoveRule& rule, const SearchBudget& budget) = 0;
  // Makes the move if it lowers the value. Returns whether anything has changed.
  virtual bool try_move(const Move& move, const MoveRule& rule) = 0;
  // A step of forward selection, by one group or by several. Returns false if none helps.
  virtual bool grow(const MoveRule& rule, const SearchBudget& budget);

  // At the end of a search, such as to drop members that an exact fit does not need.
  virtual void finish() {}
  // For a model whose updates gather rounding errors: fits afresh, and returns true.
  virtual bool refresh() { return false; }

 protected:
  SubsetModel() = default;
  SubsetModel(const SubsetModel&) = default;
  SubsetModel& operator=(const SubsetModel&) = default;
};

// One that can also be made to move uphill, as backward elimination and restarts need.
class ForcibleModel : public SubsetModel {
 public:
  virtual Index column_groups() const = 0;
  virtual Vec removal_costs() const = 0;  // In the order of the members.
  virtual void force(const Indices& leaving, const Indices& entering) = 0;
  // Draws among all the groups alike, and adds that one if the rule admits it.
  virtual void add_at_random(const MoveRule& rule, Random& random);
};

}  // namespace bestlin
