// A round of the working-set loop for a path of convex sets, under any loss: solve each open fit on the set,
// check it against the gradient of all the columns, and close it or admit the columns that it lacks.
#pragma once

#include "solver/lockstep.hpp"

namespace bestlin {

// `Base` is a Searcher that holds the set, as a Gram matrix or as a copy.
template <class Base>
class ConvexSearch : public Base {
 public:
  std::vector<Probe> solve() final {
    begin_round();
    requests_.clear();
    for (Index i = 0, crowded = 0; i < count(is_open_) && crowded < most_crowded_; ++i) {
      if (!is_open_[i]) continue;
      const Outcome outcome = solve_on_set(i);
      is_open_[i] = outcome != Outcome::settled;
      if (is_open_[i]) requests_.add(i);
      if (outcome == Outcome::crowded) ++crowded;
    }
    std::vector<Probe> probes;
    for (const Index i : requests_.fits()) add_probes(i, probes);
    return probes;
  }

  void review(Index probe, const Answer& answer) final {
    if (const auto i = requests_.receive(probe, answer))
      is_open_[*i] = check(*i, requests_.neg_gradient(), answer);
  }

  bool conclude() final {
    return end_round(std::find(is_open_.begin(), is_open_.end(), true) != is_open_.end());
  }

 protected:
  enum class Outcome {
    settled,    // No column outside the set can matter.
    unchecked,  // It needs the gradient.
    crowded,    // So does this, which fills much of the set.
  };
  // After so many crowded fits the larger ones wait: they would only ask for the wrong columns.
  static constexpr Index kCrowdedFits = 2;

  template <class... Arguments>
  ConvexSearch(Index fits, Index targets, Index most_crowded, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)...),
        is_open_(fits, true),
        most_crowded_(most_crowded),
        requests_(targets) {}

  virtual void begin_round() {}
  virtual Outcome solve_on_set(Index i) = 0;
  virtual void add_probes(Index i, std::vector<Probe>& probes) = 0;
  // Returns whether the fit stays open. `neg_gradient` is without the ridge term, and is its to overwrite.
  virtual bool check(Index i, Mat& neg_gradient, const Answer& last) = 0;
  // Returns whether another is needed.
  virtual bool end_round(bool has_open_fits) { return has_open_fits; }

  const Indices& unchecked() const { return requests_.fits(); }

 private:
  std::vector<bool> is_open_;
  Index most_crowded_;
  GradientRequests requests_;
};

}  // namespace bestlin
