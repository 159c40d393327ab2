#include "verify/normals.hpp"

#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/groups.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr int kTurns = 24;

using Take = NormalCone::Take;

// All in the units that the set reads.
struct Situation {
  Mat point;
  Mat neg_gradient;
  Vec stiffness;
};

// z·step, less what rounding may have put in it.
double slack_of(const Mat& direction, const Mat& point, double reach) {
  const auto terms = direction.cwiseProduct(point);
  return std::max(reach - terms.sum() - 16 * kEpsilon * terms.cwiseAbs().sum(), 0.0);
}

Normal normal_of_box(const Faces& faces, const Situation& at) {
  Normal normal{Mat::Zero(at.point.rows(), at.point.cols())};
  for (Index t = 0; t < at.point.cols(); ++t) {
    for (Index j = 0; j < at.point.rows(); ++j) {
      const double neg_gradient = at.neg_gradient(j, t);
      const double wall = neg_gradient > 0 ? faces.upper[j] : faces.lower[j];
      double room = std::abs(wall - at.point(j, t));
      if (room <= 4 * kEpsilon * std::abs(at.point(j, t))) room = 0;
      if (!(room * at.stiffness[j] < std::abs(neg_gradient))) continue;
      normal.direction(j, t) = neg_gradient - std::copysign(room * at.stiffness[j], neg_gradient);
      normal.slack += std::abs(normal.direction(j, t)) * room;
    }
  }
  return normal;
}

// For a weighted sum of the lengths of units, each a column or a group, that is bounded, fixed or priced.
// The normal at a level is that of a proximal step, in the metric of the stiffness.
class NormOfGroups {
 public:
  NormOfGroups(const Traits& traits, Situation at)
      : at_(std::move(at)),
        is_simplex_(traits.size_kind == Size::total),
        is_one_sided_(traits.positive || is_simplex_),
        aim_(at_.neg_gradient + at_.stiffness.asDiagonal() * at_.point) {
    const Index columns = at_.point.rows();
    if (!traits.faces) groups_.emplace(traits.groups != nullptr ? *traits.groups : Indices(columns, 0));
    weights_ = Vec::Ones(groups_ ? groups_->count() : columns);
    for (Index j = 0; traits.weights != nullptr && j < count(*traits.weights); ++j)
      weights_[traits.groups != nullptr ? (*traits.groups)[j] : j] = (*traits.weights)[j];
    slopes_.resize(weights_.size());
    for (Index u = 0; u < weights_.size(); ++u) {
      const double length = groups_         ? pick_rows(aim_, groups_->of(u)).stableNorm()
                            : is_one_sided_ ? aim_(u)
                                            : std::abs(aim_(u));
      slopes_[u] = weights_[u] > 0 ? length / weights_[u] : kInfinity;
    }
  }

  // The least level at which every priced unit is blocked whole.
  double top_level() const {
    return (slopes_.array() < kInfinity).select(slopes_, least_level()).cwiseMax(least_level()).maxCoeff();
  }

  // The level at which the step ends on the boundary.
  double level_for(double radius) const {
    double high = top_level();
    double low = least_level();
    if (is_simplex_) low = (slopes_ - radius * at_.stiffness).maxCoeff();
    Indices active = where(slopes_.size(), [&](Index u) { return weights_[u] > 0; });
    const auto overshoots = [&](double level) {
      double norm = 0;
      for (const Index u : active) norm += slopes_[u] > level ? weights_[u] * length_after(u, level) : 0.0;
      return norm > radius;
    };
    if (!is_simplex_ && !overshoots(0)) return 0;
    for (int halvings = 0; halvings < 200 && high - low > kEpsilon * std::abs(high); ++halvings) {
      const double middle = low == 0 ? high / 16 : (low + high) / 2;
      (overshoots(middle) ? low : high) = middle;
      active = filtered(std::move(active), [&](Index u) { return slopes_[u] > low; });
    }
    return high;
  }

  Mat direction(double level) const {
    Mat direction = aim_;
    for (Index u = 0; u < slopes_.size(); ++u) {
      if (!(slopes_[u] > level)) continue;
      const double limit = level * weights_[u];
      if (!groups_) {
        direction(u) = is_one_sided_ ? std::min(aim_(u), limit) : std::copysign(limit, aim_(u));
        continue;
      }
      const Indices members = groups_->of(u);
      const Mat step = step_of(members, limit);
      const double length = step.stableNorm();
      for (Index i = 0; i < count(members); ++i)
        direction.row(members[i]) = step.row(i) * (length > 0 ? limit / length : 0.0);
    }
    return direction;
  }

 private:
  double least_level() const { return is_simplex_ ? -kInfinity : 0.0; }

  double length_after(Index unit, double level) const {
    if (groups_) return step_of(groups_->of(unit), level * weights_[unit]).stableNorm();
    return (slopes_[unit] - level) * weights_[unit] / at_.stiffness[unit];
  }

  // A group's x = aim / (stiffness + limit / ‖x‖). Newton's method rises to the root of that secular
  // equation.
  Mat step_of(const Indices& members, double limit) const {
    const Mat aim = pick_rows(aim_, members);
    const Eigen::ArrayXd stiffness = pick_rows(at_.stiffness, members);
    if (limit == 0) return aim.array().colwise() / stiffness;
    const Eigen::ArrayXd squares = (aim / limit).rowwise().squaredNorm();
    double softness = 0;  // ‖x‖ / limit
    for (int steps = 0; steps < 100; ++steps) {
      const Eigen::ArrayXd shares = (1 + softness * stiffness).inverse();
      const double sum = (squares * shares.square()).sum();
      const double rise = (std::sqrt(sum) - 1) * sum / (squares * shares.cube() * stiffness).sum();
      if (!(rise > 1e-14 * softness)) break;
      softness += rise;
    }
    if (softness == 0) return kEpsilon * aim / stiffness.maxCoeff();
    return aim.array().colwise() * (softness / (1 + softness * stiffness));
  }

  Situation at_;
  bool is_simplex_;
  bool is_one_sided_;
  Mat aim_;
  std::optional<Groups> groups_;
  Vec weights_;
  Vec slopes_;
};

// The first normal is the duality gap's. The second takes the best level for the stiffness.
bool offer_of_norm(const Problem& problem, const Situation& at, double value, const Take& take) {
  const Traits& traits = problem.traits;
  const Index width = problem.set->couples_targets() ? at.point.cols() : 1;
  std::vector<NormOfGroups> norms;
  for (Index t = 0; t < at.point.cols(); t += width) {
    norms.emplace_back(
        traits, Situation{at.point.middleCols(t, width), at.neg_gradient.middleCols(t, width), at.stiffness});
  }
  const double rate = problem.rate();
  Mat point = at.point;
  const double paid = traits.penalty != nullptr ? rate * traits.penalty->norm(as_coefficients(point)) : 0.0;
  for (const bool is_top : {true, false}) {
    if (is_top && traits.penalty != nullptr && rate == 0) continue;
    Normal normal{Mat(at.point.rows(), at.point.cols())};
    double reach = paid;
    for (Index n = 0; n < count(norms); ++n) {
      if (traits.penalty != nullptr) {
        normal.level = is_top ? std::max(norms[n].top_level(), rate) : rate;
        // The penalty holds the minimum's norm below the objective over the rate.
        if (normal.level > rate) reach += (normal.level / rate - 1) * value / 2;
      } else {
        normal.level = is_top ? norms[n].top_level() : norms[n].level_for(traits.size);
        reach += normal.level * traits.size;
      }
      normal.direction.middleCols(n * width, width) = norms[n].direction(normal.level);
    }
    normal.slack = slack_of(normal.direction, at.point, reach);
    if (take(normal)) return true;
  }
  return false;
}

// What a projection takes off a point is a normal at the result, whatever the set. The step is `scale`²
// times the negative gradient, and `set` reads the point over `scale`.
Normal normal_by_projection(const Constraint& set, const Situation& at, const Vec& scale) {
  const Mat start = at.point.array().colwise() / scale.array();
  const Mat aim = start + scale.asDiagonal() * at.neg_gradient;
  Mat end = aim;
  project_all(set, end);
  const Mat taken = aim - end;
  return {taken.array().colwise() / scale.array(), slack_of(taken, start, taken.cwiseProduct(end).sum())};
}

Normal normal_of_subspace(const ColumnMatrix& directions, const Situation& at, const Vec& scale) {
  const Mat basis = orthonormal_basis(scale.cwiseInverse().asDiagonal() * as_matrix(directions));
  const Mat neg_gradient = scale.asDiagonal() * at.neg_gradient;
  return {(neg_gradient - times(basis, transposed_times(basis, neg_gradient))).array().colwise() /
          scale.array()};
}

// A polytope as it reads θ over `scale`.
Polytope rescaled(const Traits& traits, const Vec& scale) {
  LinearConstraints linear = *traits.linear;
  for (ColumnMatrix* rows : {&linear.A_ub, &linear.A_eq}) {
    if (rows->rows > 0) *rows = as_column_matrix(as_matrix(*rows) * scale.asDiagonal());
  }
  const Faces bounds = bounds_of(traits.linear->lower, traits.linear->upper);
  linear.lower.resize(scale.size());
  linear.upper.resize(scale.size());
  for (Index j = 0; j < scale.size(); ++j) {
    linear.lower[j] = bounds.lower[j] / scale[j];
    linear.upper[j] = bounds.upper[j] / scale[j];
  }
  return Polytope(std::move(linear));
}

void offer_of_any_set(const Problem& problem, const Situation& at, const Take& take) {
  Mat neg_gradient = at.neg_gradient;
  const Index width = problem.set->couples_targets() ? neg_gradient.cols() : 1;
  double reach = 0;
  for (Index t = 0; t < neg_gradient.cols(); t += width)
    reach +=
        problem.set->support({neg_gradient.col(t).data(), neg_gradient.rows(), width}).value_or(kInfinity);
  if (reach < kInfinity && take({at.neg_gradient, slack_of(at.neg_gradient, at.point, reach)})) return;
  if (take({Mat::Zero(neg_gradient.rows(), neg_gradient.cols())})) return;
  // These steps are as long as the loss's own curvature suggests: longer ones would drown the point.
  const Vec scale = (problem.curvatures() + problem.ridge)
                        .head(problem.covered)
                        .cwiseSqrt()
                        .cwiseInverse()
                        .cwiseProduct(problem.units);
  if (problem.traits.method == Method::subspace) {
    take(normal_of_subspace(*problem.traits.directions, at, scale));
    return;
  }
  if (problem.traits.linear != nullptr) {
    take(normal_by_projection(rescaled(problem.traits, scale), at, scale));
    return;
  }
  for (double length = scale.minCoeff(); length < 10 * scale.maxCoeff(); length *= 10) {
    const double step = length * length;
    // A column that is stiff for this step has a negative gradient that says little, so the set's shape fills
    // in its share.
    const Vec trust = (1 + 1e-4 * step / scale.array().square()).inverse();
    Normal normal{Mat::Zero(neg_gradient.rows(), neg_gradient.cols())};
    for (int turn = 0; turn < (trust.minCoeff() < 0.5 ? kTurns : 1); ++turn) {
      const Mat aim = trust.minCoeff() < 0.5
                          ? Mat(normal.direction + trust.asDiagonal() * (at.neg_gradient - normal.direction))
                          : at.neg_gradient;
      normal = normal_by_projection(*problem.set, {at.point, step * aim, {}}, Vec::Ones(scale.size()));
      normal.direction /= step;
      normal.slack /= step;
    }
    if (take(normal)) return;
  }
}

}  // namespace

bool has_plain_normals(const Traits& traits) {
  return traits.faces || traits.method == Method::sparse_convex || traits.method == Method::l2_ball;
}

// A polytope's normal costs a quadratic program. It holds for any gradient, so each is found only once.
void NormalCone::offer(const Mat& neg_gradient, const Vec& stiffness, const Take& take) {
  if (problem_.traits.linear == nullptr) return offer_new(neg_gradient, stiffness, take);
  const Mat covered = neg_gradient.topRows(problem_.covered);
  bool is_taken = std::any_of(known_.begin(), known_.end(), take);
  if (is_taken || std::find(exhausted_.begin(), exhausted_.end(), covered) != exhausted_.end()) return;
  offer_new(neg_gradient, stiffness, [&](const Normal& normal) {
    known_.push_back(normal);
    return is_taken = take(normal);
  });
  if (!is_taken) exhausted_.push_back(covered);
}

void NormalCone::offer_new(const Mat& neg_gradient, const Vec& stiffness, const Take& take) const {
  const Traits& traits = problem_.traits;
  if (problem_.covered == 0 || traits.method == Method::least_squares) {
    take({Mat::Zero(problem_.covered, coef_.cols())});
    return;
  }
  const auto units = problem_.units.array();
  const Situation at{problem_.as_constrained(coef_),
                     neg_gradient.topRows(problem_.covered).array().colwise() / units,
                     stiffness.head(problem_.covered).array() / units.square()};
  const Take in_data_units = [&](Normal normal) {
    normal.direction.array().colwise() *= units;
    return take(normal);
  };
  if (!has_plain_normals(traits)) return offer_of_any_set(problem_, at, in_data_units);
  if (traits.size_kind == Size::none) {
    in_data_units(normal_of_box(*traits.faces, at));
  } else {
    offer_of_norm(problem_, at, value_, in_data_units);
  }
}

}  // namespace bestlin
