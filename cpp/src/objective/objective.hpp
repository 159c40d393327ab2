// The least-squares loss of one row set, as the solvers see it.
//
// Columns are centred and of unit norm, and the kept ones are regressed out of the rest and of y. In these
// coordinates, β, the RSS of a target is total − 2 βᵀ correlation + βᵀ G β, where G is the Gram matrix.
// Constant and kept columns keep their numbers, and have rows of zeros in G.
#pragma once

#include "objective/nuisance.hpp"
#include "objective/rounding.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// A model in the data's units: u = (X − shift)[columns] coef + offset.
struct Model {
  Indices columns;  // Rising.
  Mat coef;         // columns × targets
  Vec offset;

  // One for each of its targets, which are those from `first_target` on.
  std::vector<Probe> probes(Index row_set, Index first_target, const Loss* loss) const;
  // For the columns as given, where `offset` is for those less these shifts.
  double intercept(Index target, const Vec& shifts) const;
};

// Makes the columns rise, and moves the rows of `values` with them.
void sort_by_column(Indices& columns, Mat& values);

// Few rows with the inner products of some columns and targets. Unlike G, they do not square the condition.
struct Factor {
  Mat x;
  Mat y;
};

// The factor with further rows, whose squares add up to the ridge term.
Factor with_ridge(Factor factor, const Vec& extra);

// What the rows say of some β. Unlike G, they do not lose a small residual among large numbers.
struct Residual {
  Mat neg_gradient;  // Minus the gradient of half the RSS, for every feature.
  double rss = 0;
};

class Objective {
 public:
  // The objectives of several row sets, with their passes shared. `reference` gives the norms that ridge and
  // standardisation use, if they are not the objectives' own.
  static std::vector<Objective> of(RowSums& rows, const Indices& row_sets, const Options& options,
                                   const Objective* reference = nullptr);

  // The same loss with no column kept.
  Objective without_keep() const;

  // Those it was made from, unless their shifts did not suit this row set.
  RowSums& rows() const { return *rows_; }
  Index row_set() const { return row_set_; }
  Index features() const { return mean_.size(); }
  Index targets() const { return total_.size(); }
  bool centred() const { return centred_; }
  double weight() const { return weight_; }
  // A penalty is this × alpha × its norm.
  double penalty_unit() const { return reference_ != nullptr ? reference_->weight_ : weight_; }
  Index row_count() const { return row_count_; }
  const Indices& kept() const { return kept_; }
  bool is_kept(Index j) const { return std::binary_search(kept_.begin(), kept_.end(), j); }
  Index fixed_rank() const;  // Of those and the intercept.
  Indices free_columns() const { return complement(kept_, features()); }
  Indices varying_columns() const {
    return filtered(free_columns(), [this](Index j) { return !is_constant(j); });
  }

  const Mat& correlation() const { return correlation_; }
  auto correlation(Range targets) const { return correlation_.middleCols(targets.begin, targets.size()); }
  const Vec& total() const { return total_; }
  double total(Range targets) const { return total_.segment(targets.begin, targets.size()).sum(); }
  const Vec& null_rss() const { return null_rss_; }  // Of the intercept-only model.
  const Vec& variance() const { return variance_; }  // The diagonal of G.
  // G on these columns is the Gram matrix of their values as they stand, less this times its transpose.
  Mat regressed_out(const Indices& columns) const;

  Rounding rounding(Range targets) const;
  // The length of the rounding errors that the columns came with.
  Vec errors(const Indices& columns) const;

  // Whether there is a sketch of X that is fine enough to rule columns out.
  bool has_sketch() const { return sketch_errors_.size() > 0 && kept_.empty(); }
  // The length of each column's errors in it, at most.
  const Vec& sketch_errors() const { return sketch_errors_; }
  // Exact entries of a standardised gradient, from its r. Like the sketch, it takes no kept columns.
  Vec gradient_at(const Indices& columns, const Vec& r) const;

  bool is_constant(Index j) const { return inverse_norm_[j] == 0; }
  // β = norm × θ. It is positive even for a constant column.
  double norm(Index j) const { return is_constant(j) ? constant_norm_ : 1 / inverse_norm_[j]; }
  double mean(Index j) const { return rows_->shifts().x[j] + mean_[j]; }
  double shifted_mean(Index j) const { return mean_[j]; }
  double target_mean(Index t) const { return rows_->shifts().y[t] + target_mean_[t]; }
  // Weighted sums of the values as they stand. Only an objective that is not centred has them.
  double sum(Index j) const { return sums_[j]; }
  double average(Index j) const { return centred() ? mean(j) : sum(j) / weight(); }  // Centred or not.
  double target_sum(Index t) const { return sums_[features() + t]; }
  double scale(Index j) const;      // β = scale × the coefficient that a constraint reads.
  double shrinkage(Index j) const;  // The ridge term is ridge × Σ shrinkage β².
  Vec norms(const Indices& columns) const;
  Vec scales(const Indices& columns) const;
  Vec scales() const { return scales(sequence(0, features())); }
  Vec shrinkages(const Indices& columns) const;

  // Probes whose answers, once standardised, are G β and the negative gradient of half the RSS at β.
  Probe product_probe(const Indices& columns, const ConstVecRef& beta) const;
  Probe gradient_probe(const Indices& columns, const ConstVecRef& beta, Index target) const;
  Probe column_probe(Index column) const { return product_probe({column}, Vec::Ones(1)); }
  // Gives a product probe the offset that centres it, so that its RSS is βᵀ G β.
  void centre(Probe& probe) const {
    probe.offset = centred_ ? -probe.values.dot(pick_rows(mean_, probe.columns).col(0)) : 0.0;
  }

  // Turn answers of RowSums, in place, into these coordinates.
  void standardise(VecRef answer) const;
  void standardise_gram(const Indices& columns, MatRef block) const;  // Against the last of the columns.

  // Each of these asks the rows. β has one column for each target from `first_target` on.
  Mat ask(const std::vector<Probe>& probes, bool precise = false) const;  // Standardised, for each feature.
  Mat products(const Indices& columns, const ConstMatRef& beta) const;    // G β
  Residual residual(const Indices& columns, const ConstMatRef& beta, Index first_target) const;
  Mat gram(const Indices& columns, Index fresh) const;  // Against the last `fresh` of them.
  Factor factor(const Indices& columns, Range targets) const;
  Vec group_grams(const Groups& groups) const;

  Model model(const Indices& columns, const ConstMatRef& beta, Index first_target) const;

 private:
  Objective(std::shared_ptr<RowSums> rows, Index row_set, Moments moments, const Options& options,
            const Objective* reference);

  // Of a double that has been through a little arithmetic, and through a factorisation.
  static constexpr double kPrecision = 1e-14;

  // Some kept columns, and everything's whitened products with them once the earlier stages are regressed
  // out.
  struct Stage {
    std::shared_ptr<const Nuisance> nuisance;
    Indices others;  // The columns that are kept neither here nor earlier.
    Mat loadings;    // A row for each of those.
    Mat target_loadings;

    Mat loadings_of(const Indices& columns) const;
  };

  static void keep_all(std::vector<Objective>& objectives, const Indices& keep);
  void keep_indicators(const Indices& levels);
  Stage begin_keeping(const Indices& columns, std::vector<Probe>& probes);
  void finish_keeping(Stage stage, const Indices& keep, MatRef answers);
  void push_stage(Stage stage, Indices keep);
  void take_correlations(MatRef answers);
  // Appends the first so many stages' columns, with their best coefficients. The last of β's columns are for
  // these targets, and any others for a target of zeros.
  void add_kept(Index stages, Range targets, Indices& columns, Mat& beta) const;
  FactorRequest without_indicators(const Indices& columns, Range targets) const;

  std::shared_ptr<RowSums> rows_;
  Index row_set_;
  const Objective* reference_;
  bool centred_;
  bool standardize_;
  double weight_;
  Index row_count_;
  Vec mean_;  // Of the shifted columns; zero without an intercept.
  Vec target_mean_;
  Vec sums_;
  Vec inverse_norm_;
  double constant_norm_ = 1;
  Vec variance_;
  Mat correlation_;
  Vec total_;
  Vec null_rss_;
  double gram_rounding_ = 0;
  Vec sketch_errors_;

  Indices kept_;
  std::vector<Stage> stages_;  // Those of indicators come first, and then at most one that is dense.
  Index indicator_stages_ = 0;
  Mat plain_correlation_;  // Before they were regressed out.
  double precision_ = kPrecision;
};

}  // namespace bestlin
