#include "stats/inference/absorption.hpp"

#include "linalg/block_sums.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/newton.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

// Least squares on a few columns, from their weighted Gram matrix.
class WeightedGram {
 public:
  WeightedGram(const Mat& x, const Indices& places, const Vec& weights) {
    constexpr double kLeastPivot = 1e-13;  // Regressing the effects out leaves more than rounding.
    const Index size = count(places);
    const auto add = [&](Range part, MatRef out) {
      const Vec roots = weights.segment(part.begin, part.size()).cwiseSqrt();
      out += gram_of(roots.asDiagonal() * pick_columns(x.middleRows(part.begin, part.size()), places));
    };
    const Mat gram = size > 0 ? sum_over_blocks(x.rows(), gram_block_rows(x.rows()), size, size,
                                                size_product(x.rows(), size, size), add)
                              : Mat();
    to_unit_ = (gram.diagonal().array() > 0).select(gram.diagonal().array().rsqrt(), 0.0);
    factor_ = Cholesky(to_unit_.asDiagonal() * gram * to_unit_.asDiagonal(), Vec(), kLeastPivot);
  }

  const Indices& independent() const { return factor_.members(); }
  Mat solve(const Mat& products) const {
    return to_unit_.asDiagonal() * factor_.solve_spread(to_unit_.asDiagonal() * products);
  }

 private:
  Vec to_unit_;
  Cholesky factor_;
};

// Columns may add up to an effect, as age and tenure do to a worker's. What is left of one is then made to
// depend on the others exactly, so that a factorisation sees it.
void restore_dependence(const Indices& places, const Vec& weights, Mat& x) {
  const WeightedGram gram(x, places, weights);
  for (const Index j : pick(places, complement(gram.independent(), count(places)))) {
    const Vec coef = gram.solve(columns_times(x, places, weights.cwiseProduct(x.col(j))));
    Vec column = Vec::Zero(x.rows());
    add_columns(x, places, coef, column);
    x.col(j) = column;
  }
}

// Newton's steps in the effects and the columns together, with the effects regressed out at each.
class AbsorbedModel final : public NewtonModel {
 public:
  AbsorbedModel(FixedEffects& effects, Mat x, const Loss& loss, const Outcomes& outcomes)
      : effects_(effects),
        x_(std::move(x)),
        loss_(loss),
        bound_(loss.bind(outcomes)),
        u_(Vec::Constant(x_.rows(), bound_->first_constants()[0])),
        coef_(Vec::Zero(x_.cols())),
        here_(bound_->at(u_)) {
    for (const Indices& levels : effects.labels()) {
      if (!loss.can_separate()) match_totals(levels);
    }
  }

  const Vec& predictors() const { return u_; }
  const Vec& coef() const { return coef_; }
  Vec curvature() const { return here_.curvature.col(0).cwiseMax(1e-30 * here_.curvature.mean()); }
  // The rows that the last step did not move along a tail.
  Indices settled_rows() const {
    return where(move_.size(), [&](Index i) { return std::abs(move_[i]) < kSettledMove; });
  }

  double value() const override { return here_.value(); }

  std::optional<Step> propose(double /*last_gain*/) override {
    const Vec weights = curvature();
    const Vec slopes = here_.neg_gradient.col(0);
    effects_.set_weights(weights);
    effects_.regress_out(x_);
    step_ = WeightedGram(x_, sequence(0, x_.cols()), weights).solve(transposed_times(x_, slopes));
    move_ = effects_.fitted(slopes, std::sqrt(value() + weights.sum()));
    add_times(x_, step_, move_);
    return Step{move_.dot(slopes)};
  }

  double try_step(double length) override {
    length_ = length;
    there_ = bound_->at(u_ + length * move_);
    return there_.value();
  }

  void accept() override {
    u_ += length_ * move_;
    coef_ += length_ * step_;
    here_ = std::move(there_);
  }

  // A positive count lies on no tail.
  double largest_move() const override {
    const auto moves = move_.array().abs();
    const bool is_tail =
        loss_.can_separate() || (moves < kSettledMove || bound_->outcomes().y.array() == 0).all();
    return is_tail ? length_ * moves.maxCoeff() : 0.0;
  }

 private:
  static constexpr double kSettledMove = 0.05;

  // Each level's means are scaled to add up to its counts. Newton's steps would take one for each factor of
  // e.
  void match_totals(const Indices& levels) {
    Mat totals = Mat::Zero(level_count(levels), 2);
    for (Index i = 0; i < u_.size(); ++i) {
      totals(levels[i], 0) += bound_->outcomes().weights[i] * bound_->outcomes().y(i);
      totals(levels[i], 1) += here_.curvature(i);
    }
    u_ += pick_rows(Vec((totals.col(0).array() / totals.col(1).array().max(1e-300)).log()), levels);
    here_ = bound_->at(u_);
  }

  FixedEffects& effects_;
  Mat x_;
  const Loss& loss_;
  std::unique_ptr<RowLoss> bound_;
  Vec u_;
  Vec coef_;
  Expansion here_;
  Vec step_;
  Vec move_;
  double length_ = 0;
  Expansion there_;
};

// Without the levels whose counts are all 0, or whose rows are all of one class. Dropping some makes others
// so.
Indices informative_rows(const Labels& labels, Indices rows, const Mat& y, bool are_classes) {
  for (Index before = -1; count(rows) != before;) {
    checkpoint();
    before = count(rows);
    for (const Indices& levels : labels) {
      Mat seen = Mat::Zero(level_count(levels), 2);
      for (const Index i : rows) seen(levels[i], y(i) > 0 ? 1 : 0) = 1;
      rows = filtered(std::move(rows), [&](Index i) {
        return seen(levels[i], 1) > 0 && (!are_classes || seen(levels[i], 0) > 0);
      });
    }
  }
  return rows;
}

Absorption absorb_under_loss(const Labels& labels, const Indices& fitted, const Loss& loss, Gathered& copy) {
  constexpr Index kMostSteps = 200;
  loss.bind(copy.outcomes)->check();
  Absorption found{sequence(0, copy.x.rows()), {}};
  for (;;) {
    found.rows = informative_rows(labels, std::move(found.rows), copy.outcomes.y, loss.can_separate());
    if (found.rows.empty()) return {};
    FixedEffects& effects = found.effects.emplace(labels_of(labels, found.rows));
    Outcomes outcomes = copy.outcomes.on(found.rows, {0, 1});
    AbsorbedModel model(effects, pick_block(copy.x, found.rows, fitted), loss, outcomes);
    const Tolerance tolerance{1e-13, 1e-20 * model.value(), 1e-9 * model.value()};
    const Ending ending = minimise_by_newton(model, {tolerance, kMostSteps}).ending;
    if (ending == Ending::no_minimum) {
      found.rows = pick(found.rows, model.settled_rows());
      continue;
    }
    found.converged = ending == Ending::converged;
    if (count(found.rows) < copy.x.rows()) copy.x = pick_rows(copy.x, found.rows);
    const Vec curvature = model.curvature();
    effects.set_weights(curvature);
    effects.regress_out(copy.x);
    restore_dependence(fitted, curvature, copy.x);
    Vec offset = model.predictors();
    add_columns(copy.x, fitted, -model.coef(), offset);
    if (outcomes.offset.size() > 0) offset += outcomes.offset;
    outcomes.offset = offset;
    copy.outcomes = std::move(outcomes);
    return found;
  }
}

}  // namespace

Absorption absorb_effects(const Labels& labels, const Indices& fitted, const Loss* loss, Gathered& copy) {
  if (loss != nullptr) return absorb_under_loss(labels, fitted, *loss, copy);
  Outcomes& outcomes = copy.outcomes;
  if (outcomes.offset.size() > 0) outcomes.y -= std::exchange(outcomes.offset, Mat());
  outcomes.y.array() -= outcomes.means()[0];
  FixedEffects effects(labels);
  effects.set_weights(outcomes.weights);
  effects.regress_out(copy.x);
  effects.regress_out(outcomes.y);
  restore_dependence(fitted, outcomes.weights, copy.x);
  return {sequence(0, copy.x.rows()), std::move(effects)};
}

}  // namespace bestlin
