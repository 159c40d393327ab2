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
  Mat coefs(count(copy.variables()), count(points));
  for (Index i = 0; i < count(points); ++i) coefs.col(i) = pick_rows(*points[i], copy.variables());
  flattest = copy.flattest(coefs);
  CurvatureRequest request{sequence(0, coefs.rows())};
  request.is_rough = true;
  curvature = copy.curvature(flattest, request);
  largest_entries = copy.largest_entries();
}

}  // namespace bestlin
