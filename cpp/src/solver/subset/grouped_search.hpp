// The working set of a search for k groups, or for k columns under side conditions. Gradients grow it while
// the supports are still moving. Then the supports' Gram columns show every move to a group outside it.
#pragma once

#include "solver/subset/gram_cache.hpp"
#include "solver/subset/shortlist.hpp"
#include "solver/subset/support_rules.hpp"

namespace bestlin {

// What the groups outside a working set offer to one support.
struct OutsideGains {
  Indices helpful;        // Groups that improve it.
  Vec gains;              // For each group, the most that its best move could gain.
  bool is_proved = true;  // Whether all the others were ruled out.
};

class GroupedSearch : public GramSearcher {
 public:
  std::vector<Probe> solve() final;
  void review(Index probe, const Answer& answer) final;
  bool conclude() final;

 protected:
  // A gradient puts `breadth` times the usual number of groups forward, and the first check adds the
  // `near_misses` that restarts need.
  GroupedSearch(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings,
                Index breadth, Index near_misses);
  // Ends the construction: adds the start, and the groups that score best without a fit.
  void seed();

  // A ranking of the groups, by the negative gradient at a fit that uses the `support`.
  virtual Vec scores_of(const Mat& neg_gradient, const Indices& support) = 0;
  // Searches the working set for task i, and calls record(). Task `smaller` is a start for it, unless it is
  // −1.
  virtual void improve(Index i, Index smaller) = 0;
  virtual OutsideGains check_outside(Index i) = 0;
  // For the members of a support that is being checked.
  std::vector<const double*> gram_columns(const Indices& support) const { return gram_.columns(support); }

  void record(Index i, const Indices& positions, const Mat& beta, double value, bool is_proved);
  // Whether a search of the same set could change nothing.
  bool is_settled(Index i, Index smaller) const;

  Index size_of(Index i) const { return std::min(tasks_[i]->traits->count(), rules_.column_groups()); }
  bool is_fold() const { return settings_.effort == Effort::fold; }
  bool checks_all() const { return settings_.effort >= Effort::automatic; }
  bool wants_proof() const { return checks_all() && !is_scouting_; }
  bool has_near_misses() const { return set_.is_whole() || checks_ > 0; }

  struct State {
    Indices support;  // Under a hierarchy, also the columns that it holds at zero.
    bool is_started = false;
    bool has_moved = false;
    bool is_checked = false;  // Whether no group outside improves on this very support.
  };
  SupportRules rules_;
  std::vector<State> states_;

 private:
  bool needs_check(Index i) const { return wants_proof() && !set_.is_whole() && !states_[i].is_checked; }
  bool is_scout(Index i, Index last_scout) const;
  Vec outside_only(Vec scores) const;
  void admit(const Indices& column_groups);
  Indices check(Index i);

  Index breadth_;
  Index near_misses_;
  Index largest_ = 0;
  Index round_ = 0;
  Index checks_ = 0;
  bool is_scouting_ = false;  // Whether gradients still grow the set.
  GradientRequests requests_;
  Shortlist shortlist_;
  GramCache gram_{false};
};

}  // namespace bestlin
