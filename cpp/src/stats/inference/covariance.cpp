#include "stats/inference/covariance.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "objective/predictors.hpp"
#include "stats/inference/roots.hpp"
#include "stats/inference/separation.hpp"

namespace bestlin {
namespace {

constexpr double kNoError = std::numeric_limits<double>::quiet_NaN();
constexpr double kInflationAmongMany = 1.22;  // That of one row in six is less.

// Coordinates in which the columns, with the intercept's, are orthonormal. Sums of squares in them lose no
// digits to the condition of X.
class OrthonormalBasis {
 public:
  OrthonormalBasis(const Objective& objective, const Indices& columns, bool has_intercept)
      : objective_(objective), ones_(has_intercept ? 1 : 0), all_(columns) {
    const Factor factor = objective.factor(all_, {0, 1});
    split_ = split_by_rank(factor.x, objective.errors(all_), factor.y);
  }

  const Indices& columns() const { return all_; }
  Index size() const { return count(split_.independent) + ones_; }
  double least_rss() const { return split_.left.squaredNorm(); }

  // From a copy of all the columns.
  Mat of(const Mat& copy) const {
    Mat centred(copy.rows(), count(split_.independent));
    for (Index i = 0; i < centred.cols(); ++i) {
      const Index j = all_[split_.independent[i]];
      const double centre = objective_.shifted_mean(j);
      centred.col(i) = (copy.col(split_.independent[i]).array() - centre) / objective_.norm(j);
    }
    Mat rows = Mat::Zero(copy.rows(), size());
    add_times(centred, split_.inverse, rows.leftCols(centred.cols()));
    rows.rightCols(ones_).setConstant(1 / std::sqrt(objective_.weight()));
    return rows;
  }

  // For each feature and the intercept, before the columns get their norms back.
  Mat spread(const Mat& coordinates) const {
    const Index p = count(all_);
    Mat all =
        spread_rows(times(split_.inverse, coordinates.topRows(size() - ones_)), split_.independent, p + 1);
    if (ones_ > 0) all.row(p) = coordinates.bottomRows(1);
    return all;
  }

  // The same for the combinations of the columns that are zero.
  Mat dependencies() const {
    Mat all = spread_rows(split_.weights, split_.independent, count(all_) + 1);
    for (Index i = 0; i < all.cols(); ++i) all(split_.dependent[i], i) = -1;
    return all;
  }

  // With `rounding`, an intercept below that share of its terms is 0.
  Mat in_data_units(Mat values, double rounding) const {
    const Index p = count(all_);
    values.topRows(p).array().colwise() /= objective_.norms(all_).array();
    values.row(p) /= std::sqrt(objective_.weight());
    if (ones_ == 0) return values;
    const Vec means = Vec::NullaryExpr(p, [&](Index j) { return objective_.mean(all_[j]); });
    for (Index c = 0; c < values.cols(); ++c) {
      const Vec terms = means.cwiseProduct(values.col(c).head(p));
      const double intercept = values(p, c) - terms.sum();
      const double size =
          std::abs(values(p, c)) + terms.lpNorm<1>() / 1e3 + 1 / std::sqrt(objective_.weight());
      values(p, c) = std::abs(intercept) > rounding * size ? intercept : 0.0;
    }
    return values;
  }

 private:
  const Objective& objective_;
  Index ones_;
  Indices all_;
  RankSplit split_;
};

// What one pass over the rows is to add up.
struct SandwichPass {
  bool is_robust;
  bool counts_weights;
  // Unequal weights and overdispersion give leverages far above the mean, which hide much of their noise from
  // the plain sandwich.
  bool corrects_leverage = false;
  Mat inverse_bread{};  // It gives the leverages under a likelihood. If it is empty, the weights alone do.
  Vec move{};           // From the model, in the basis.
  Mat recession{};      // Directions along which rows are fitted exactly.
  // The leverage of any fixed effects in each row, and the intercept's part of it, for a unit of information.
  Vec absorbed{};
  double of_intercept = 0;
  Index held_rows = 0;  // Where the rows depend on each other, their scores are held, and not added up.
};

// Sums over the rows, in the basis.
struct Sandwich {
  explicit Sandwich(Index size)
      : bread(Mat::Zero(size, size)), meat(bread), unknown(size, 0), neg_gradient(Vec::Zero(size)) {}

  void add_unknown(const Vec& direction) {
    unknown.conservativeResize(Eigen::NoChange, unknown.cols() + 1);
    unknown.rightCols(1) = direction.normalized();
  }

  // One over what each row's leverage leaves. A row that is fitted exactly, so that its noise cannot be seen,
  // gets 0.
  Vec inflations(const Mat& z, const Vec& weights, bool counts_weights) {
    Vec all = Vec::Zero(z.rows());
    const Vec lengths = z.rowwise().squaredNorm();
    for (Index i = 0; i < z.rows(); ++i) {
      const double leverage = (counts_weights ? 1.0 : weights[i]) * lengths[i];
      if (leverage < kFullLeverage) {
        all[i] = 1 / (1 - leverage);
      } else {
        add_unknown(z.row(i).transpose());
      }
    }
    return all;
  }

  // Adds the leverages of the fixed effects. A row that they alone fit says nothing of the columns.
  void add_absorbed(const Mat& z, const Vec& information, const SandwichPass& pass,
                    Eigen::ArrayXd& leverages) {
    for (Index i = 0; i < z.rows(); ++i) {
      const double own = information[i] * pass.absorbed[done + i];
      leverages[i] += own - information[i] * pass.of_intercept;
      if (leverages[i] < kFullLeverage || own >= kFullLeverage) continue;
      const Vec row = z.row(i).transpose();
      add_unknown(pass.inverse_bread.size() > 0 ? Vec(times(pass.inverse_bread, row)) : row);
    }
  }

  template <class Rows>
  void hold(Mat RowScores::* part, const Rows& rows, Index size) {
    if (done == 0) held.*part = large_zeros(size, rows.cols());
    (held.*part).middleRows(done, rows.rows()) = rows;
  }

  // HC3: each residual is the one that a fit without its row would leave.
  void add_least_squares(const Mat& z, const Vec& residuals, const Vec& weights, const SandwichPass& pass) {
    Vec factors = inflations(z, weights, pass.counts_weights);
    if (pass.held_rows > 0) {
      hold(&RowScores::scores, weights.cwiseProduct(residuals).asDiagonal() * z, pass.held_rows);
      return hold(&RowScores::curved, weights.cwiseSqrt().asDiagonal() * z, pass.held_rows);
    }
    if (pass.absorbed.size() > 0) {
      const Vec each = pass.counts_weights ? Vec::Ones(z.rows()) : weights;
      Eigen::ArrayXd leverages = each.cwiseProduct(z.rowwise().squaredNorm());
      add_absorbed(z, each, pass, leverages);
      factors = (leverages < kFullLeverage).select((1 - leverages).inverse(), 0.0);
    }
    const Vec scales = pass.counts_weights ? weights.cwiseSqrt() : weights;
    meat += gram_of(factors.cwiseProduct(scales).cwiseProduct(residuals).asDiagonal() * z);
  }

  void add_likelihood(const Mat& z, const RowLoss& bound, const Expansion& at, const Loss& loss,
                      const SandwichPass& pass) {
    const Vec& weights = bound.outcomes().weights;
    const Mat curved = bound.information(at, !pass.is_robust).cwiseSqrt().asDiagonal() * z;
    bread += gram_of(curved);
    if (loss.is_survival) bread -= gram_of(bound.ties(at, z));
    pearson +=
        at.neg_gradient.col(0).cwiseAbs2().cwiseQuotient(bound.information(at, true).cwiseMax(1e-300)).sum();
    value += at.value();
    neg_gradient += transposed_times(z, at.neg_gradient);
    if (pass.recession.size() > 0) {
      const Eigen::ArrayXd along = times(z, pass.recession).rowwise().squaredNorm();
      const auto is_exact = along > 1e-10 * z.rowwise().squaredNorm().array();
      exact_rows +=
          pass.counts_weights ? is_exact.select(weights.array(), 0.0).sum() : size_product(is_exact.count());
    }
    if (!pass.is_robust) return;
    Mat scores = bound.scores(at, z);
    Vec factors;
    if (!loss.is_survival || pass.corrects_leverage) factors = inflations(z, weights, pass.counts_weights);
    if (pass.held_rows > 0) {
      hold(&RowScores::scores, scores, pass.held_rows);
      if (!loss.is_survival) hold(&RowScores::curved, curved, pass.held_rows);
      return;
    }
    if (pass.inverse_bread.size() > 0) {
      Vec each = bound.information(at, true);
      if (pass.counts_weights) each.array() /= weights.array().max(1.0);
      Eigen::ArrayXd leverages =
          times(z, pass.inverse_bread).cwiseProduct(z).rowwise().sum().cwiseProduct(each);
      if (pass.absorbed.size() > 0) add_absorbed(z, each, pass, leverages);
      if (!loss.has_scale) factors = (leverages < kFullLeverage).select((1 - leverages).inverse(), 0.0);
      // Among many outliers one row is always fitted, which shows nothing of how closely the others lie.
      for (Index i = 0; i < z.rows() && loss.has_scale; ++i) {
        if (leverages[i] >= kFullLeverage && factors[i] < kInflationAmongMany)
          add_unknown(times(pass.inverse_bread, z.row(i).transpose()));
      }
    }
    // Huber's residuals shrink with leverage as those of least squares do.
    if (loss.has_scale || pass.corrects_leverage) scores.array().colwise() *= factors.array();
    if (pass.counts_weights) scores.array().colwise() /= weights.array().sqrt();
    meat += gram_of(scores);
  }

  Mat bread;
  Mat meat;
  Mat unknown;
  Vec neg_gradient;
  double value = 0;
  double pearson = 0;
  double exact_rows = 0;
  RowScores held;
  Index done = 0;  // The rows of the earlier blocks.
};

Sandwich sum_rows(const Objective& objective, const OrthonormalBasis& basis, const Model& model,
                  const Loss* loss, const Indices& blocks, const SandwichPass& pass) {
  Sandwich sums(basis.size());
  const double scale =
      with_parameters(objective.rows(), model.probes(objective.row_set(), 0, loss))[0].parameter;
  Indices places = model.columns;
  for (Index& place : places) place = position_in(basis.columns(), place);
  for (const Index block : blocks) {
    Gathered copy = std::move(objective.rows().gather({{block, basis.columns()}})[0]);
    Vec u = Vec::Constant(copy.x.rows(), model.offset[0]);
    add_columns(copy.x, places, model.coef.col(0), u);
    const Mat z = basis.of(copy.x);
    if (pass.move.size() > 0) add_times(z, pass.move, u);
    Outcomes& outcomes = copy.outcomes;
    if (loss == nullptr) {
      if (outcomes.offset.size() > 0) u += outcomes.offset;
      sums.add_least_squares(z, outcomes.y - u, outcomes.weights, pass);
    } else {
      outcomes.parameter = scale;
      const auto bound = loss->bind(std::move(outcomes));
      sums.add_likelihood(z, *bound, bound->at(u), *loss, pass);
    }
    sums.done += z.rows();
  }
  if (loss == nullptr) sums.bread.setIdentity();
  return sums;
}

std::optional<Mat> find_recession(const Objective& objective, const OrthonormalBasis& basis,
                                  const Model& model, const Loss* loss, const Indices& blocks) {
  const auto at = [&](const Vec& move) {
    Sandwich sums = sum_rows(objective, basis, model, loss, blocks, {false, false, false, {}, move});
    return SecondOrder{sums.value, std::move(sums.neg_gradient), std::move(sums.bread)};
  };
  return recession_directions(at, basis.size(),
                              1e-3 * std::sqrt(objective.weight() / size_product(objective.row_count())));
}

// Any curvature along the directions of recession leaves the variances of the rest as they are.
void add_curvature_along(const Mat& recession, Mat& bread) {
  if (recession.size() > 0) add_times(bread.diagonal().maxCoeff() * recession, recession.transpose(), bread);
}

Cholesky factor_of_bread(const Mat& bread) {
  return {bread, Vec(), bread.size() > 0 ? 1e-13 * bread.diagonal().maxCoeff() : 0.0};
}

Mat without_rounding(const Mat& directions) {
  const Eigen::ArrayXXd sizes = directions.array().abs();
  return (sizes > 1e-6 * sizes.colwise().maxCoeff().replicate(sizes.rows(), 1)).select(directions, 0.0);
}

Vec row_lengths(const Mat& root) { return root.rowwise().stableNorm(); }

// Of rows that depend on each other. It sets all that follows from the meat, and returns the root in the
// basis.
Mat add_dependent_errors(const OrthonormalBasis& basis, const Mat& whitening,
                         const CovarianceRequest& request, double rows, Sandwich& sums,
                         CovarianceFactors& found) {
  constexpr double kFewestClusters = 1.5;  // The residuals of one show nothing of its own shock.
  constexpr double kLeastError = 1e-7;     // As a share of that for independent rows. Less is rounding.
  const Dependence& dependence = request.dependence;
  const Index absorbed = request.effects != nullptr ? dependence.cost_of(*request.effects) : 0;
  const SmallSample sample{rows, size_product(absorbed + (request.leaves_out ? 1 : basis.size())),
                           request.leaves_out};
  const DependentRoots roots = dependent_roots(dependence, sums.held, whitening, sample);
  sums.unknown = side_by_side(std::move(sums.unknown), roots.unknown);
  const auto reported = [&](const Mat& root) { return basis.in_data_units(basis.spread(root), 0); };
  const Mat influences = reported(times(whitening, whitening.transpose()));
  found.subtracted = reported(roots.subtracted);
  const Eigen::ArrayXd added = row_lengths(reported(roots.added));
  const Eigen::ArrayXd errors = added * (1 - (row_lengths(found.subtracted).array() / added).square()).sqrt();
  Eigen::ArrayXd least = kLeastError * row_lengths(times(influences, root_of(gram_of(sums.held.scores))));
  if (!dependence.clusters.empty()) {
    found.effective_clusters = effective_clusters(dependence, sums.held.curved, influences.transpose());
    least = (found.effective_clusters.array() < kFewestClusters).select(kInfinity, least);
  }
  found.errors = (errors > least).select(errors, kNoError);
  return roots.added;
}

Sampling sampling_of(const CovarianceRequest& request) {
  Sampling sampling = request.sampling;
  if (request.effects != nullptr) sampling.absorbed = request.effects->rank() - 1;
  return sampling;
}

}  // namespace

bool needs_robust_errors(const Objective& objective, const Model& model, const Loss* loss,
                         const CovarianceRequest& request) {
  return request.dependence.exists() || request.leaves_out || !request.sampling.counts_weights ||
         overdispersion(objective, model, loss, sampling_of(request)) > 1;
}

CovarianceFactors covariance_of(const Objective& objective, const Indices& columns, const Model& model,
                                const Loss* loss, const CovarianceRequest& request) {
  const OrthonormalBasis basis(objective, columns,
                               objective.centred() && (loss == nullptr || !loss->is_survival));
  const Sampling sampling = sampling_of(request);
  const bool are_dependent = request.dependence.exists();
  const bool needs_robust =
      request.errors != Errors::classical && needs_robust_errors(objective, model, loss, request);
  CovarianceFactors found;
  // Huber's loss is no likelihood of the data, so it has only the sandwich.
  found.is_robust = request.errors == Errors::robust || needs_robust || (loss != nullptr && loss->has_scale);
  const double rows = sampling.counts_weights ? objective.weight() : size_product(objective.row_count());
  found.freedom = rows - size_product(basis.size() + sampling.absorbed);
  const double freedom = found.freedom > 0 ? found.freedom : 1.0;
  Mat root = Mat::Identity(basis.size(), basis.size());
  Mat unknown(basis.size(), 0);
  if (loss == nullptr) found.dispersion = basis.least_rss() / freedom;
  if (loss == nullptr || loss->has_scale)
    found.is_exact = objective.rounding({0, 1}).is_perfect(basis.least_rss());
  if (loss != nullptr || found.is_robust) {
    SandwichPass pass{found.is_robust, sampling.counts_weights, needs_robust && !are_dependent};
    if (are_dependent) pass.held_rows = objective.row_count();
    if (found.is_robust && !are_dependent && request.effects != nullptr) {
      pass.absorbed = request.effects->leverages();
      pass.of_intercept = 1 / request.effects->weight();
    }
    if (request.separates_some) {
      pass.recession = unknown =
          find_recession(objective, basis, model, loss, request.blocks).value_or(unknown);
      found.is_limit = unknown.size() > 0;
    }
    if (loss != nullptr && (needs_robust || loss->has_scale || pass.absorbed.size() > 0) &&
        !loss->is_survival && !are_dependent) {
      Sandwich first =
          sum_rows(objective, basis, model, loss, request.blocks, {false, sampling.counts_weights});
      add_curvature_along(pass.recession, first.bread);
      pass.inverse_bread = factor_of_bread(first.bread).solve_spread(root);
    }
    Sandwich sums = sum_rows(objective, basis, model, loss, request.blocks, pass);
    add_curvature_along(pass.recession, sums.bread);
    // Precisions of an unknown scale leave the variance of counts unknown too.
    if (loss != nullptr && (loss->has_dispersion || (sampling.is_poisson && !sampling.counts_weights))) {
      found.dispersion =
          sums.pearson /
          std::max(freedom + size_product(pass.recession.cols()) - sums.exact_rows, std::min(freedom, 1.0));
      found.is_exact = sums.pearson < 1e-20 * objective.weight();
    }
    const Cholesky bread = factor_of_bread(sums.bread);
    root = found.is_robust && !are_dependent
               ? bread.solve_spread(root_of(sums.meat))
               : spread_rows(bread.inverse_transposed().transpose(), bread.members(), basis.size());
    if (are_dependent) root = add_dependent_errors(basis, root, request, rows, sums, found);
    // The loss has no curvature along a level of which no row is ever at risk, for one.
    unknown = side_by_side(side_by_side(unknown, sums.unknown), flat_directions(sums.bread, bread));
  }
  if (!found.is_robust) root *= std::sqrt(found.dispersion);
  found.root = basis.in_data_units(basis.spread(root), 0);
  found.unknown =
      basis.in_data_units(side_by_side(basis.dependencies(), without_rounding(basis.spread(unknown))), 1e-6);
  if (!are_dependent) found.errors = row_lengths(found.root);
  for (const Index j : nonzero_rows(found.unknown)) found.errors[j] = kNoError;
  return found;
}

}  // namespace bestlin
