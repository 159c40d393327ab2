// The average of the folds' models, with weights from their held-out losses.
#pragma once

#include <vector>

#include "bestlin/choose.hpp"
#include "objective/objective.hpp"

namespace bestlin {

// A weighted sum of models. It holds only their nonzero coefficients.
class ModelSum {
 public:
  // The model has the targets from `first_target` on, and these shifts of X.
  void add(const Model& model, Index first_target, const Vec& shifts);
  void add(const ModelSum& other, double weight);

  Model shifted_by(const Vec& shifts) const;

 private:
  struct Target {
    void add(const Indices& more, const ConstVecRef& values, double weight);

    Indices columns;  // Rising.
    std::vector<double> coef;
    double intercept = 0;
  };

  std::vector<Target> targets_;
};

// Sets the scores' weights. `rounding` is the held-out loss of a perfect fit.
void note_weights(const Dataset& data, const ChoiceOptions& options, double rounding,
                  std::vector<CandidateScore>& scores);

}  // namespace bestlin
