// From a solver's Fit to the public Result.
#pragma once

#include "bestlin/result.hpp"
#include "solver/fit.hpp"

namespace bestlin {

inline std::vector<double> as_vector(const Mat& values) {
  return {values.data(), values.data() + values.size()};
}

Result result_of(const Objective& objective, const Fit& fit, const Options& options);

std::vector<double> feature_sd_of(const Objective& objective);

// Adds what only fit() reports.
void add_description(const Objective& objective, const Fit& fit, const Loss* loss, Result& result);

// The RSS of each target, from the rows.
Vec measure_rss(const Objective& objective, const Model& model, const Loss* loss);

}  // namespace bestlin
