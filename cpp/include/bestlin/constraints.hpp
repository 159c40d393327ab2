// The built-in sets. Constructors throw std::invalid_argument on bad parameters.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bestlin/constraint.hpp"

namespace bestlin {

/// A matrix that owns its entries, one column after another.
struct ColumnMatrix {
  std::vector<double> values;
  Index rows = 0;
  Index columns = 0;
};

/// Reads the coefficients of one target as a row-major matrix. The default reads them as features × targets.
struct Shape {
  Index rows = 0;
  Index columns = 0;
};

/// Ordinary least squares; where that is not unique, the coefficients of least norm.
class BESTLIN_API Unconstrained final : public Constraint {
 public:
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool convex() const override { return true; }
};

/// What else Sparse may ask of its nonzeros. Each list covers all features, and kept ones are ignored.
struct SideConditions {
  /// Bounds on the chosen coefficients, while the others are 0: none, one for all, or one for each.
  std::vector<double> lower;
  std::vector<double> upper;
  std::optional<double> total;  ///< Their sum.
  std::vector<Index> groups;    ///< Empty, or a label for each feature.
  Index per_group = 1;          ///< The most features from any one group.
  bool hierarchy = false;       ///< Whether a monomial needs every monomial that divides it.
};

/// At most k nonzeros, or a combination of at most k columns of a dictionary.
class BESTLIN_API Sparse final : public Constraint {
 public:
  explicit Sparse(Index k, bool positive = false, ColumnMatrix dictionary = {});
  Sparse(Index k, SideConditions conditions);
  void project(Coefficients point) const override;  ///< Throws where no quick method is exact.
  void state_traits(Traits& traits) const override;
  void check(Index features, Index targets) const override;

  Index k() const { return k_; }
  bool positive() const { return positive_; }
  const ColumnMatrix& dictionary() const { return dictionary_; }

 private:
  Index k_;
  bool positive_;
  ColumnMatrix dictionary_;
  std::optional<SideConditions> conditions_;
};

/// At most k groups with a nonzero, the same for all targets. `groups` has one label for each column.
class BESTLIN_API GroupSparse final : public Constraint {
 public:
  GroupSparse(Index k, const std::vector<Index>& groups);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return true; }
  void check(Index features, Index targets) const override;

  Index k() const { return k_; }
  const std::vector<Index>& groups() const { return groups_; }  ///< Renumbered from 0.

 private:
  Index k_;
  std::vector<Index> groups_;
};

class BESTLIN_API LowRank final : public Constraint {
 public:
  explicit LowRank(Index rank, Shape shape = {});
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return shape_.rows == 0; }
  void check(Index features, Index targets) const override;

  Index rank() const { return rank_; }

 private:
  Index rank_;
  Shape shape_;
};

/// The coefficients whose norm is at most a radius.
class BESTLIN_API NormBall : public Constraint {
 public:
  bool convex() const final { return true; }
  std::optional<double> support(Coefficients direction) const final;
  void state_traits(Traits& traits) const override;

  double radius() const { return radius_; }
  virtual double norm(Coefficients point) const = 0;
  virtual double dual_norm(Coefficients direction) const = 0;
  virtual std::unique_ptr<NormBall> with_radius(double radius) const = 0;

 protected:
  explicit NormBall(double radius);

 private:
  double radius_;
};

/// Bounds Σ weight × |θ|. `weights` has one for each column, or is empty; a weight of 0 frees a column.
class BESTLIN_API L1Ball final : public NormBall {
 public:
  explicit L1Ball(double radius, std::vector<double> weights = {}, bool positive = false);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  void check(Index features, Index targets) const override;
  double norm(Coefficients point) const override;
  double dual_norm(Coefficients direction) const override;
  std::unique_ptr<NormBall> with_radius(double radius) const override;

 private:
  std::vector<double> weights_;
  bool positive_;
};

class BESTLIN_API L2Ball final : public NormBall {
 public:
  explicit L2Ball(double radius) : NormBall(radius) {}
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  double norm(Coefficients point) const override;
  double dual_norm(Coefficients direction) const override;
  std::unique_ptr<NormBall> with_radius(double radius) const override;
};

/// Bounds the sum of the groups' Euclidean norms, each taken over all targets. `weights` is as in
/// GroupPenalty.
class BESTLIN_API GroupBall final : public NormBall {
 public:
  GroupBall(double radius, const std::vector<Index>& groups, std::vector<double> weights = {});
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return true; }
  void check(Index features, Index targets) const override;
  double norm(Coefficients point) const override;
  double dual_norm(Coefficients direction) const override;
  std::unique_ptr<NormBall> with_radius(double radius) const override;

  const std::vector<Index>& groups() const { return groups_; }  ///< Renumbered from 0.

 private:
  std::vector<Index> groups_;
  std::vector<double> weights_;
};

/// Bounds the sum of the singular values.
class BESTLIN_API NuclearBall final : public NormBall {
 public:
  explicit NuclearBall(double radius, Shape shape = {});
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return shape_.rows == 0; }
  void check(Index features, Index targets) const override;
  double norm(Coefficients point) const override;
  double dual_norm(Coefficients direction) const override;
  std::unique_ptr<NormBall> with_radius(double radius) const override;

 private:
  Shape shape_;
};

/// The span of the columns of `basis`, which need not be orthogonal or independent.
class BESTLIN_API Subspace final : public Constraint {
 public:
  explicit Subspace(ColumnMatrix basis);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool convex() const override { return true; }
  void check(Index features, Index targets) const override;

  const ColumnMatrix& basis() const { return basis_; }

 private:
  ColumnMatrix basis_;
  ColumnMatrix orthonormal_;
};

/// Bounds on each coefficient: one value for all columns, or one for each. They may be infinite.
class BESTLIN_API Box final : public Constraint {
 public:
  Box(std::vector<double> lower, std::vector<double> upper);
  Box(double lower, double upper) : Box(std::vector<double>{lower}, std::vector<double>{upper}) {}
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool convex() const override { return true; }
  void check(Index features, Index targets) const override;
  std::optional<double> support(Coefficients direction) const override;

  double lower(Index column) const { return lower_[lower_.size() == 1 ? 0 : column]; }
  double upper(Index column) const { return upper_[upper_.size() == 1 ? 0 : column]; }

 private:
  std::vector<double> lower_;
  std::vector<double> upper_;
};

/// Nonnegative coefficients that sum to `total`.
class BESTLIN_API Simplex final : public Constraint {
 public:
  explicit Simplex(double total = 1.0);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool convex() const override { return true; }
  std::optional<double> support(Coefficients direction) const override;

  double total() const { return total_; }

 private:
  double total_;
};

/// Linear constraints, named as in SciPy's linprog: A_ub θ ≤ b_ub, A_eq θ = b_eq and lower ≤ θ ≤ upper. What
/// is left empty does not constrain. The matrices have a column for each feature, and kept ones are ignored.
struct LinearConstraints {
  ColumnMatrix A_ub;
  std::vector<double> b_ub;
  ColumnMatrix A_eq;
  std::vector<double> b_eq;
  std::vector<double> lower;  ///< None, one for all features, or one for each.
  std::vector<double> upper;
};

class BESTLIN_API Polytope final : public Constraint {
 public:
  explicit Polytope(LinearConstraints constraints);
  void project(Coefficients point) const override;
  void state_traits(Traits& traits) const override;
  bool convex() const override { return true; }
  void check(Index features, Index targets) const override;

 private:
  LinearConstraints constraints_;
};

/// Stands where a constraint does, and adds alpha × the sum of the sample weights × a norm to the objective.
class BESTLIN_API Penalty : public Constraint {
 public:
  void project(Coefficients point) const final { shrink(point, 0); }
  bool convex() const final { return true; }
  void state_traits(Traits& traits) const override;

  double alpha() const { return alpha_; }
  virtual double norm(Coefficients point) const = 0;
  /// Replaces `point` by the z that minimises ‖z − point‖² / 2 + amount × norm(z).
  virtual void shrink(Coefficients point, double amount) const = 0;

 protected:
  explicit Penalty(double alpha);

 private:
  double alpha_;
};

/// The lasso: Σ weight × |θ|. `weights` has one for each column, or is empty; a weight of 0 frees a column.
class BESTLIN_API L1Penalty final : public Penalty {
 public:
  explicit L1Penalty(double alpha, std::vector<double> weights = {}, bool positive = false);
  void state_traits(Traits& traits) const override;
  void check(Index features, Index targets) const override;
  double norm(Coefficients point) const override;
  void shrink(Coefficients point, double amount) const override;

 private:
  std::vector<double> weights_;
  bool positive_;
};

/// The group lasso: the sum of the groups' Euclidean norms, each taken over all targets. `weights` has one
/// for each column, or is empty; a group's norm is multiplied by that of its last column.
class BESTLIN_API GroupPenalty final : public Penalty {
 public:
  GroupPenalty(double alpha, const std::vector<Index>& groups, std::vector<double> weights = {});
  void state_traits(Traits& traits) const override;
  bool couples_targets() const override { return true; }
  void check(Index features, Index targets) const override;
  double norm(Coefficients point) const override;
  void shrink(Coefficients point, double amount) const override;

 private:
  std::vector<Index> groups_;
  std::vector<double> weights_;
};

}  // namespace bestlin
