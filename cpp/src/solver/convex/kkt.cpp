#include "solver/convex/kkt.hpp"

#include "linalg/groups.hpp"

namespace bestlin {

Vec dual_norms(const Traits& traits, const Mat& neg_gradient, const Vec& scale) {
  // A column that costs nothing scores without limit, unless its gradient is zero.
  constexpr double kCheapest = 1e-150;
  if (traits.groups != nullptr) {
    Vec norms = group_norms(scale.asDiagonal() * neg_gradient, *traits.groups);
    if (traits.weights == nullptr || traits.weights->empty()) return norms;
    return norms.cwiseQuotient(group_weights(*traits.groups, *traits.weights).cwiseMax(kCheapest));
  }
  if (traits.is_lasso() && traits.weights->empty()) return neg_gradient.col(0).cwiseAbs().cwiseProduct(scale);
  const Faces& faces = *traits.faces;
  return Vec::NullaryExpr(neg_gradient.rows(), [&](Index j) {
    const double slope = faces.slope(j, neg_gradient(j));
    return faces.budget == Faces::Budget::none ? std::max(slope, 0.0)
                                               : slope * scale[j] / std::max(faces.weights[j], kCheapest);
  });
}

double multiplier_among(const Traits& traits, const Vec& norms, const Indices& inside) {
  Vec priced = norms;
  for (const Index column_group : traits.column_groups_of(traits.unpriced())) priced[column_group] = 0;
  const double largest = inside.empty() ? 0.0 : pick_rows(priced, inside).maxCoeff();
  return traits.size_kind == Size::radius ? std::max(largest, 0.0) : largest;
}

Mat denoised(const Traits& traits, const Mat& neg_gradient, double noise) {
  // Under a fixed sum it is the largest entry that counts, whatever its sign.
  if (traits.faces && traits.faces->budget == Faces::Budget::exactly) return neg_gradient.array() - noise;
  return neg_gradient - neg_gradient.cwiseMax(-noise).cwiseMin(noise);
}

KktCheck::KktCheck(const Traits& traits, const Mat& neg_gradient, const Vec& scale, const Indices& inside,
                   const Indices& kept, double noise, double rate)
    : scores(dual_norms(traits, denoised(traits, neg_gradient, noise), scale)), multiplier(rate) {
  const Indices column_groups = traits.column_groups_of(inside);
  if (traits.size_kind == Size::radius || traits.size_kind == Size::total)
    multiplier = multiplier_among(traits, scores, column_groups);
  for (const Index column_group : column_groups) scores[column_group] = -kInfinity;
  if (traits.groups != nullptr) return;
  for (const Index j : kept) scores[j] = -kInfinity;
}

}  // namespace bestlin
