#include "solver/newton/subset_loss.hpp"

#include "linalg/products.hpp"

namespace bestlin {

SubsetLoss::SubsetLoss(GatheredSet& set, Index target, const Loss& loss)
    : set_(set),
      x_(set.rows().x),
      loss_(loss),
      outcomes_{{set.rows().y.col(target).data(), x_.rows()}, set.rows().weights.data()},
      ones_(set.objective().centred() ? 1 : 0),
      kept_(count(set.objective().kept())),
      norms_(set.objective().norms(set.columns())) {
  for (Index i = 0; i < norms_.size(); ++i)
    norms_[i] *= set.objective().is_constant(set.columns()[i]) ? 0.0 : 1.0;
}

Iterate SubsetLoss::empty(double ridge) const {
  Vec coef = Vec::Zero(fixed());
  coef.head(ones_).setConstant(loss_.best_constant(outcomes_));
  return at({}, std::move(coef), ridge);
}

Iterate SubsetLoss::from(const Model& model, double ridge) const {
  const Objective& objective = set_.objective();
  Indices free;
  Vec coef = Vec::Zero(fixed() + count(model.columns));
  coef.head(ones_).setConstant(model.offset[0]);
  for (Index i = 0; i < count(model.columns); ++i) {
    const Index j = model.columns[i];
    coef[objective.is_kept(j) ? ones_ + position_in(objective.kept(), j) : fixed() + count(free)] =
        model.coef(i, 0);
    if (!objective.is_kept(j)) free.push_back(j);
  }
  return at(set_.positions_of(free), coef.head(fixed() + count(free)), ridge);
}

Model SubsetLoss::model_of(const Iterate& point) const {
  const Indices columns = joined(set_.objective().kept(), pick(set_.columns(), point.support));
  const Vec coef = point.coef.tail(count(columns));
  Indices order = nonzero_rows(coef);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return columns[a] < columns[b]; });
  return {pick(columns, order), pick_rows(coef, order), Vec::Constant(1, point.coef.head(ones_).sum())};
}

Iterate SubsetLoss::at(Indices support, Vec coef, double ridge) const {
  Vec u = Vec::Constant(x_.rows(), coef.head(ones_).sum());
  if (kept_ > 0) add_times(x_.leftCols(kept_), coef.segment(ones_, kept_), u);
  add_columns(x_.rightCols(set_.size()), support, coef.tail(count(support)), u);
  const double penalty =
      ridge * pick_rows(norms_, support).col(0).cwiseProduct(coef.tail(count(support))).squaredNorm();
  checkpoint();
  return {std::move(support), std::move(coef), ridge, loss_.expand(outcomes_, u), penalty};
}

Vec SubsetLoss::descent(const Iterate& point) const {
  const Vec sums = transposed_times(x_.rightCols(set_.size()), point.loss.descent);
  return (norms_.array() > 0).select(sums.array() / norms_.array(), 0.0);
}

LocalQuadratic SubsetLoss::expand(const Iterate& point, const Indices& outsiders, double damping) const {
  LocalQuadratic local{joined(point.support, outsiders), {}, {}, {}};
  const Index size = count(local.pool);
  const Index last = fixed() + size;
  const Vec roots = (point.loss.curvature +
                     damping * loss_.curvature_scale() * Eigen::Map<const Vec>(outcomes_.weights, x_.rows()))
                        .cwiseSqrt();
  Mat rows(x_.rows(), last + 1);
  rows.leftCols(ones_).colwise() = roots;
  rows.middleCols(ones_, kept_) = roots.asDiagonal() * x_.leftCols(kept_);
  for (Index i = 0; i < size; ++i) rows.col(fixed() + i) = x_.col(kept_ + local.pool[i]).cwiseProduct(roots);
  rows.col(last) = point.loss.descent.cwiseQuotient(roots);
  Mat gram = gram_of(rows);

  // The last column becomes the working response, less the fixed columns' part of u.
  const Index members = count(point.support);
  const Vec coef = point.coef.tail(members);
  const Vec pulled = gram.block(0, fixed(), last, members) * coef;
  const double total =
      point.loss.value + coef.dot((pulled + 2 * gram.col(last).head(last)).segment(fixed(), members));
  gram.col(last).head(last) += pulled;
  gram.row(last).head(last) = gram.col(last).head(last).transpose();
  gram(last, last) = total;

  Vec unit = Vec::Ones(last + 1);
  for (Index i = 0; i < last; ++i) {
    const bool is_constant = i >= fixed() && norms_[local.pool[i - fixed()]] == 0;
    unit[i] = gram(i, i) > 0 && !is_constant ? 1 / std::sqrt(gram(i, i)) : 0.0;
  }
  gram = unit.asDiagonal() * gram * unit.asDiagonal();
  const Cholesky factor(gram.topLeftCorner(fixed(), fixed()), Vec(), kLeastVariance);
  const Mat whitened = factor.forward(pick_rows(gram.topRightCorner(fixed(), size + 1), factor.members()));
  Mat rest = gram.bottomRightCorner(size + 1, size + 1);
  for (Index i = 0; i < whitened.rows(); ++i) rest.noalias() -= whitened.row(i).transpose() * whitened.row(i);

  local.unit = unit.segment(fixed(), size);
  local.on_fixed =
      unit.head(fixed()).asDiagonal() * spread_rows(factor.backward(whitened), factor.members(), fixed());
  local.on_fixed.col(size) += point.coef.head(fixed());
  Quadratic& quadratic = local.quadratic;
  quadratic.gram = rest.topLeftCorner(size, size);
  quadratic.correlation = rest.topRightCorner(size, 1);
  quadratic.total = rest(size, size);
  quadratic.shrinkage = pick_rows(norms_, local.pool).col(0).cwiseProduct(local.unit).cwiseAbs2();
  quadratic.rounding.length = std::sqrt(std::abs(total));
  quadratic.blur =
      set_.objective().errors(pick(set_.columns(), local.pool)).array().square() + Rounding::kGram;
  return local;
}

Vec SubsetLoss::coefficients(const LocalQuadratic& local, const Tableau& tableau) const {
  Vec coef(fixed() + tableau.size());
  coef.head(fixed()) = local.on_fixed.rightCols(1);
  for (Index i = 0; i < tableau.size(); ++i) {
    const Index member = tableau.support()[i];
    coef.head(fixed()) -= tableau.beta()(i, 0) * local.on_fixed.col(member);
    coef[fixed() + i] = tableau.beta()(i, 0) * local.unit[member];
  }
  return coef;
}

}  // namespace bestlin
