// A primal active-set method for sets with faces. It frees and fixes many coefficients a step while that
// works, and one at a time, which always does, when it stops working.
#include "linalg/ranking.hpp"
#include "solver/convex/methods.hpp"

namespace bestlin {
namespace {

constexpr Index kIdleSteps = 6;
// Of near twins, which would work against each other, only the first is freed.
constexpr double kLeastOwnShare = 0.1;

class ActiveSet {
 public:
  ActiveSet(const Smooth& loss, const Region& region, Mat& beta, Cholesky& face, Budget& budget, Index steps)
      : loss_(loss),
        region_(region),
        beta_(beta),
        face_(face),
        budget_(budget),
        steps_left_(steps),
        kind_(region.traits().faces->budget),
        extra_(loss.extra.array() + kProximal),
        lower_(loss.size()),
        upper_(loss.size()),
        normal_(loss.size()),
        multiplier_(region.rate()) {}

  bool run() {
    neg_gradient_ = loss_.neg_gradient(beta_);
    align_face();
    for (Index idle = 0; idle < kIdleSteps;) {
      if (region_.is_solved(beta_, neg_gradient_, budget_.tol) && !loss_.is_anchored()) return true;
      if (!settle()) return false;
      if (release()) {
        idle = 0;
      } else if (pick_rows(reduced_neg_gradient(), face_.members()).isZero(loss_.noise(beta_))) {
        return true;
      } else {
        ++idle;  // Further steps refine the solution on the face.
      }
    }
    return false;
  }

 private:
  Vec reduced_neg_gradient() const { return neg_gradient_.col(0) - multiplier_ * normal_; }
  double bound(Index j, double direction) const { return direction > 0 ? upper_[j] : lower_[j]; }

  // On one side of zero, Σ price × |β| is linear.
  void orient(Index j, double sign) {
    const double price = region_.price(j);
    lower_[j] = region_.lower(j);
    upper_[j] = region_.upper(j);
    const bool is_negative = upper_[j] <= 0 || (sign < 0 && lower_[j] < 0);
    if (price > 0) (is_negative ? upper_[j] : lower_[j]) = std::clamp(0.0, lower_[j], upper_[j]);
    normal_[j] = is_negative ? -price : price;
  }

  // Makes the face that of β.
  void align_face() {
    std::vector<bool> is_wanted(loss_.size());
    for (Index j = 0; j < loss_.size(); ++j) {
      orient(j, beta_(j));
      is_wanted[j] = beta_(j) > lower_[j] && beta_(j) < upper_[j];
    }
    fix(where(face_.size(), [&](Index i) { return !is_wanted[face_.members()[i]]; }));
    for (const Index j : face_.members()) is_wanted[j] = false;
    // The largest come first, since it is the later ones that are cheap to remove.
    const Vec sizes =
        Vec::NullaryExpr(loss_.size(), [&](Index j) { return is_wanted[j] ? std::abs(beta_(j)) : -1.0; });
    face_.append(*loss_.gram, extra_, ranked(sizes, sizes.size(), -1), kProximal / 4);
  }

  void fix(const Indices& positions) { face_.remove(*loss_.gram, extra_, positions, kProximal / 4); }

  // The step to the minimum on the face. Solving for the change in the multiplier keeps the right side small,
  // so nothing large cancels.
  Vec newton_step() {
    const Indices& free = face_.members();
    const bool has_budget = kind_ == Faces::Budget::at_most || kind_ == Faces::Budget::exactly;
    Mat right(count(free), has_budget ? 2 : 1);
    right.col(0) = pick_rows(reduced_neg_gradient(), free);
    if (has_budget) right.col(1) = pick_rows(normal_, free);
    Mat half = face_.forward(std::move(right));
    if (has_budget && !half.col(1).isZero(0)) {
      const double unspent = region_.traits().size - normal_.dot(beta_.col(0));
      double change = (half.col(1).dot(half.col(0)) - unspent) / half.col(1).squaredNorm();
      if (kind_ == Faces::Budget::at_most) change = std::max(change, -multiplier_);
      half.col(0) -= change * half.col(1);
      multiplier_ += change;
    }
    return face_.backward(half.col(0));
  }

  // The share of the step after which a member of the face meets its bound.
  double reach(Index position, const Vec& step) const {
    const Index j = face_.members()[position];
    return step[position] == 0 ? kInfinity
                               : std::max((bound(j, step[position]) - beta_(j)) / step[position], 0.0);
  }

  void move(const Vec& step, double length, const Indices& blocked) {
    for (Index i = 0; i < step.size(); ++i) {
      const Index j = face_.members()[i];
      beta_(j) = std::clamp(beta_(j) + length * step[i], lower_[j], upper_[j]);
    }
    for (const Index i : blocked) beta_(face_.members()[i]) = bound(face_.members()[i], step[i]);
    fix(blocked);
  }

  // Goes to the minimum of some face. Returns false if the steps ran out.
  bool settle() {
    const Mat start = beta_;
    const Mat start_neg_gradient = neg_gradient_;
    for (bool has_leapt = false; steps_left_-- > 0 && budget_.spend();) {
      const Vec step = newton_step();
      Indices blocked = where(step.size(), [&](Index i) { return reach(i, step) < 1; });
      Indices at_once = filtered(blocked, [&](Index i) { return reach(i, step) == 0; });
      if (!at_once.empty()) {
        // Alone, the strongest newcomer is sure to move inwards.
        if (count(at_once) > 1 && face_.members()[at_once[0]] == strongest_) at_once.erase(at_once.begin());
        fix(at_once);
        continue;
      }
      if (is_bold_ && count(blocked) > 2) {
        has_leapt = true;
        move(step, 0, blocked);
      } else if (blocked.empty()) {
        move(step, 1, {});
      } else {
        const Index first = *std::min_element(blocked.begin(), blocked.end(), [&](Index a, Index b) {
          return reach(a, step) < reach(b, step);
        });
        move(step, reach(first, step), {first});
      }
      neg_gradient_ = loss_.neg_gradient(beta_);
      if (!blocked.empty()) continue;
      if (!has_leapt || region_.fall(start, beta_, neg_gradient_ + start_neg_gradient) > 0) return true;
      beta_ = start;
      neg_gradient_ = start_neg_gradient;
      align_face();
      is_bold_ = has_leapt = false;
    }
    // A leap may have left the budget overdrawn.
    if (is_bold_) beta_ = start;
    return false;
  }

  // Frees the coefficients that most want to move. Returns false if there are none.
  bool release() {
    Vec strengths = Vec::Zero(loss_.size());
    for (Index j = 0; j < loss_.size(); ++j) {
      if (beta_(j) == 0 && kind_ != Faces::Budget::none) orient(j, neg_gradient_(j));
      const double slope = neg_gradient_(j) - multiplier_ * normal_[j];
      if (beta_(j) != bound(j, slope)) strengths[j] = std::abs(slope);
    }
    for (const Index j : face_.members()) strengths[j] = 0;
    const Indices wanted = ranked(strengths, is_bold_ ? 16 + face_.size() / 2 : 4, loss_.noise(beta_));
    const Index before = face_.size();
    face_.append(*loss_.gram, extra_, wanted, kProximal / 4, kLeastOwnShare);
    if (face_.size() == before) return false;
    strongest_ = face_.members()[before];
    return true;
  }

  const Smooth& loss_;
  const Region& region_;
  Mat& beta_;
  Cholesky& face_;
  Budget& budget_;
  Index steps_left_;
  Faces::Budget kind_;
  Vec extra_;
  Vec lower_;
  Vec upper_;
  Vec normal_;  // The budget is on normal·β.
  double multiplier_;
  Mat neg_gradient_;
  Index strongest_ = -1;
  bool is_bold_ = true;
};

}  // namespace

bool active_set(const Smooth& loss, const Region& region, Mat& beta, Budget& budget, Index steps,
                Cholesky& face) {
  const Mat start = beta;
  const Mat start_neg_gradient = loss.neg_gradient(start);
  const bool converged = ActiveSet(loss, region, beta, face, budget, steps).run();
  // Rescaling repairs rounding in the budget; a projection would shift small columns as much as large ones.
  const Vec prices = Vec::NullaryExpr(loss.size(), [&](Index j) { return region.price(j); });
  const double used = prices.dot(beta.col(0).cwiseAbs());
  const double total = region.traits().penalty != nullptr ? kInfinity : region.traits().size;
  if (used > total || (used > 0 && region.traits().faces->budget == Faces::Budget::exactly))
    beta = (prices.array() > 0).select(beta * (total / used), beta);
  // Where the columns' scales differ by more than the precision, the steps may have lost their way.
  const Mat moved = beta - start;
  const double steepest = start_neg_gradient.lpNorm<Eigen::Infinity>();  // A step along a budget cancels it.
  const double rounding =
      4 * loss.noise(start) * (moved.lpNorm<1>() + 1e-3 * start.lpNorm<1>()) +
      64 * kEpsilon *
          (region.penalty(start) + start.cwiseProduct(start_neg_gradient).lpNorm<1>() + steepest * steepest);
  if (region.fall(start, beta, loss.neg_gradient(beta) + start_neg_gradient) >= -rounding &&
      (used > 0 || total == 0 || region.traits().faces->budget != Faces::Budget::exactly)) {
    return converged;
  }
  beta = start;
  return false;
}

}  // namespace bestlin
