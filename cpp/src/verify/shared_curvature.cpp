#include "verify/shared_curvature.hpp"

namespace bestlin {

Indices SharedCurvature::variables_of(const Problem& problem, const std::vector<const Mat*>& points) {
  Indices used = problem.unconstrained();
  for (const Mat* point : points) used = joined(std::move(used), nonzero_rows(*point));
  sort_unique(used);
  return used;
}

SharedCurvature::SharedCurvature(const Problem& problem, Indices variables,
                                 const std::vector<const Mat*>& points)
    : copy(problem, std::move(variables), *points[0]) {
  for (const Mat* coef : points) {
    ColumnCopy::Point point = copy.at(pick_rows(*coef, copy.variables()));
    if (coef != points[0]) point.loss.curvature = point.loss.curvature.cwiseMin(flattest.loss.curvature);
    flattest = std::move(point);
  }
  curvature = copy.curvature(flattest, {sequence(0, count(copy.variables()))});
}

}  // namespace bestlin
