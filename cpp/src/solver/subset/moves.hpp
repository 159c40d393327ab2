// Local search for the best subset of a working set.
#pragma once

#include "runtime/random.hpp"
#include "solver/subset/tableau.hpp"

namespace bestlin {

struct SubsetGoal {
  Index k;
  bool positive;
};

// An exchange that gains this share of what it costs marks a rugged problem, where restarts pay.
constexpr double kClose = 0.75;
constexpr Index kRestarts = 25;
constexpr Index kDeepRestarts = 600;
constexpr Index kLargeModel = 200;  // Restarts nearly always move it, gain little, and cost a check each.

// Whether a descended trial is clearly better than `best`. If it seems so, it descends once more from a fresh
// factorisation, since only that is to be believed.
bool sets_a_record(Tableau& trial, const Tableau& best, SubsetGoal goal);

// What dropping the `surplus` cheapest members is likely to cost.
double cost_of_shrinking(Vec costs, Index surplus);

// Adds the best column, again and again.
void fill(Tableau& tableau, SubsetGoal goal);

// Fills, then exchanges until no exchange improves. Returns the closeness of the best that remains.
double descend(Tableau& tableau, SubsetGoal goal);

// Drops several columns, adds a random one and descends, `tries` times over, keeping the best.
// Returns how many of the tries did not come back to where they started.
Index restart(Tableau& tableau, SubsetGoal goal, Index tries, Random& random);

// As descend(), but it tries only the cheapest members, and does not go on for long. That is for folds.
void descend_briefly(Tableau& tableau, SubsetGoal goal);

// Drops the cheapest members until at most k are left.
void shrink(Tableau& tableau, SubsetGoal goal);

void search_deeply(Tableau& tableau, SubsetGoal goal, Random& random);

// All that the effort asks for, when the working set holds every column.
void search_whole_set(Tableau& tableau, SubsetGoal goal, Effort effort, Random& random);

}  // namespace bestlin
