#include "api/verified.hpp"

#include <map>

#include "constraints/views.hpp"
#include "linalg/decompositions.hpp"
#include "runtime/thresholds.hpp"
#include "solver/rescue/rescue.hpp"
#include "verify/convex_part.hpp"
#include "verify/normals.hpp"
#include "verify/screening.hpp"
#include "verify/separation.hpp"
#include "verify/slopes.hpp"

namespace bestlin {
namespace {

constexpr double kSameLoss = 1e-6;  // As a share. Searches and proofs tell no closer losses apart.
constexpr Index kNeighbours = 25;   // Along more of a path, some row would lose too much of its curvature.

using Finding = Verdict::Finding;

// A fit's share for one run of targets that the loss or the set ties together.
struct Share {
  Index fit;
  Range targets;
  Traits traits;
  Fit own;
};

// The same, as a convex problem.
struct Part {
  Index fit;
  Problem problem;
  Mat coef;
  bool is_on_support;
  bool is_feasible;
  const Screen* screen;  // If the problem is on a screen's columns alone.
  Verdict verdict{};
};

// Where the first-order bound alone can close, it is a duality gap that a user can check.
bool reports_a_gap(const Problem& problem) {
  if (problem.loss != nullptr || problem.traits.method == Method::least_squares) return false;
  Mat zero = Mat::Zero(problem.covered, problem.targets.size());
  return has_plain_normals(problem.traits) || problem.set->support(as_coefficients(zero)).has_value();
}

class Verification {
 public:
  Verification(const Objective& objective, const Candidates& candidates, std::vector<Fit>& fits,
               const Settings& settings)
      : objective_(objective),
        candidates_(candidates),
        fits_(fits),
        settings_(settings),
        loss_(settings.loss) {}

  void run() {
    share_a_factor();
    // Each probe of a pass holds several numbers for each feature.
    const Index at_once = std::max<Index>(objective_.rows().room() / (8 * (objective_.features() + 2)), 1);
    parallel_ranges({0, count(fits_)}, ceil_div(at_once, objective_.targets()), 0,
                    [&](Range some) { verify_shares(shares_of(some)); });
  }

 private:
  bool is_convex_loss() const { return loss_ == nullptr || loss_->is_convex(); }

  // The subsets of a path have most of their columns in common.
  void share_a_factor() {
    if (loss_ != nullptr || count(fits_) * objective_.targets() == 1) return;
    Indices used = objective_.kept();
    double apart = 0;
    for (Index c = 0; c < count(fits_); ++c) {
      if (candidates_[c].constraint.get().convex()) continue;
      used = joined(std::move(used), fits_[c].model.columns);
      apart += std::pow(count(fits_[c].model.columns) + 16, 2);
    }
    sort_unique(used);
    if (apart == 0 || size_product(count(used), count(used)) > std::min(2 * apart, 1e6)) return;
    shared_ = {used, factor_of(objective_, used, {0, objective_.targets()})};
  }

  const Baseline& baseline(Range targets) {
    const auto [place, is_new] = baselines_.try_emplace({targets.begin, targets.end});
    Baseline& found = place->second;
    if (is_new && loss_ == nullptr) {
      found.magnitude = objective_.null_rss().segment(targets.begin, targets.size()).sum();
    } else if (is_new) {
      if (!outcomes_)
        outcomes_ = std::move(objective_.rows().gather({{objective_.row_set(), {}}})[0].outcomes);
      found = baseline_of(*loss_, outcomes_->of(targets), objective_.centred());
    }
    return found;
  }

  std::vector<Share> shares_of(Range some) const {
    const bool has_classes = loss_ != nullptr && loss_->ties_targets;
    const Index targets = objective_.targets();
    std::vector<Share> shares;
    for (Index c = some.begin; c < some.end; ++c) {
      const Traits& given = candidates_.traits(c);
      const Traits traits = has_classes ? given.for_classes(objective_.features()) : given;
      const Index width = has_classes || traits.set->couples_targets() ? targets : 1;
      for (Index first = 0; first < targets; first += width) {
        Fit own = width < targets ? model_of_target(fits_[c], first) : fits_[c];
        shares.push_back({c, {first, first + width}, traits, std::move(own)});
      }
    }
    return shares;
  }

  // One with no columns stands for none.
  std::vector<Screen> screens_of(const std::vector<Share>& shares) {
    const Indices lassos = where(count(shares), [&](Index i) {
      return can_screen(objective_, shares[i].traits, loss_) && shares[i].own.model.coef.allFinite();
    });
    std::vector<ScreenRequest> requests;
    for (const Index i : lassos) {
      const Share& share = shares[i];
      requests.push_back({&share.traits, candidates_[share.fit].ridge * baseline(share.targets).ridge_unit,
                          share.own.model.probes(objective_.row_set(), share.targets.begin, loss_)[0]});
    }
    std::vector<Screen> found = screen_columns(objective_, requests, settings_.tol);
    std::vector<Screen> screens(shares.size());
    // Neighbours that are to share a Hessian need the same columns.
    parallel_ranges({0, count(found)}, loss_ != nullptr ? kNeighbours : 1, 0, [&](Range run) {
      Indices columns;
      for (Index i = run.begin; i < run.end; ++i) columns = joined(std::move(columns), found[i].columns);
      sort_unique(columns);
      for (Index i = run.begin; i < run.end; ++i)
        screens[lassos[i]] = {columns, found[i].allowance, std::move(found[i].sums)};
    });
    return screens;
  }

  std::unique_ptr<Part> open_part(const Share& share, const Screen* screen) {
    const Fit& fit = share.own;
    const ConvexPart convex = screen != nullptr
                                  ? ConvexPart{screen->columns, share.traits.on(screen->columns)}
                                  : convex_part(share.traits, objective_, fit.model, fit.atoms);
    Problem problem(objective_, share.targets, loss_, baseline(share.targets), convex.columns, convex.traits,
                    candidates_[share.fit].ridge);
    Mat coef = problem.coefficients(fit.model);
    const bool is_on_support = !share.traits.set->convex() && convex.traits.set->convex();
    const bool feasible = coef.allFinite() && problem.is_feasible(coef) &&
                          keeps_to_count(share.traits, objective_, fit.model, fit.atoms);
    return std::make_unique<Part>(
        Part{share.fit, std::move(problem), std::move(coef), is_on_support, feasible, screen});
  }

  void verify_shares(const std::vector<Share>& shares) {
    const std::vector<Screen> screens = screens_of(shares);
    std::vector<std::unique_ptr<Part>> parts(shares.size());
    // A screen can only confirm a minimum. Anything else is judged again, on all the columns.
    for (const bool screens_first : {true, false}) {
      std::vector<Part*> open;
      for (Index i = 0; i < count(shares); ++i) {
        if (parts[i] && (parts[i]->screen == nullptr || (parts[i]->verdict.finding == Finding::minimum &&
                                                         parts[i]->verdict.excess <= screens[i].allowance)))
          continue;
        parts[i] = open_part(shares[i], screens_first && !screens[i].columns.empty() ? &screens[i] : nullptr);
        open.push_back(parts[i].get());
      }
      judge_parts(open);
    }
    for (Index i = 0; i < count(shares);) {
      std::vector<Part> own;
      const Index c = shares[i].fit;
      for (; i < count(shares) && shares[i].fit == c; ++i) own.push_back(std::move(*parts[i]));
      conclude(c, own);
    }
  }

  // A copy of a support has all that is needed, and costs less than a pass over X.
  bool takes_a_copy(const Part& part) const {
    const Problem& problem = part.problem;
    const double cost = ColumnCopy::cost(problem, problem.size());
    return part.is_on_support && problem.size() > 0 && ColumnCopy::fits(problem, problem.size()) &&
           cost <= std::max(64 * objective_.rows().stored(), threshold(3e7, 3e4));
  }

  // For a run of lassos from `first` on, under a loss. Returns where the run ends.
  Index share_curvature(const std::vector<Part*>& parts, Index first,
                        std::optional<SharedCurvature>& shared) const {
    shared.reset();
    const Problem& problem = parts[first]->problem;
    if (loss_ == nullptr || !loss_->is_convex() || loss_->ties_rows || objective_.targets() > 1)
      return first + 1;
    std::vector<const Mat*> points;
    for (Index i = first; i < std::min(first + kNeighbours, count(parts)); ++i) {
      const Part& part = *parts[i];
      if (part.is_on_support || part.problem.traits.method != Method::sparse_convex ||
          part.problem.may_run_off() || candidates_[part.fit].ridge != candidates_[parts[first]->fit].ridge ||
          part.problem.features != problem.features) {
        break;
      }
      points.push_back(&part.coef);
    }
    if (points.size() < 3) return first + 1;
    // A screen has left few columns but those, and the twins of those.
    const Indices variables = parts[first]->screen != nullptr
                                  ? where(problem.size(), [&](Index v) { return !problem.is_constant(v); })
                                  : SharedCurvature::variables_of(problem, points);
    if (!variables.empty() && !is_hessian_out_of_reach(problem, count(variables)))
      shared.emplace(problem, variables, points);
    return first + count(points);
  }

  void judge_parts(const std::vector<Part*>& parts) const {
    std::vector<SlopeRequest> requests;
    for (const Part* part : parts) {
      if (!takes_a_copy(*part) && part->screen == nullptr) requests.push_back({&part->problem, &part->coef});
    }
    std::vector<Slope> slopes = slopes_on_rows(requests);
    auto slope = slopes.begin();
    std::optional<SharedCurvature> neighbours;
    for (Index i = 0, end = 0; i < count(parts); ++i) {
      checkpoint();
      Part& part = *parts[i];
      if (i == end) end = share_curvature(parts, i, neighbours);
      if (!takes_a_copy(part)) {
        judge(part, part.screen != nullptr ? part.screen->slope(part.problem) : std::move(*slope++),
              {nullptr, &shared_, neighbours ? &*neighbours : nullptr});
        continue;
      }
      const ColumnCopy copy(part.problem, sequence(0, part.problem.size()), part.coef, 1, &shared_);
      judge(part, copy.slope(copy.at(part.coef)), {&copy});
    }
  }

  // Whether there are optimality conditions that the fit claims to meet.
  bool has_conditions(const Part& part) const { return is_convex_loss() && part.problem.set->convex(); }

  void judge(Part& part, Slope slope, const AtHand& at_hand) const {
    if (has_conditions(part) && part.coef.allFinite()) {
      part.verdict = verify(part.problem, part.coef, std::move(slope), settings_.tol, at_hand);
    } else {
      part.verdict.deviance = slope.deviance;
      part.verdict.penalty = part.problem.penalty(part.coef);
    }
    if (!part.is_feasible) part.verdict.finding = Finding::undecided;
  }

  // Keeps the weights of a dictionary's chosen atoms in step with a change in the coefficients.
  void move_atoms(const Part& part, const Mat& change, Mat& atoms) const {
    const Problem& problem = part.problem;
    auto own = atoms.middleCols(problem.targets.begin, problem.targets.size());
    const Indices chosen = nonzero_rows(own);
    if (problem.covered == 0 || chosen.empty()) return;
    const Mat basis = pick_block(as_matrix(*candidates_.traits(part.fit).directions),
                                 slice(problem.features, {0, problem.covered}), chosen);
    const Vec errors = (1e-14 * basis.colwise().norm()).cwiseMax(1e-300);
    const RankSplit split = split_by_rank(basis, errors, problem.as_constrained(change));
    own += spread_rows(split.solution, pick(chosen, split.independent), own.rows());
  }

  // Returns whether it changed the coefficients.
  bool mend(Part& part, Fit& fit) const {
    const bool is_cut_off = settings_.max_iter > 0 && fit.iterations >= settings_.max_iter;
    if (part.verdict.finding != Finding::undecided || is_cut_off || !has_conditions(part) ||
        !std::isfinite(part.verdict.value())) {
      return false;
    }
    Mat coef = part.coef;
    Verdict verdict = part.verdict;
    const Index steps = rescue(part.problem, coef, verdict, settings_);
    // A fit without a minimum only drifts, and is left where it was.
    const double margin = kSameLoss * part.verdict.value() + part.verdict.rounding + verdict.rounding;
    const double gain = part.verdict.value() - verdict.value();
    if (part.is_feasible && !(gain > (verdict.finding == Finding::minimum ? -margin : margin))) {
      if (verdict.finding == Finding::no_minimum) part.verdict.finding = verdict.finding;
      part.verdict.excess = std::min(part.verdict.excess, std::max(verdict.excess + gain / 2, 0.0));
      return false;
    }
    fit.iterations = std::min(fit.iterations + steps, settings_.limit(fit.iterations + steps));
    if (fit.atoms.size() > 0) move_atoms(part, coef - part.coef, fit.atoms);
    part.coef = std::move(coef);
    part.verdict = std::move(verdict);
    part.is_feasible = part.problem.is_feasible(part.coef);
    if (fit.alpha) fit.alpha = part.verdict.level / objective_.weight();
    return true;
  }

  void conclude(Index c, std::vector<Part>& parts) {
    Fit& fit = fits_[c];
    const Fit proposal = fit;
    bool has_changed = false;
    for (Part& part : parts) {
      has_changed |= mend(part, fit);
      if (part.verdict.finding == Finding::undecided && part.is_feasible && has_conditions(part) &&
          !part.problem.may_run_off() && part.verdict.excess <= part.verdict.last_allowance) {
        part.verdict.finding = Finding::minimum;
      }
      if (has_conditions(part) && part.verdict.finding == Finding::undecided && settings_.max_iter == 0)
        decide_tails(part.problem, part.verdict);
    }
    if (has_changed) {
      std::vector<Fit> models(parts.size());
      for (Index i = 0; i < count(parts); ++i) models[i].model = parts[i].problem.model(parts[i].coef);
      fit.model = join_targets(std::move(models)).model;
    }
    fit.rss = fit.penalty = 0;
    fit.rss_is_rough = false;
    fit.has_minimum = true;
    double excess = 0;
    double rounding = 0;
    bool holds = true;
    for (const Part& part : parts) {
      const Verdict& verdict = part.verdict;
      fit.rss += verdict.deviance;
      fit.penalty += verdict.penalty;
      excess += verdict.excess;
      rounding += verdict.rounding;
      holds &= part.is_feasible && (verdict.finding == Finding::minimum || !has_conditions(part));
      // A solver that ran off is believed only where the verifier could not tell.
      const bool is_open = part.problem.may_run_off() && !verdict.rules_out_tails;
      fit.has_minimum &= verdict.finding != Finding::no_minimum && (proposal.has_minimum || !is_open);
    }
    const bool is_convex = is_convex_loss() && candidates_[c].constraint.get().convex();
    if (is_convex && reports_a_gap(parts[0].problem)) fit.gap = excess;
    fit.status = !holds || !fit.has_minimum ? Status::stopped
                 : is_convex                ? Status::optimal
                                            : status_of_search(proposal, fit, 2 * rounding);
  }

  // A search ranked the subsets by its own measure of the loss, and a proof bounded that.
  static Status status_of_search(const Fit& proposal, Fit& fit, double rounding) {
    const double value = fit.rss + fit.penalty;
    const double lowest = value * (1 - kSameLoss) - rounding - 2 * std::sqrt(rounding * value);
    if (!proposal.has_minimum) return Status::stationary;
    if (proposal.status == Status::optimal && fit.lower_bound) {
      if (*fit.lower_bound < lowest) return Status::stationary;
      fit.lower_bound = std::max(*fit.lower_bound, value > rounding ? value * (1 - kSameLoss) : 0.0);
    }
    const bool agrees = proposal.rss_is_rough || proposal.rss + proposal.penalty >= lowest;
    if (!agrees && fit.lower_bound == kInfinity) fit.lower_bound.reset();
    return agrees ? proposal.status : std::max(proposal.status, Status::stationary);
  }

  const Objective& objective_;
  const Candidates& candidates_;
  std::vector<Fit>& fits_;
  const Settings& settings_;
  const Loss* loss_;
  SharedFactor shared_;
  std::optional<Outcomes> outcomes_;
  std::map<std::pair<Index, Index>, Baseline> baselines_;
};

}  // namespace

void verify_fits(const Objective& objective, const Candidates& candidates, std::vector<Fit>& fits,
                 const Settings& settings) {
  Verification(objective, candidates, fits, settings).run();
}

Sink mending(const std::vector<Objective>& objectives, const std::vector<Candidate>& candidates,
             const Settings& settings, Sink sink) {
  return [&, sink = std::move(sink)](Index o, Index c, Range targets, Fit fit) {
    std::vector<Fit> fits;
    fits.push_back(std::move(fit));
    if (fits[0].fell_short() && settings.loss == nullptr && targets.size() == objectives[o].targets())
      verify_fits(objectives[o], {candidates[c]}, fits, settings);
    sink(o, c, targets, std::move(fits[0]));
  };
}

}  // namespace bestlin
