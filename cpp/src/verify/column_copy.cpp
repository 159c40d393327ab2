#include "verify/column_copy.hpp"

#include "linalg/products.hpp"
#include "loss/squared.hpp"
#include "objective/recorded_rows.hpp"

namespace bestlin {
namespace {

constexpr Index kMostUnknowns = 4200;  // A Hessian of 140 MB.
// Rows with less curvature go when far ones do: left alone, they would ask for endless steps.
constexpr double kNegligible = 1e-18;

Index tied_width(const Problem& problem) {
  return problem.loss != nullptr ? problem.loss->width(problem.targets.size()) : 1;
}

Mat probabilities(const Loss& loss, const Outcomes& outcomes, Mat u) {
  if (outcomes.offset.size() > 0) u += outcomes.offset;
  loss.predict(u);
  return u;
}

RowCurvature curvature_of_classes(const Mat& shares, const Mat& slopes, const Vec& weights, double floor,
                                  double damping) {
  const Mat rates = weights.cwiseInverse().asDiagonal() * slopes.cwiseAbs();
  RowCurvature curvature{Vec::Zero(shares.rows())};
  curvature.classes = shares.cols();
  damping /= size_product(shares.cols(), shares.cols());
  // As a sum over pairs it has no differences, which would lose a small probability beside one near 1.
  curvature.between = [=](Index c, Index d) -> Vec {
    const auto exact = shares.col(c).array() * shares.col(d).array();
    return weights.array() * (exact.max(floor * rates.col(c).array() * rates.col(d).array()) + damping);
  };
  for (Index c = 0; c < shares.cols(); ++c) {
    for (Index d = 0; d < c; ++d) curvature.weights += curvature.between(c, d);
  }
  return curvature;
}

}  // namespace

Mat factor_of(const Objective& objective, const Indices& features, Range targets) {
  const auto* record = dynamic_cast<const RecordedRows*>(&objective.rows());
  Mat known = record != nullptr && objective.kept().empty() ? record->recall_factor(features) : Mat();
  return known.size() > 0 ? known : objective.rows().factor({objective.row_set(), features, targets});
}

Index Curvature::rank() const {
  Index sum = 0;
  for (const Hessian& run : runs) sum += run.rank();
  return sum;
}

bool Curvature::is_definite() const {
  return std::all_of(runs.begin(), runs.end(), [](const Hessian& run) { return run.is_definite(); });
}

NewtonStep Curvature::step(const Mat& neg_gradient, const Mat& directions) const {
  const Index width = neg_gradient.cols() / count(runs);
  NewtonStep whole{neg_gradient, neg_gradient};
  for (Index r = 0; r < count(runs); ++r) {
    const Mat own = neg_gradient.middleCols(r * width, width);
    const NewtonStep part = directions.size() > 0 ? runs[r].step_within(directions, own) : runs[r].step(own);
    whole.step.middleCols(r * width, width) = part.step;
    whole.explained.middleCols(r * width, width) = part.explained;
    whole.gain += part.gain;
  }
  return whole;
}

bool ColumnCopy::fits(const Problem& problem, Index variables, Index stride) {
  const Objective& objective = problem.objective;
  const double rows = size_product(problem.loss != nullptr ? objective.row_count() / stride : 0);
  return variables * tied_width(problem) <= kMostUnknowns &&
         rows * size_product(variables) <= std::clamp(objective.rows().stored(), 3.2e7, 2.5e8) + 2 * rows;
}

double ColumnCopy::cost(const Problem& problem, Index variables) {
  const double unknowns = size_product(variables, tied_width(problem));
  return (size_product(problem.objective.row_count()) + unknowns / 3) * unknowns * unknowns;
}

ColumnCopy::ColumnCopy(const Problem& problem, Indices variables, const Mat& coef, Index stride,
                       const SharedFactor* shared)
    : problem_(problem), variables_(std::move(variables)) {
  const Objective& objective = problem.objective;
  const Indices features = problem.features_of(variables_);
  const Range targets = problem.targets;
  if (problem.loss == nullptr) {
    Indices places = sequence(1, count(features) + 1);
    bool is_shared = shared != nullptr && shared->rows.size() > 0;
    for (Index i = 0; i < count(features) && is_shared; ++i) {
      const Index place = position_in(shared->features, features[i]);
      is_shared = place < count(shared->features) && shared->features[place] == features[i];
      places[i] = place + 1;
    }
    const Mat own = is_shared ? Mat() : factor_of(objective, features, targets);
    const Mat& all = is_shared ? shared->rows : own;
    if (!is_shared) places = sequence(1, count(features) + 1);
    if (objective.centred()) places.push_back(0);
    x_ = pick_columns(all, places);
    const Index first = is_shared ? 1 + count(shared->features) + targets.begin : 1 + count(features);
    // The factor is of y less its shift, which therefore comes off the intercept.
    loss_ = std::make_unique<SquaredLoss>(
        Outcomes{all.middleCols(first, targets.size()), Vec::Ones(all.rows()), {}, {}, {}});
    return;
  }
  Mat others = coef;
  for (const Index v : variables_) others.row(v).setZero();
  const Model held = problem.model(others);
  std::vector<GatherRequest> requests{{objective.row_set(), features, {}, stride}};
  if (!held.columns.empty()) requests.push_back({objective.row_set(), held.columns, held.coef, stride});
  std::vector<Gathered> copies = objective.rows().gather(requests);
  if (!held.columns.empty()) held_ = std::move(copies[1].x);
  x_ = std::move(copies[0].x);
  x_.conservativeResize(copies[0].outcomes.rows(), count(variables_));
  if (objective.centred()) x_.rightCols(1).setOnes();
  Outcomes& outcomes = copies[0].outcomes;
  loss_ = problem.loss->bind(outcomes.y.cols() > targets.size() ? outcomes.of(targets) : std::move(outcomes));
}

ColumnCopy::Point ColumnCopy::at(const Mat& coef) const {
  Mat own = coef;
  if (problem_.loss == nullptr && problem_.objective.centred()) {
    const Range targets = problem_.targets;
    own.bottomRows(1) -=
        problem_.objective.rows().shifts().y.segment(targets.begin, targets.size()).transpose();
  }
  Point point{held_.size() > 0 ? held_ : Mat::Zero(x_.rows(), coef.cols()), {}};
  add_times(x_, own, point.u);
  point.loss = loss_->at(point.u);
  return point;
}

ColumnCopy::Point ColumnCopy::flattest(const Mat& coefs) const {
  Mat u = times(x_, coefs);
  if (held_.size() > 0) u.colwise() += held_.col(0);
  Point point{u.col(0), loss_->at(u.col(0))};
  for (Index c = 1; c < u.cols(); ++c)
    point.loss.curvature = point.loss.curvature.cwiseMin(loss_->at(u.col(c)).curvature);
  return point;
}

ColumnCopy::Point ColumnCopy::at_alone(const Mat& coef) const {
  Point point{times(x_, coef), {}};
  if (loss_->outcomes().offset.size() > 0) point.u -= loss_->outcomes().offset;
  point.loss = loss_->at(point.u);
  return point;
}

Slope ColumnCopy::slope(const Point& point) const {
  return {point.loss.value(), point.loss.left, transposed_times(x_, point.loss.neg_gradient)};
}

double ColumnCopy::steepest(const Point& point) const {
  if (problem_.loss == nullptr) return 1;
  return (point.loss.curvature.array().colwise() / loss_->outcomes().weights.array()).maxCoeff();
}

Curvature ColumnCopy::curvature(const Point& point, const CurvatureRequest& request) const {
  const Index targets = problem_.targets.size();
  const Index width = problem_.loss != nullptr ? tied_width(problem_) : targets;
  Curvature all;
  for (Index t = 0; t < targets; t += width) all.runs.push_back(hessian(point, request, {t, t + width}));
  return all;
}

Hessian ColumnCopy::hessian(const Point& point, const CurvatureRequest& request, Range run) const {
  const Indices variables = pick(variables_, request.positions);
  const Mat picked = count(variables) < x_.cols() ? pick_columns(x_, request.positions) : Mat();
  const Mat& x = count(variables) < x_.cols() ? picked : x_;
  const Vec ridge = pick_rows(problem_.ridge, variables);
  const Indices features = problem_.features_of(variables);
  Vec errors = Vec::Constant(x.cols(), 1e-14 * request.tolerance);
  errors.head(count(features)) = request.tolerance * problem_.objective.errors(features);
  const Loss* loss = problem_.loss;
  // Beside the curvature of a sharp corner, a ridge would pass for the rounding of float32.
  if (loss != nullptr && loss->has_scale)
    errors = (ridge.array() > 0).select(1e-14 * request.tolerance, errors);
  if (request.is_rough) errors.resize(0);
  const Outcomes& outcomes = loss_->outcomes();
  const double damping = request.damping / problem_.objective.weight();
  const bool takes_all = request.counts.size() == 0;
  if (loss != nullptr && loss->ties_targets) {
    Mat shares = probabilities(*loss, outcomes, point.u);
    if (!takes_all) shares.array() *= request.counts.array() * (shares.array() > kNegligible).cast<double>();
    return {x,
            curvature_of_classes(shares, point.loss.neg_gradient, outcomes.weights, request.floor, damping),
            ridge, errors};
  }
  const auto floored = [&](const Expansion& at, Index t) -> Vec {
    if (loss == nullptr || loss->has_scale) return at.curvature.col(t);
    return at.curvature.col(t).cwiseMax(request.floor * at.neg_gradient.col(t).cwiseAbs()) +
           damping * outcomes.weights;
  };
  if (loss == nullptr || !loss->has_ties()) {
    Vec weights = floored(point.loss, run.begin);
    if (!takes_all) {
      const auto is_curved =
          weights.array() > kNegligible * problem_.baseline.curvature * outcomes.weights.array();
      weights = is_curved.select(weights.cwiseProduct(request.counts.col(run.begin)), 0.0).eval();
    }
    return {x, {std::move(weights)}, ridge, errors};
  }
  if (takes_all) {
    const auto ties = [&](const Mat& columns) -> Mat {
      const Mat tied = loss_->ties(point.loss, columns);
      return loss->estimates_parameter ? tied.row(run.begin) : tied;
    };
    // A floor or damping can give the intercept a curvature, and it would then stand in for a lost column.
    const bool ignores_intercept = loss->is_survival && request.floor == 0 && request.damping == 0;
    return {x, {floored(point.loss, run.begin), ties, {}, 1, ignores_intercept}, ridge, errors};
  }
  // A row that is left out leaves the risk sets too.
  const Indices rows = nonzero_rows(request.counts);
  if (rows.empty()) return {x, {Vec::Zero(x.rows())}, ridge, errors};
  const auto fewer = loss->bind(outcomes.on(rows, run));
  const Expansion there = fewer->at(pick_rows(point.u, rows));
  return {
      pick_rows(x, rows),
      {there.curvature.col(0), [&](const Mat& columns) { return fewer->ties(there, columns); }, {}, 1, true},
      ridge,
      errors};
}

void ColumnCopy::smooth(double width) {
  if (!problem_.loss->has_scale) {
    x_ /= width;
    held_ /= width;
    return;
  }
  Outcomes outcomes = loss_->outcomes();
  outcomes.parameter = width;
  loss_ = problem_.loss->bind(std::move(outcomes));
}

std::optional<ColumnCopy> ColumnCopy::without_far_entries(const Indices& positions) const {
  constexpr double kFarEntry = 1e3;  // Times the median of a column's nonzero sizes.
  if (problem_.loss->has_ties()) return std::nullopt;
  Vec excess = Vec::Ones(x_.rows());
  for (const Index position : positions) {
    Vec sizes = pick_rows(x_.col(position), nonzero_rows(x_.col(position))).cwiseAbs();
    if (sizes.size() == 0) continue;
    const auto median = sizes.begin() + (sizes.size() - 1) / 2;
    std::nth_element(sizes.begin(), median, sizes.end());
    excess = excess.cwiseMax(x_.col(position).cwiseAbs() / *median);
  }
  if (excess.maxCoeff() <= kFarEntry) return std::nullopt;
  ColumnCopy even(*this);
  even.x_.array().colwise() /= (excess.array() > kFarEntry).select(excess, 1.0).array();
  return even;
}

Mat ColumnCopy::moves(const Point& point, const Mat& step) const {
  const Loss* loss = problem_.loss;
  if (loss == nullptr || loss->has_scale) return {};
  Mat moves = times(x_, step);
  const Outcomes& outcomes = loss_->outcomes();
  if (loss->ties_targets) {
    const Mat shares = probabilities(*loss, outcomes, point.u);
    moves.colwise() -= Vec(moves.cwiseProduct(shares).rowwise().sum());
    return (shares.array() > 0).select(moves, 0.0);
  }
  for (Index first = 0, last = 0; loss->is_survival && first < moves.rows(); first = last) {
    const auto is_in_stratum = [&](Index i) {
      return outcomes.strata.size() == 0 || outcomes.strata[i] == outcomes.strata[first];
    };
    while (last < moves.rows() && is_in_stratum(last)) ++last;
    auto stratum = moves.col(0).segment(first, last - first);
    const auto weights = point.loss.curvature.col(0).segment(first, last - first);
    if (weights.sum() > 0) stratum.array() -= stratum.dot(weights) / weights.sum();
  }
  return (point.loss.curvature.array() > 0).select(moves, 0.0);
}

bool is_hessian_out_of_reach(const Problem& problem, Index variables) {
  constexpr double kDearHessian = 1e9;  // Multiplications.
  const Objective& objective = problem.objective;
  const bool is_sparse =
      objective.rows().stored() < size_product(objective.row_count(), objective.features()) / 8;
  return !ColumnCopy::fits(problem, variables) ||
         (is_sparse && ColumnCopy::cost(problem, variables) > kDearHessian);
}

}  // namespace bestlin
