// How much the rows are worth, where they vary more than their weights and their loss imply.
//
// A useless column's gain in log likelihood is then too large by a factor: the variance of its score over its
// information. That is a survey's design effect (Kish, 1965), and for counts it is their dispersion.
#pragma once

#include "objective/objective.hpp"

namespace bestlin {

struct Sampling {
  bool counts_weights = true;  // Whether a weight is that many rows. If not, its scale means nothing.
  bool is_poisson = false;
  Index absorbed = 0;  // The coefficients that were fitted beforehand, and are in the offset.
};

// The variance of counts over their mean, about this model. It is 1 unless it is clearly more.
double overdispersion(const Objective& objective, const Model& model, const Loss* loss, Sampling sampling);

// The weight that is worth one row, for weights that are not counts. Their sum over it is Kish's effective
// number of rows.
double kish_row_weight(const Objective& objective);

// The same for any weights, from this model's residuals. It is large enough for each of the model's columns.
double row_weight_at(const Objective& objective, const Model& model, const Loss* loss, Sampling sampling);

}  // namespace bestlin
