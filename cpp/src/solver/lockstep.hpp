// The working-set loop: solve on a few columns, measure the rest in one pass, admit those that could help,
// and go round again (as in glmnet, Friedman, Hastie and Tibshirani 2010, and Blitz, Johnson and Guestrin
// 2015). Searches for many folds and targets take its steps in lockstep, to share the passes.
#pragma once

#include <memory>

#include "solver/answer.hpp"
#include "solver/gathered_set.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

// The sets that are to be brought up to date before a round.
struct Roster {
  std::vector<GramSet*> grams;
  std::vector<GatheredSet*> copies;
  Indices held;  // Columns that many rounds will read.
};

// A strategy of the loop. It solves some tasks on one set of columns, which its constructor seeds.
class Searcher {
 public:
  virtual ~Searcher() = default;

  virtual const Objective& objective() const = 0;
  // Lists its set, and returns a rough count of the multiply-adds in a round.
  virtual double enlist(Roster& roster) = 0;

  // Solves on the working set, and returns what it needs to know of the columns outside it.
  virtual std::vector<Probe> solve() = 0;
  // Takes the answers in order, and may add columns.
  virtual void review(Index probe, const Answer& answer) = 0;
  // Ends the round. Returns whether another is needed.
  virtual bool conclude() = 0;
};

// The fits whose gradients a round asks for. Their probes come first, with one for each target.
class GradientRequests {
 public:
  explicit GradientRequests(Index targets) : targets_(targets) {}

  void clear() { fits_.clear(); }
  void add(Index fit) { fits_.push_back(fit); }
  const Indices& fits() const { return fits_; }
  Index probes() const { return count(fits_) * targets_; }

  // Returns the fit whose gradient this answer completes, if any. neg_gradient() then holds minus that
  // gradient.
  std::optional<Index> receive(Index probe, const Answer& answer);
  Mat& neg_gradient() { return neg_gradient_; }

 private:
  Index targets_;
  Indices fits_;
  Mat neg_gradient_;
};

// A search for least squares, which needs only the set's Gram matrix.
class GramSearcher : public Searcher {
 public:
  GramSearcher(const Objective& objective, Range targets, std::vector<Task*> tasks, const Settings& settings)
      : set_(objective, targets), tasks_(std::move(tasks)), settings_(settings) {}

  const Objective& objective() const final { return set_.objective(); }
  double enlist(Roster& roster) final {
    roster.grams.push_back(&set_);
    return size_product(64, set_.size(), set_.size());
  }

 protected:
  void add_gradient_probes(const Solution& solution, std::vector<Probe>& probes, bool is_rough = false) const;
  // Whether this many gradients, each with some of its columns to be read again, are best estimated.
  bool estimates_pay(Index gradients) const;
  auto correlation() const { return objective().correlation(set_.targets()); }

  WorkingSet set_;
  std::vector<Task*> tasks_;
  Settings settings_;
  bool was_sketch_wasted_ = false;
};

constexpr Index kSearchesAtOnce = 32;  // Enough to fill a pass with vectors.

void run_in_lockstep(std::vector<std::unique_ptr<Searcher>> searchers);

}  // namespace bestlin
