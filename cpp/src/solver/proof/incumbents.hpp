#pragma once

#include <atomic>
#include <mutex>

#include "linalg/decompositions.hpp"
#include "objective/objective.hpp"

namespace bestlin {

struct Incumbent {
  Indices columns;  // Rising places among the features(). Some may be dependent.
  double value;
};

// The best subsets so far, judged on the rows and never on a Gram matrix. Any thread may offer one.
class Incumbents {
 public:
  Incumbents(const Objective& objective, Index target, double ridge, Indices features, Index wanted);

  const Indices& features() const { return features_; }
  double ridge() const { return ridge_; }
  const Vec& errors() const { return errors_; }
  const Mat& x() const { return factor_.x; }
  bool wants_one() const { return wanted_ == 1; }
  // Regresses the `others`, and then y, on the members.
  RankSplit regress(const Indices& members, const Indices& others) const;

  // A subset with a value above this is of no interest. It is negative once nothing can be.
  double bar() const { return bar_.load(std::memory_order_relaxed); }
  void start_from(Indices columns);
  void offer(Indices columns);
  const std::vector<Incumbent>& entries() const { return entries_; }  // The best first.

 private:
  Indices features_;
  double ridge_;
  Factor factor_;
  Vec errors_;
  Rounding rounding_;
  Index wanted_;
  std::atomic<double> bar_{kInfinity};
  std::mutex mutex_;
  std::vector<Incumbent> entries_;
};

// What the start must be beaten by. It ends a search among exact ties at once.
constexpr double kProofTolerance = 2e-7;

}  // namespace bestlin
