#include "solver/proof/node.hpp"

#include "kernels/kernels.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

void swap_in_square(Mat& square, Index a, Index last) {
  square.col(a).head(last + 1).swap(square.col(last).head(last + 1));
  square.row(a).head(last + 1).swap(square.row(last).head(last + 1));
}

// Regresses the index `size` out of those before it.
void eliminate(const Mat& from, Index size, Mat& into) {
  const Vec shares = from.col(size).head(size) * (-1 / from(size, size));
  kernels::active().rank_one(into.data(), into.outerStride(), &from(0, size), size, shares.data(), size);
}

}  // namespace

Node::Node(const Incumbents& incumbents, Indices given_members, Indices given_open, Index given_places)
    : members(std::move(given_members)),
      open(std::move(given_open)),
      places(given_places),
      relaxed(Vec::Zero(size())) {
  RankSplit split = incumbents.regress(members, open);
  const Vec errors = pick_rows(incumbents.errors(), pick(members, split.independent));
  for (Index j = 0; j < size(); ++j) {
    const double floor =
        std::pow(incumbents.errors()[open[j]], 2) + split.solution.col(j).cwiseProduct(errors).squaredNorm();
    if (split.left.col(j).squaredNorm() <= floor) split.left.col(j).setZero();
  }
  gram = gram_of(split.left.leftCols(size()));
  gram.diagonal().array() += incumbents.ridge();
  correlation = transposed_times(split.left.leftCols(size()), split.left.rightCols(1));
  target_error_bound = value = split.left.rightCols(1).squaredNorm();
  error_bound = gram.diagonal();
  has_idle_member = !split.dependent.empty();
  invertible_below = incumbents.ridge() > 0 ? size() + 1 : split.left.rows() + 1;
}

void Node::move_to_end(Index position) {
  const Index last = size() - 1;
  if (position == last) return;
  std::swap(open[position], open[last]);
  swap_in_square(gram, position, last);
  for (Vec* values : {&correlation, &error_bound, &relaxed}) std::swap((*values)[position], (*values)[last]);
  if (!whole) return;
  swap_in_square(whole->inverse, position, last);
  std::swap(whole->coef[position], whole->coef[last]);
}

void Node::drop_last() {
  open.pop_back();
  if (!whole) return;
  const Index last = size();
  const double step = whole->coef[last] / whole->inverse(last, last);
  whole->value += step * whole->coef[last];
  whole->coef.head(last) -= step * whole->inverse.col(last).head(last);
  eliminate(whole->inverse, last, whole->inverse);
}

bool Node::needs_rows(Index position, double bar) const {
  const double variance = gram(position, position);
  if (!(variance > 1e6 * kGramError * error_bound[position])) return true;
  const double coef = correlation[position] / variance;
  const double left = value - coef * correlation[position];
  return kGramError * (target_error_bound + coef * coef * error_bound[position]) > 1e-5 * std::max(left, bar);
}

Node Node::with_last(const Incumbents& incumbents) const {
  const Index last = size() - 1;
  Node child;
  child.members = joined(members, {open[last]});
  child.open.assign(open.begin(), open.end() - 1);
  if (needs_rows(last, incumbents.bar())) {
    child = Node(incumbents, std::move(child.members), std::move(child.open), places - 1);
  } else {
    const auto weights = gram.col(last).head(last) * (1 / gram(last, last));
    const double coef = correlation[last] / gram(last, last);
    child.places = places - 1;
    child.gram = gram.topLeftCorner(last, last);
    eliminate(gram, last, child.gram);
    child.correlation = correlation.head(last) - correlation[last] * weights;
    child.value = value - coef * correlation[last];
    child.error_bound = error_bound.head(last) + error_bound[last] * weights.cwiseAbs2();
    child.target_error_bound = target_error_bound + coef * coef * error_bound[last];
    child.invertible_below = invertible_below - 1;
    if (whole)
      child.whole = {whole->inverse.topLeftCorner(last, last), whole->coef.head(last), whole->value,
                     whole->error};
  }
  child.bound = bound;
  child.relaxed = relaxed.head(last);
  child.threshold = threshold;
  return child;
}

void Node::invert() {
  constexpr double kWorstCondition = 1e10;
  const Index n = size();
  invertible_below = n - n / 16;
  const Cholesky factor(gram.topLeftCorner(n, n), Vec(), 0);
  if (factor.size() < n) return;
  Mat inverse = gram_of(factor.inverse_transposed());
  const double condition = inverse.diagonal().dot(error_bound.head(n));
  if (!(condition < kWorstCondition)) return;
  const Vec whitened = factor.forward(correlation.head(n));
  Vec coef = factor.backward(whitened);
  // The second term allows for the drift of the inverse, as columns are dropped.
  const double error =
      4 * kGramError *
      (target_error_bound + coef.cwiseAbs2().dot(error_bound.head(n)) + condition * whitened.squaredNorm());
  whole = {std::move(inverse), std::move(coef), value - whitened.squaredNorm(), error};
}

}  // namespace bestlin
