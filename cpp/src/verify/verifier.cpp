#include "verify/verifier.hpp"

#include "constraints/views.hpp"
#include "runtime/thresholds.hpp"
#include "verify/dependence.hpp"
#include "verify/normals.hpp"
#include "verify/separation.hpp"
#include "verify/slopes.hpp"

namespace bestlin {
namespace {

// The least curvature that is assumed in a direction that was not examined, as a share of a column's own.
constexpr double kNoCurvature = 1e-30;      // Less than rounding leaves.
constexpr double kLeastCurvature = 1e-14;   // Columns that agree to seven digits.
constexpr double kCurvatureOfLarge = 1e-6;  // Where a Hessian is out of reach.
constexpr double kCheapHessian = 3e7;       // Multiplications: about a millisecond.
constexpr double kMargin = 1.3;             // For the curvature that rows lose over a move that is not far.
constexpr Index kRowsForEach = 3;           // Unknown, in a sample. Fewer rows only make the bound looser.
constexpr Index kMostStride = 40;           // The solvers end within a hundredth of the tolerance.

class Check {
 public:
  Check(const Problem& problem, const Mat& coef, Slope slope, double tol, const AtHand& at_hand)
      : problem_(problem),
        coef_(coef),
        at_hand_(at_hand),
        curvatures_(problem.curvatures()),
        verdict_{slope.deviance, problem.penalty(coef)},
        cone_(problem, coef, verdict_.value()) {
    verdict_.excess = verdict_.value() / 2;  // No loss is negative.
    neg_gradient_ = centred(std::move(slope.neg_gradient)) - problem.ridge.asDiagonal() * coef;
    length_ = std::sqrt(verdict_.value());
    const double error_bound = 8 * kEpsilon * (curvatures_.cwiseSqrt().asDiagonal() * coef).cwiseAbs().sum();
    // Beside the intercept-only fit's. A loss that can fall to nothing would else be chased there.
    const double least = problem.loss == nullptr        ? 1e-24
                         : problem.loss->can_separate() ? std::max(1e-4 * tol, 1e-13)
                                                        : 1e-13;
    // Coefficients that cancel by more than this are no excuse.
    const double most = 1e-3 * verdict_.value() + 1e-4 * problem.baseline.magnitude;
    verdict_.rounding = std::min(error_bound * error_bound, most) + least * problem.baseline.magnitude +
                        16 * kEpsilon * verdict_.value();
    // Outliers add to Huber's value without being anything to explain, and its scale may be all but zero.
    const double left = slope.left + verdict_.penalty;
    enough_ = std::max(tol * left, std::min(tol * verdict_.value(), 1e-5 * left)) / 2;
    verdict_.last_allowance = enough_ + std::min(error_bound * length_ / 8, 1e-3 * verdict_.value());
    if (problem.loss == nullptr) {
      // A duality gap multiplies the residuals' rounding by the set's size, and not by their own length.
      const double size = (problem.norms.asDiagonal() * coef).topRows(problem.covered).cwiseAbs().sum();
      const double uncancelled = std::min(size, 100 * std::sqrt(problem.objective.total(problem.targets)));
      verdict_.last_allowance += std::min(error_bound * uncancelled / 2, 1e-2 * verdict_.value());
    }
    // A rounded corner keeps a hundredth of its own error in reserve for this.
    if (problem.loss != nullptr && problem.loss->is_smoothed)
      verdict_.last_allowance += 4e-5 * verdict_.value();
    may_run_off_ = problem.may_run_off();
  }

  Verdict run() && {
    const bool is_plain = problem_.loss == nullptr && problem_.objective.kept().empty();
    if (!may_run_off_ && (is_settled() || (is_plain && settles(first_order(neg_gradient_, kNoCurvature)))))
      return finish(Verdict::Finding::minimum);
    find_movable();
    if (at_hand_.neighbours != nullptr && !may_run_off_ &&
        (by_curvature(*at_hand_.neighbours, false) || by_own_rough_curvature()))
      return finish(Verdict::Finding::minimum);
    const Index size = count(verdict_.movable);
    const Objective& objective = problem_.objective;
    const double cost = ColumnCopy::cost(problem_, size);
    const bool is_cheap =
        at_hand_.copy != nullptr || cost * size_product(objective.targets()) <= threshold(kCheapHessian, 3e4);
    const bool fits = ColumnCopy::fits(problem_, size);
    const bool is_out_of_reach = is_hessian_out_of_reach(problem_, size);
    const double least_curvature = is_out_of_reach ? kCurvatureOfLarge : kLeastCurvature;
    // Under another loss the solvers stop long before the gradient is small enough for the stricter test,
    // unless a ridge helps it.
    const bool is_shrunk = problem_.covered > 0 && problem_.ridge.head(problem_.covered).maxCoeff() > 0;
    if (!is_cheap && !may_run_off_ && (is_out_of_reach || is_shrunk || problem_.loss == nullptr) &&
        by_gradient(least_curvature))
      return finish(Verdict::Finding::minimum);
    const Index stride = is_cheap || problem_.loss == nullptr ? 1 : sampling_stride(size);
    for (Index step = stride; step > 1 && ColumnCopy::fits(problem_, size, step); step /= 6) {
      if (by_newton(step)) return std::move(verdict_);
    }
    // Nothing but the curvature tells a minimum from a tail, so this is for where that is out of reach.
    if (!is_cheap && may_run_off_ && !fits && by_gradient(least_curvature))
      return finish(Verdict::Finding::minimum);
    if (fits) by_newton(1);
    // Where the Hessian is singular, the duality gap may do better.
    if (verdict_.finding == Verdict::Finding::undecided && !may_run_off_ && by_gradient(kNoCurvature))
      return finish(Verdict::Finding::minimum);
    return std::move(verdict_);
  }

 private:
  Verdict finish(Verdict::Finding finding) {
    verdict_.finding = finding;
    return verdict_;
  }
  bool is_settled() const { return verdict_.excess <= enough_ + verdict_.rounding; }
  bool settles(double bound) {
    verdict_.excess = std::min(verdict_.excess, bound);
    return is_settled();
  }

  // The best intercept of least squares is known, and moving there centres the columns.
  Mat centred(Mat neg_gradient) {
    const Objective& objective = problem_.objective;
    if (!objective.centred()) return neg_gradient;
    const Eigen::RowVectorXd sums = neg_gradient.bottomRows(1);
    const bool is_linear = problem_.loss == nullptr;
    for (Index v = 0; v < count(problem_.features); ++v) {
      const Index j = problem_.features[v];
      if (objective.is_constant(j)) {
        neg_gradient.row(v).setZero();
      } else if (is_linear) {
        neg_gradient.row(v) -= objective.shifted_mean(j) * sums;
      }
    }
    if (!is_linear) return neg_gradient;
    off_centre_ = sums.squaredNorm() / objective.weight() / 2;
    neg_gradient.bottomRows(1).setZero();
    return neg_gradient;
  }

  // The negative gradient that a normal leaves, beyond the rounding of its sums.
  Mat unblocked(const Mat& neg_gradient, const Normal& normal) const {
    Mat left = neg_gradient;
    left.topRows(problem_.covered) -= normal.direction;
    const Eigen::ArrayXd noise = 16 * kEpsilon * length_ * curvatures_.array().sqrt();
    return ((left.array().abs() - 8 * kEpsilon * neg_gradient.array().abs()).colwise() - noise).max(0.0);
  }

  // The bound that takes only the ridge and a share of each column's own for the curvature.
  double first_order(const Mat& neg_gradient, double share) {
    const Vec stiffness = problem_.ridge + share * curvatures_;
    double best = kInfinity;
    cone_.offer(neg_gradient, stiffness, [&](const Normal& normal) {
      const double rest =
          (unblocked(neg_gradient, normal).array().square().colwise() / stiffness.array()).sum();
      const double bound = normal.slack + rest / 2 + off_centre_;
      if (bound < best) verdict_.level = normal.level;
      best = std::min(best, bound);
      return best <= enough_ / 2;
    });
    // A stiffness moves the normal off the negative gradient, which is worse where the loss is level along
    // the set.
    return best > enough_ && share > kNoCurvature ? std::min(best, first_order(neg_gradient, kNoCurvature))
                                                  : best;
  }

  std::vector<Normal> normals_for_newton() {
    std::vector<Normal> all;
    cone_.offer(neg_gradient_, problem_.ridge + curvatures_, [&](const Normal& normal) {
      if (has_plain_normals(problem_.traits)) all.clear();  // The last is then the best.
      all.push_back(normal);
      return false;
    });
    return all;
  }

  void find_movable() {
    normals_ = normals_for_newton();
    Mat is_movable = Mat::Ones(problem_.size(), 1);
    if (has_plain_normals(problem_.traits)) {
      // What the proximal step leaves of a coefficient tells whether the set holds it at a kink.
      const Mat point = problem_.as_constrained(coef_);
      const Mat left = unblocked(neg_gradient_, normals_.back());
      const bool is_box = problem_.traits.size_kind == Size::none;
      for (Index v = 0; v < problem_.covered; ++v) {
        const auto is_held = [&](Index t) {
          const bool is_at_kink = is_box ? normals_.back().direction(v, t) != 0 : point(v, t) == 0;
          return is_at_kink && left(v, t) == 0;
        };
        is_movable(v) = count(where(coef_.cols(), is_held)) < coef_.cols() ? 1 : 0;
      }
    }
    verdict_.movable = filtered(nonzero_rows(is_movable), [&](Index v) { return !problem_.is_constant(v); });
  }

  Index sampling_stride(Index variables) const {
    const Index unknowns = variables * problem_.loss->width(coef_.cols());
    return problem_.objective.row_count() /
           std::max(kRowsForEach * unknowns,
                    std::max(threshold<Index>(500, 16), problem_.objective.row_count() / kMostStride));
  }

  // The negative gradient once the copy's variables have taken the step. Along those it is the Hessian's own.
  Mat after(const Indices& variables, const NewtonStep& newton, Mat neg_gradient) const {
    for (Index i = 0; i < count(variables); ++i)
      neg_gradient.row(variables[i]) = neg_gradient_.row(variables[i]) - newton.explained.row(i);
    return neg_gradient;
  }
  Mat measured_after(const Indices& variables, const NewtonStep& newton) {
    const Mat moved = coef_ + spread_rows(newton.step, variables, problem_.size());
    const double off_centre = off_centre_;
    Mat neg_gradient =
        centred(slope_on_rows(problem_, moved).neg_gradient) - problem_.ridge.asDiagonal() * moved;
    off_centre_ = off_centre;
    return after(variables, newton, std::move(neg_gradient));
  }

  // What a step gains, and the first-order bound on what it leaves. No other column's negative gradient
  // changes by more than its length times the step's, and only if that is too rough are the rows read again.
  double bound_after(const ColumnCopy& copy, const Indices& variables, NewtonStep newton, const Mat& wanted,
                     const Curvature& curvature, double steepest, double share, bool may_read) {
    const double gain = (problem_.loss != nullptr ? kMargin : 1.0) * newton.gain / 2;
    if (gain > verdict_.last_allowance + verdict_.rounding) return kInfinity;
    if (problem_.traits.method == Method::subspace && count(variables) == count(verdict_.movable))
      return gain;
    const Mat forgiven =
        forgiven_slope(problem_, copy, variables, curvature,
                       {pick_rows(neg_gradient_, variables), wanted, newton.explained, length_});
    // A fit that leans on dependent columns can be far worse than one without them, whatever their slope.
    const double leaning = -forgiven.cwiseProduct(pick_rows(coef_, variables)).sum();
    if (leaning > 1e-2 * verdict_.value() + verdict_.rounding) return kInfinity;
    newton.explained += forgiven;
    const Indices outside =
        filtered(complement(variables, problem_.size()), [&](Index v) { return !problem_.is_constant(v); });
    const double reach = std::sqrt(steepest * newton.gain);
    if (outside.empty() || reach <= 1e-12 * length_ * std::sqrt(problem_.baseline.curvature))
      return gain + first_order(after(variables, newton, neg_gradient_), share);
    if (has_plain_normals(problem_.traits)) {
      Mat doubt = Mat::Zero(neg_gradient_.rows(), neg_gradient_.cols());
      for (const Index v : outside)
        doubt.row(v) = reach * problem_.norms[v] * neg_gradient_.row(v).cwiseSign();
      const double worst = std::max(first_order(after(variables, newton, neg_gradient_ + doubt), share),
                                    first_order(after(variables, newton, neg_gradient_ - doubt), share));
      if (gain + worst <= enough_ + verdict_.rounding) return gain + worst;
    }
    return may_read ? gain + first_order(measured_after(variables, newton), share) : kInfinity;
  }

  // Newton's step on the unconstrained variables alone.
  bool by_gradient(double share) {
    const Indices variables = problem_.unconstrained();
    Mat hopeful = neg_gradient_;
    hopeful.bottomRows(count(variables)).setZero();
    const double bound = first_order(hopeful, share);
    if (variables.empty() || (problem_.loss == nullptr && problem_.objective.kept().empty()))
      return settles(bound);
    if (bound > 1e3 * (enough_ + verdict_.rounding) + verdict_.last_allowance) return false;
    // Very many kept columns are dear to copy, and their own negative gradient may be small enough as it is.
    const bool is_dear = ColumnCopy::cost(problem_, count(variables)) > kCheapHessian;
    if (is_dear && settles(first_order(neg_gradient_, share))) return true;
    if (!ColumnCopy::fits(problem_, count(variables))) return false;
    const ColumnCopy copy(problem_, variables, coef_, 1, at_hand_.factor);
    const ColumnCopy::Point point = copy.at(pick_rows(coef_, variables));
    const Curvature curvature = copy.curvature(point, {sequence(0, count(variables))});
    const Mat wanted = pick_rows(neg_gradient_, variables);
    return settles(bound_after(copy, variables, curvature.step(wanted), wanted, curvature,
                               copy.steepest(point), share, true));
  }

  // A lasso's column that repeats a chosen one misses the level by as much as that does, on either side.
  // Whichever of the two the step moves, it must make up for the same miss.
  void align_twins(Mat& wanted) const {
    if (!problem_.traits.is_lasso()) return;
    const auto limit = [&](Index v) {
      return normals_.back().level * problem_.units[v] * problem_.traits.faces->weights[v];
    };
    double miss = 0;
    for (const Index v : nonzero_rows(coef_.topRows(problem_.covered))) {
      if (limit(v) > 0) miss = std::max(miss, std::abs(wanted(v)) / limit(v));
    }
    for (Index v = 0; v < problem_.covered; ++v) {
      if (coef_(v) * neg_gradient_(v) >= 0 && std::abs(neg_gradient_(v)) >= (1 - 2 * miss) * limit(v))
        wanted(v) = neg_gradient_(v) - std::copysign(limit(v), neg_gradient_(v));
    }
  }

  // The neighbours' columns may be nearly dependent where this fit's own are only repeated.
  bool by_own_rough_curvature() {
    const SharedCurvature& shared = *at_hand_.neighbours;
    return shared.curvature.rank() < count(shared.copy.variables()) && !verdict_.movable.empty() &&
           by_curvature(SharedCurvature(problem_, verdict_.movable, {&coef_}), true);
  }

  bool by_curvature(const SharedCurvature& shared, bool may_read) {
    const auto& [copy, flattest, curvature, largest_entries] = shared;
    const bool is_definite = curvature.rank() == count(copy.variables());
    // Beside dependent columns, a kept one could be forgiven a slope that is real.
    if (!is_definite && !problem_.objective.kept().empty()) return false;
    Mat wanted = neg_gradient_;
    wanted.topRows(problem_.covered) -= normals_.back().direction;
    if (!is_definite) align_twins(wanted);
    wanted = pick_rows(wanted, copy.variables());
    const NewtonStep newton = curvature.step(wanted);
    Mat counts;
    const bool is_short = largest_entries.dot(newton.step.col(0).cwiseAbs()) <= kFarMove;
    return (is_short || !leave_out_far_rows(copy.moves(flattest, newton.step), counts)) &&
           settles(bound_after(copy, copy.variables(), newton, wanted, curvature, copy.steepest(flattest),
                               kLeastCurvature, may_read));
  }

  // Newton's step on all that can move. Returns whether it came to a finding.
  bool by_newton(Index stride) {
    const Indices& variables = verdict_.movable;
    if (variables.empty()) {
      if (settles(first_order(neg_gradient_, kLeastCurvature))) verdict_.finding = Verdict::Finding::minimum;
      return is_settled();
    }
    std::optional<ColumnCopy> own;
    const ColumnCopy& copy = at_hand_.copy != nullptr
                                 ? *at_hand_.copy
                                 : own.emplace(problem_, variables, coef_, stride, at_hand_.factor);
    const ColumnCopy::Point point = copy.at(pick_rows(coef_, copy.variables()));
    CurvatureRequest request{at_hand_.copy != nullptr ? variables : sequence(0, count(variables))};
    bool is_clear = !may_hide_tails();  // Of tails, as a Hessian of full rank and a short step show.
    for (int leavings = 0; leavings < kMostLeavings; ++leavings) {
      const Curvature curvature = copy.curvature(point, request);
      if (stride == 1 && leavings == 0) allow_for_conditioning(curvature);
      const auto [wanted, newton] = best_step(curvature);
      // Far from the minimum, long steps say nothing of tails.
      const bool is_far =
          newton.gain > 1e-5 * problem_.baseline.magnitude + 2 * (enough_ + verdict_.rounding);
      if (is_far && leavings == 0 && verdict_.value() > 1e-5 * problem_.baseline.magnitude) return false;
      const Mat step = spread_rows(newton.step, request.positions, count(copy.variables()));
      const bool has_left_out = !is_far && leave_out_far_rows(copy.moves(point, step), request.counts);
      is_clear &= !is_far && !has_left_out && curvature.is_definite();
      if (has_left_out) continue;
      if (!is_far && !is_settled() &&
          (curvature.is_definite() ||
           !(kept_columns_gain(copy, point, request) || corners_lose_rank(copy, request, curvature)))) {
        settles(bound_after(copy, variables, newton, wanted, curvature, copy.steepest(point), kLeastCurvature,
                            stride == 1));
      }
      break;
    }
    if (stride > 1 && !(is_settled() && (is_clear || !may_run_off_))) return false;
    if (is_settled()) verdict_.finding = Verdict::Finding::minimum;
    verdict_.rules_out_tails = true;
    if (may_run_off_ && !is_clear) look_for_tails(problem_, copy, request.positions, coef_, verdict_);
    return true;
  }

  // A box's normal takes up the slope of a class at its bound, though all the others can move away instead.
  bool may_hide_tails() const {
    return may_run_off_ && problem_.loss->ties_targets && problem_.traits.faces &&
           problem_.traits.size_kind == Size::none && !normals_.back().direction.isZero(0);
  }

  // On wide data a kept column may depend on constrained ones, and so be forgiven a slope that is real. Among
  // the unconstrained variables alone, it shows.
  bool kept_columns_gain(const ColumnCopy& copy, const ColumnCopy::Point& point,
                         CurvatureRequest request) const {
    const Index all = count(request.positions);
    request.positions = filtered(std::move(request.positions),
                                 [&](Index at) { return copy.variables()[at] >= problem_.covered; });
    if (count(request.positions) < 2 || count(request.positions) == all) return false;
    const Mat wanted = pick_rows(neg_gradient_, pick(copy.variables(), request.positions));
    return copy.curvature(point, request).step(wanted).gain / 2 >
           10 * (verdict_.last_allowance + verdict_.rounding);
  }

  // Sharp corners weigh the rows so unevenly that columns which are only alike can pass for dependent.
  bool corners_lose_rank(const ColumnCopy& copy, const CurvatureRequest& request,
                         const Curvature& curvature) const {
    if (problem_.loss == nullptr || !problem_.loss->is_smoothed) return false;
    ColumnCopy rounded = copy;
    rounded.smooth(1e3 * verdict_.value() / problem_.objective.weight());
    return curvature.rank() <
           rounded.curvature(rounded.at(pick_rows(coef_, copy.variables())), request).rank();
  }

  // Nearly dependent columns magnify the rounding of the negative gradient.
  void allow_for_conditioning(const Curvature& curvature) {
    for (const Hessian& run : curvature.runs) {
      const double share = std::min(16 * kEpsilon * kEpsilon * run.amplification(), 1e-3);
      verdict_.rounding += share * verdict_.value();
    }
  }

  Mat directions_of_subspace() const {
    const auto basis = as_matrix(*problem_.traits.directions);
    const Index others = problem_.size() - problem_.covered;
    Mat all = Mat::Zero(problem_.size(), basis.cols() + others);
    all.topLeftCorner(basis.rows(), basis.cols()) = basis.array().colwise() / problem_.units.array();
    all.bottomRightCorner(others, others).setIdentity();
    return all;
  }

  // For the normal that leaves least to gain: the negative gradient that it leaves, and the step.
  std::pair<Mat, NewtonStep> best_step(const Curvature& curvature) const {
    if (problem_.traits.method == Method::subspace) {
      const Mat wanted = pick_rows(neg_gradient_, verdict_.movable);
      NewtonStep newton = curvature.step(wanted, pick_rows(directions_of_subspace(), verdict_.movable));
      return {newton.explained, newton};
    }
    std::pair<Mat, NewtonStep> best;
    double least = kInfinity;
    const Vec stiffness = pick_rows(problem_.ridge + kLeastCurvature * curvatures_, verdict_.movable);
    for (const Normal& normal : normals_) {
      Mat wanted = neg_gradient_;
      wanted.topRows(problem_.covered) -= normal.direction;
      wanted = pick_rows(wanted, verdict_.movable);
      NewtonStep newton = curvature.step(wanted);
      const double bound =
          normal.slack + newton.gain / 2 +
          ((wanted - newton.explained).array().square().colwise() / stiffness.array()).sum() / 2;
      if (bound < least || best.first.size() == 0) best = {std::move(wanted), std::move(newton)};
      least = std::min(least, bound);
    }
    return best;
  }

  const Problem& problem_;
  const Mat& coef_;
  AtHand at_hand_;
  Vec curvatures_;
  Verdict verdict_;
  NormalCone cone_;
  Mat neg_gradient_;       // With the ridge's.
  double off_centre_ = 0;  // What the best intercept of least squares would gain.
  double length_ = 0;      // Of the residuals.
  double enough_ = 0;
  bool may_run_off_ = false;
  std::vector<Normal> normals_;
};

}  // namespace

Verdict verify(const Problem& problem, const Mat& coef, Slope slope, double tol, const AtHand& at_hand) {
  return Check(problem, coef, std::move(slope), tol, at_hand).run();
}

}  // namespace bestlin
