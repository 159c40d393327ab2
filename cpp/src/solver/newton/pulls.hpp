// Which columns a sparse convex fit lacks.
#pragma once

#include "solver/convex/region.hpp"

namespace bestlin {

// It is the minimum once no unit outside pulls harder than the level.
struct Pulls {
  // `inside` lists the columns that it was solved on, and `rate` is a penalty's alpha times the weight.
  Pulls(const Traits& traits, const Mat& descent, const Vec& scale, const Indices& inside, double noise,
        double rate)
      : scores(pulls_of(traits, denoised(traits, descent, noise), scale)), level(rate) {
    const Indices units = traits.units_of(inside);
    if (traits.size_kind == Size::radius || traits.size_kind == Size::total)
      level = level_among(traits, scores, units);
    for (const Index unit : units) scores[unit] = -kInfinity;
  }

  bool any() const { return scores.size() > 0 && scores.maxCoeff() > level; }
  // Units just under the level will often cross it after the next refit.
  double near(double share) const { return level - share * std::abs(level); }

  Vec scores;
  double level;
};

}  // namespace bestlin
