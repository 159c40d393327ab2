// Which of a family's sizes and ridges are scored, stage by stage. The dearest fits are seldom the best:
// those at the far end of a grid of radii or alphas, and those of many classes under a ridge that is far off.
#pragma once

#include <functional>
#include <vector>

#include "stats/candidates.hpp"

namespace bestlin {

// The scores so far of one family with one ridge, from small models to large.
using ScoreCurve = std::vector<const CandidateScore*>;

class StagedGrid {
 public:
  // As share_held_back(), at this candidate.
  using HeldBack = std::function<double(const CandidateScore&)>;

  StagedGrid(const Dataset& data, const ModelFamily& family, std::vector<GridPoint> sizes,
             const ChoiceOptions& options);

  // From small models to large. Those that are added later are scored wherever their neighbours are.
  std::vector<GridPoint> points;

  const std::vector<double>& ridges() const { return ridges_; }
  double rank_of(double size) const { return is_penalty_ ? -size : size; }  // It rises with the model.
  bool is_open(double size, Index ridge) const;

  // Opens more, from a curve for each ridge. Returns the places of the ridges that have more to score.
  Indices advance(const std::vector<ScoreCurve>& curves, const HeldBack& held_back);

 private:
  struct Reach {
    double end = kInfinity;        // The largest rank that is open.
    std::vector<double> scouts{};  // Further sizes.
    bool is_final = true;
  };

  Reach next_stage(const ScoreCurve& curve) const;
  Indices advance_sizes(const std::vector<ScoreCurve>& curves, const HeldBack& held_back);
  Indices advance_ridges(const std::vector<ScoreCurve>& curves);

  bool is_penalty_;
  bool stages_ridges_ = false;
  std::vector<double> ridges_;
  std::vector<Reach> reaches_;  // One for each ridge.
};

}  // namespace bestlin
