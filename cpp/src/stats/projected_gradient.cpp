// Projected gradient descent, z ← P(z + η Aᵀ(y − A z)) on A = [X 1], in the data's own units. The fixed steps
// are Sattar and Oymak's; the automatic one backtracks as in Beck and Teboulle (2009).
#include "stats/projected_gradient.hpp"

#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/products.hpp"
#include "objective/baseline.hpp"
#include "objective/local_rows.hpp"
#include "objective/moments.hpp"
#include "objective/predictors.hpp"
#include "runtime/random.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr double kLargestTrace = 2e9;  // Coefficients: 16 GB.
constexpr double kDivergence = 1e6;    // A loss this many times the first has diverged.

struct PgdPoint {
  Mat weights;  // What the constraint reads: the coefficients, or the atoms' weights.
  Vec intercept;
  Mat neg_gradient;
  Vec intercept_neg_gradient;
  double loss = 0;
};

class ProjectedGradient {
 public:
  ProjectedGradient(RowSums& rows, const Constraint& constraint, const PgdOptions& options)
      : rows_(rows),
        options_(options),
        traits_(traits_of(constraint)),
        dictionary_(traits_.method == Method::dictionary ? traits_.directions : nullptr),
        constraint_(&constraint),
        random_(options.seed) {
    if (dictionary_ != nullptr) constraint_ = &on_atoms_.emplace(traits_.count(), traits_.positive);
    const Index size = dictionary_ != nullptr ? dictionary_->columns : rows.features();
    here_.weights = Mat::Zero(size, rows.targets());
    here_.intercept = Vec::Zero(rows.targets());
    if (!options.init.empty()) {
      require(count(options.init) == here_.weights.size(), "init has ", options.init.size(),
              " values; it needs ", size, " for each target.");
      std::copy(options.init.begin(), options.init.end(), here_.weights.data());
      require(here_.weights.allFinite(), "init contains NaN or infinity; give finite values.");
    }
    project_all(*constraint_, here_.weights);
    const Moments moments = std::move(rows.moments({0})[0]);
    check_moments(moments);
    weight_ = moments.weight;
    if (loss_ != nullptr && loss_->is_convex())
      baseline_ = baseline_of(*loss_, std::move(rows.gather({{0, {}}})[0].outcomes), true);
    choose_step(moments);
    if (here_.weights.isZero(0) && loss_ == nullptr) {
      // At zero the residual is y, so the moments hold the gradient already.
      Mat sums(rows.features() + 2, rows.targets());
      sums << moments.products(), moments.target_sums.transpose(), moments.target_squares.transpose();
      read(sums, here_);
    } else {
      evaluate(here_, options.batch_size == 0);
    }
    require(std::isfinite(here_.loss), "The loss at init overflows; start nearer zero.");
    divergent_loss_ = kDivergence * std::max(divergent_loss_, here_.loss);
  }

  const PgdPoint& here() const { return here_; }
  double total_loss() const { return here_.loss + penalty_of(here_) + baseline_.least / 2; }
  Mat coef(const Mat& weights) const {
    return dictionary_ != nullptr ? times_sparse(as_matrix(*dictionary_), weights) : weights;
  }

  void advance(Index iteration) {
    if (options_.batch_size > 0) {
      sweep(iteration);
      evaluate(here_, false);
    } else if (options_.step_rule == StepRule::automatic) {
      backtrack();
    } else {
      here_ = moved(here_, step_);
      evaluate(here_, iteration < options_.iterations);
    }
    if (!(here_.loss <= divergent_loss_)) diverged();
  }

 private:
  double penalty_of(const PgdPoint& point) const {
    if (traits_.penalty == nullptr) return 0;
    Mat weights = point.weights;
    return traits_.rate(weight_) * traits_.penalty->norm(as_coefficients(weights));
  }

  [[noreturn]] void diverged() const {
    throw std::invalid_argument(sentence(
        "Projected gradient descent diverged with step=", step_, "; use ",
        options_.step_rule == StepRule::automatic ? "larger batches." : "step=\"auto\" or a smaller step."));
  }

  void choose_step(const Moments& moments) {
    const double n = moments.weight;
    const double both = n + size_product(here_.weights.rows());
    divergent_loss_ = moments.target_squares.sum() + (loss_ == nullptr ? 0.0 : n);
    Vec diagonal = moments.squares();
    if (dictionary_ != nullptr) diagonal = transposed_times(as_matrix(*dictionary_).cwiseAbs2(), diagonal);
    const double ones = options_.fit_intercept ? n : 0.0;
    const double steepest = loss_ == nullptr      ? 1.0
                            : loss_->steepest > 0 ? loss_->steepest
                                                  : baseline_.curvature;
    switch (options_.step_rule) {
      case StepRule::fixed:
        require(options_.step > 0 && std::isfinite(options_.step), "step is ", options_.step,
                "; it must be positive and finite.");
        step_ = options_.step;
        break;
      case StepRule::subgaussian:
        step_ = 1 / n;
        break;
      case StepRule::subexponential:
        step_ = 1 / (both * std::pow(std::log(both), 3));
        break;
      default:
        double curvature = std::max(diagonal.maxCoeff(), ones);
        // A batch adds the curvature of its own rows to that of the whole.
        if (options_.batch_size > 0) {
          // Sparse iterates move in few columns at once, and meet only those columns' share.
          if (traits_.method == Method::subset || dictionary_ != nullptr)
            keep_largest(diagonal, 3 * std::min(traits_.count(), diagonal.size()));
          curvature = largest_curvature() +
                      2 * (diagonal.sum() + ones) / std::min(size_product(options_.batch_size), moments.rows);
        }
        step_ = curvature > 0 ? 1 / (steepest * curvature) : 1.0;
    }
  }

  // By a few steps of the power method.
  double largest_curvature() {
    PgdPoint point;
    point.weights =
        Vec::NullaryExpr(here_.weights.rows(), [&] { return size_product(random_.below(1000) + 1); });
    point.intercept = Vec::Constant(1, options_.fit_intercept ? 500.0 : 0.0);
    double length = 1;
    for (int step = 0; step < 5 && length > 0; ++step) {
      length = std::hypot(point.weights.stableNorm(), point.intercept[0]);
      if (step == 4 || length == 0) break;
      point.weights /= length;
      point.intercept /= length;
      std::vector<Probe> probes = probes_at(point);
      probes[0].target = Probe::kNoTarget;
      read(rows_.gradients(probes, false), point);
      point.weights = point.neg_gradient;
      point.intercept = point.intercept_neg_gradient;
    }
    return length;
  }

  std::vector<Probe> probes_at(const PgdPoint& point) const {
    const Mat values = coef(point.weights);
    std::vector<Probe> probes;
    for (Index t = 0; t < values.cols(); ++t) {
      const Indices used = nonzero_rows(values.col(t));
      probes.push_back({0, t, used, pick_rows(values.col(t), used), point.intercept[t], loss_});
    }
    return probes;
  }

  void read(const Mat& sums, PgdPoint& point) const {
    const Index p = rows_.features();
    point.neg_gradient = dictionary_ != nullptr ? transposed_times(as_matrix(*dictionary_), sums.topRows(p))
                                                : Mat(sums.topRows(p));
    point.intercept_neg_gradient =
        (options_.fit_intercept && !rows_.has_events() ? 1.0 : 0.0) * sums.row(p).transpose();
    point.loss = sums.row(p + 1).sum() / 2;
  }

  void evaluate(PgdPoint& point, bool with_gradient) {
    if (with_gradient) return read(rows_.gradients(probes_at(point), false), point);
    point.loss = rows_.rss(probes_at(point)).sum() / 2;
  }

  PgdPoint moved(const PgdPoint& from, double step) const {
    PgdPoint to;
    to.weights = from.weights + step * from.neg_gradient;
    to.intercept = from.intercept + step * from.intercept_neg_gradient;
    if (!to.weights.allFinite()) diverged();
    project_all(*constraint_, to.weights, step * weight_);
    return to;
  }

  // Takes the step if the loss lies under the quadratic bound that the step implies, else halves it.
  void backtrack() {
    // At zero every row may sit on a kink, where the gradient overstates the fall of even the shortest step.
    const bool on_kink =
        loss_ != nullptr && !loss_->is_convex() && here_.weights.isZero(0) && here_.intercept.isZero(0);
    for (int halvings = 0; halvings < 50 && !has_converged_; ++halvings, step_ /= 2) {
      PgdPoint next = moved(here_, step_);
      const Mat move = next.weights - here_.weights;
      const Vec intercept_move = next.intercept - here_.intercept;
      const double slope =
          move.cwiseProduct(here_.neg_gradient).sum() + intercept_move.dot(here_.intercept_neg_gradient);
      const double majorant = (move.squaredNorm() + intercept_move.squaredNorm()) / (2 * step_);
      if (majorant == 0) break;
      evaluate(next, true);
      // For a linear model the gradients give the curvature without the cancellation that the losses suffer.
      const double second_order = loss_ != nullptr ? next.loss - here_.loss + slope
                                                   : (slope - move.cwiseProduct(next.neg_gradient).sum() -
                                                      intercept_move.dot(next.intercept_neg_gradient)) /
                                                         2;
      const double penalty_fall = penalty_of(here_) - penalty_of(next);
      const bool is_bounded = second_order <= majorant && second_order <= slope + penalty_fall;
      if (!is_bounded && !(on_kink && next.loss < here_.loss)) continue;
      next.loss = std::min(next.loss,
                           here_.loss + penalty_fall);  // It has fallen; only rounding could say otherwise.
      here_ = std::move(next);
      if (second_order < majorant / 2) step_ *= 1.5;
      return;
    }
    has_converged_ = true;
  }

  // One sweep over the shuffled rows. Batches are cut from a copy of a few megabytes of them at a time.
  void sweep(Index iteration) {
    const auto* local = dynamic_cast<const LocalRows*>(&rows_);
    require(local != nullptr,
            "batch_size needs X in memory, not a Dask array; leave batch_size out, or compute X first.");
    const Index n = local->rows();
    const Index batch = std::min(options_.batch_size, n);
    const double copied_entries = std::max(2e5, local->stored() / 64);
    const Index at_once =
        batch * std::max<Index>(1, static_cast<Index>(copied_entries / (local->stored() + 1) *
                                                      size_product(n) / size_product(batch)));
    Indices order = sequence(0, n);
    random_.shuffle(order);
    for (Index first = 0; first < n; first += at_once) {
      const LocalRows copy =
          local->take({order.begin() + first, order.begin() + std::min(first + at_once, n)});
      for (Index row = 0; row < copy.rows(); row += batch) {
        read(copy.gradients_over({row, std::min(row + batch, copy.rows())}, probes_at(here_)), here_);
        // The step decays to zero at the end of the run, where noise is all that is left to remove.
        const double left = 1 - (size_product(iteration - 1) + size_product(first + row) / size_product(n)) /
                                    size_product(options_.iterations);
        here_ = moved(here_, step_ * left * left * size_product(n) / size_product(batch));
      }
    }
  }

  RowSums& rows_;
  const PgdOptions& options_;
  const Loss* loss_ = loss_of(options_);
  Traits traits_;
  const ColumnMatrix* dictionary_;
  std::optional<Sparse> on_atoms_;
  const Constraint* constraint_;
  Random random_;
  PgdPoint here_;
  Baseline baseline_;
  double weight_ = 0;
  double step_ = 0;
  double divergent_loss_ = 0;
  bool has_converged_ = false;
};

}  // namespace

Trace pgd_rows(RowSums& rows, const Constraint& constraint, const PgdOptions& options) {
  require(options.iterations >= 0, "The number of iterations is ", options.iterations,
          "; it must be 0 or more.");
  require(options.batch_size >= 0, "batch_size is ", options.batch_size,
          "; it must be positive, or 0 for all rows.");
  const double size = (size_product(options.iterations) + 1) * size_product(rows.features(), rows.targets());
  require(size <= kLargestTrace, "The trace would hold ", size, " coefficients, above the limit of ",
          kLargestTrace, "; run fewer iterations at a time, passing the last iterate as init.");
  check_fit(traits_of(constraint), rows.features(), {}, rows.targets());
  const Loss* loss = loss_of(options);
  check_outcomes(rows, loss);
  require(options.batch_size == 0 || loss == nullptr || !loss->ties_rows,
          "batch_size cannot be used with the Huber, quantile, negative binomial or Cox loss, which tie the "
          "rows together; leave it out.");
  const auto tied = loss != nullptr && loss->ties_targets
                        ? traits_of(constraint).for_classes(rows.features()).set
                        : nullptr;
  ProjectedGradient iteration(rows, tied ? *tied : constraint, options);
  Trace trace{rows.features(), rows.targets(), {}, {}, {}};
  trace.coefs.reserve(static_cast<std::size_t>(size));
  for (Index i = 0; i <= options.iterations; ++i) {
    checkpoint();
    if (i > 0) iteration.advance(i);
    const PgdPoint& point = iteration.here();
    const Mat coef = iteration.coef(point.weights);
    trace.coefs.insert(trace.coefs.end(), coef.data(), coef.data() + coef.size());
    trace.intercepts.insert(trace.intercepts.end(), point.intercept.begin(), point.intercept.end());
    trace.losses.push_back(iteration.total_loss());
    if (i > 0 && options.callback && options.callback({i, coef, point.intercept, trace.losses.back()})) break;
  }
  return trace;
}

}  // namespace bestlin
