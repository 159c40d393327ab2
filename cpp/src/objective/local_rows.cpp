#include "objective/local_rows.hpp"

#include <map>
#include <utility>

#include "linalg/block_sums.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/wide.hpp"
#include "objective/factor_sums.hpp"
#include "objective/residuals.hpp"
#include "objective/shared_grams.hpp"
#include "runtime/require.hpp"

namespace bestlin {

LocalRows::LocalRows(const Data& data, Monomials monomials, std::vector<RowSet> row_sets)
    : design_(make_design(data.X, monomials)),
      y_(data.y.data()),
      weights_(data.weights.size() > 0 ? data.weights.data() : nullptr),
      row_sets_(std::make_shared<const std::vector<RowSet>>(std::move(row_sets))) {
  require(data.targets > 0 && data.y.size() == rows() * data.targets, "X has ", rows(), " rows but y has ",
          data.y.size(), " values for ", data.targets,
          " target(s); give each target one value for each row.");
  require(Eigen::Map<const Vec>(y_, data.y.size()).allFinite(),
          "y contains NaN or infinity; drop or fill those rows.");
  if (weights_ != nullptr) {
    require(data.weights.size() == rows(), "X has ", rows(), " rows but there are ", data.weights.size(),
            " sample weights; give one for each row.");
    const Eigen::Map<const Vec> weights(weights_, rows());
    require(
        weights.allFinite() && weights.minCoeff() >= 0,
        "The sample weights contain NaN, infinity or a negative value; give finite weights of 0 or more.");
  }
  for (const RowSet& row_set : *row_sets_) {
    for (const Index row : row_set.rows) {
      require(row >= 0 && row < rows(), "A fold lists row ", row, "; rows are numbered from 0 to ",
              rows() - 1, ".");
    }
  }
  shifts_ = {Vec::Zero(design_->columns()), Vec::Zero(data.targets)};
  take_extras(data);
}

Shifts LocalRows::propose_shifts(const Vec& weights) const {
  // The median of three rows survives one outlier. Taking them at quantiles of the weights picks the same
  // rows whether they are weighted or repeated.
  const double total = weights.sum();
  Indices three;
  double sum = 0;
  for (Index i = 0; i < rows() && count(three) < 3; ++i) {
    sum += weights[i];
    while (count(three) < 3 && sum > total * size_product(2 * count(three) + 1) / 6) three.push_back(i);
  }
  if (count(three) < 3) return {};
  Mat y = pick_rows(Eigen::Map<const Mat>(y_, rows(), targets()), three);
  for (Index t = 0; t < targets(); ++t) std::sort(y.col(t).begin(), y.col(t).end());
  return {design_->propose_shift(three), y.row(1).transpose()};
}

void LocalRows::set_shifts(Shifts shifts) {
  design_ = design_->shifted(shifts.x);
  shifts_ = std::move(shifts);
}

std::unique_ptr<RowSums> LocalRows::shifted(Shifts shifts) const {
  auto copy = std::make_unique<LocalRows>(*this);
  copy->set_shifts(std::move(shifts));
  return copy;
}

Vec LocalRows::weights_of(Index row_set) const {
  Vec weights = row_set == 0 ? Vec(Vec::Ones(rows())) : row_counts(row_sets_->at(row_set - 1), rows());
  if (weights_ != nullptr) weights.array() *= Eigen::Map<const Vec>(weights_, rows()).array();
  return weights;
}

std::vector<Moments> LocalRows::moments(const Indices& row_sets) {
  const Index sets = count(row_sets);
  const Index each = targets() + 1;
  const Eigen::Map<const Mat> y(y_, rows(), targets());
  std::vector<Vec> weights;
  std::vector<Moments> moments(sets);
  for (Index s = 0; s < sets; ++s) {
    weights.push_back(weights_of(row_sets[s]));
    const auto w = weights[s].array();
    const auto shifted = [&](Index t) { return y.col(t).array() - shifts_.y[t]; };
    moments[s].target_sums = Vec::NullaryExpr(targets(), [&](Index t) { return (w * shifted(t)).sum(); });
    moments[s].target_squares =
        Vec::NullaryExpr(targets(), [&](Index t) { return (w * shifted(t) * shifted(t)).sum(); });
    moments[s].weight = w.sum();
    moments[s].rows = size_product((w > 0).count());
  }
  const Index width = sets * (each + 1);
  if (std::exchange(wants_sketch_, false) && !sketch_) sketch_ = design_->sketch();
  const bool sketches = sketch_ && sketch_->is_blank();  // Its errors are then summed in a further column.
  Mat sums = sum_over_blocks(
      rows(), design_->block_rows(width), features(), width + (sketches ? 1 : 0),
      size_product(rows(), features(), width), [&](Range part, MatRef out) {
        Mat right(part.size(), width);
        for (Index s = 0; s < sets; ++s) {
          const auto w = weights[s].segment(part.begin, part.size());
          right.col(s * each) = right.col(sets * each + s) = w;
          right.middleCols(s * each + 1, targets()) =
              w.asDiagonal() * (y.middleRows(part.begin, part.size()).rowwise() - shifts_.y.transpose());
        }
        if (!sketches) return design_->correlate(part, right, sets, out);
        design_->correlate_visiting(part, right, sets, out.leftCols(width),
                                    [&](Range down, Range across, const kernels::Product& own) {
                                      sketch_->write(down, across, out.col(width), own);
                                    });
      });
  if (sketches) {
    sketch_->finish(sums.col(width));
    sums.conservativeResize(Eigen::NoChange, width);
  }
  count_pass();
  if (sets == 1) {
    moments[0].by_column = std::move(sums);
    return moments;
  }
  for (Index s = 0; s < sets; ++s) {
    moments[s].by_column.resize(features(), each + 1);
    moments[s].by_column << sums.middleCols(s * each, each), sums.col(sets * each + s);
  }
  return moments;
}

Mat LocalRows::gradients(const std::vector<Probe>& probes, bool precise) {
  Mat sums;
  // The precise loop visits every entry, which a large sparse X cannot afford.
  if (precise && size_product(rows(), features()) <= 4 * stored() + 1e7) {
    sums.resize(features() + 2, count(probes));
    for (Index c = 0; c < count(probes); ++c) sums.col(c) = precise_gradient(probes[c]);
  } else {
    sums = gradients_over({0, rows()}, probes);
  }
  count_pass();
  return sums;
}

Mat LocalRows::gradients_over(Range rows, const std::vector<Probe>& probes) const {
  Residuals residuals(*this, probes);
  residuals.prepare();
  const Index width = count(probes);
  return sum_over_blocks(rows.size(), design_->block_rows(width), features() + 2, width,
                         size_product(rows.size(), features(), 2 + width), [&](Range block, MatRef out) {
                           const Range part{rows.begin + block.begin, rows.begin + block.end};
                           design_->correlate(part, residuals.weighted(part, out.bottomRows(2)), 0,
                                              out.topRows(features()));
                         });
}

Vec LocalRows::precise_gradient(const Probe& probe) const {
  constexpr Index kRows = 128;
  constexpr Index kColumns = 32;
  const Vec weights = weights_of(probe.row_set);
  const double work = size_product(16, rows(), features());
  std::vector<Wide> residual(rows());
  parallel_ranges({0, rows()}, kRows, work, [&](Range part) {
    Mat block(part.size(), count(probe.columns));
    design_->gather(sequence(part.begin, part.end), probe.columns, block);
    for (Index i = 0; i < part.size(); ++i) {
      Wide r = Wide{y_[probe.target * rows() + part.begin + i]} - probe.offset;
      for (Index j = 0; j < block.cols(); ++j) r -= Wide{block(i, j)} * probe.values[j];
      residual[part.begin + i] = r;
    }
  });
  Wide sum = 0;
  Wide rss = 0;
  for (Index i = 0; i < rows(); ++i) {
    rss += weights[i] * residual[i] * residual[i];
    sum += residual[i] *= weights[i];
  }
  Vec gradient(features() + 2);
  gradient.tail(2) << static_cast<double>(sum), static_cast<double>(rss);
  parallel_ranges({0, features()}, kColumns, work, [&](Range panel) {
    std::vector<Wide> sums(panel.size());
    parallel_ranges({0, rows()}, kRows, 0, [&](Range part) {
      Mat block(part.size(), panel.size());
      design_->gather(sequence(part.begin, part.end), sequence(panel.begin, panel.end), block);
      for (Index j = 0; j < panel.size(); ++j) {
        sums[j] = std::inner_product(block.col(j).begin(), block.col(j).end(), residual.begin() + part.begin,
                                     sums[j]);
      }
    });
    for (Index j = 0; j < panel.size(); ++j) gradient[panel.begin + j] = static_cast<double>(sums[j]);
  });
  return gradient;
}

Vec LocalRows::rss(const std::vector<Probe>& probes) {
  Vec sums(count(probes));
  bool most_of_x = false;
  // A run of probes of one row set, such as a test fold, can skip the blocks that hold none of its rows.
  for (auto first = probes.begin(); first != probes.end();) {
    // A loss that ties the rows holds them all, for each probe.
    const auto most = first->loss != nullptr && first->loss->ties_rows
                          ? std::max<Index>(room() / rows() / 4, 1)
                          : count(probes);
    const auto last = std::find_if(first, first + std::min<Index>(most, probes.end() - first),
                                   [&](const Probe& probe) { return probe.row_set != first->row_set; });
    const std::vector<Probe> run(first, last);
    Residuals residuals(*this, run);
    residuals.prepare();
    const auto add = [&](Range part, MatRef out) {
      if (!residuals.is_weightless(part)) residuals.weighted(part, out);
    };
    const Mat totals = sum_over_blocks(rows(), design_->block_rows(count(run)), 2, count(run),
                                       size_product(rows(), residuals.width() + 8, 16 + count(run)), add);
    sums.segment(first - probes.begin(), count(run)) = totals.row(1).transpose();
    most_of_x |= 2 * residuals.width() > features();
    first = last;
  }
  if (most_of_x) count_pass();
  return sums;
}

std::vector<Mat> LocalRows::grams(const std::vector<GramRequest>& requests) {
  std::map<Index, Vec> weights;
  bool most_of_x = false;
  for (const GramRequest& request : requests) {
    if (weights.count(request.row_set) == 0) weights[request.row_set] = weights_of(request.row_set);
    most_of_x |= 2 * count(request.columns) > features();
  }
  std::vector<Mat> blocks = shared_grams(*design_, requests, weights);
  if (most_of_x) count_pass();
  return blocks;
}

SparseCopy LocalRows::sparse_copy(Index row_set) const {
  const Vec weights = weights_of(row_set);
  const Indices used = counted(weights);
  return {design_->by_columns(used), outcomes_of(used, 0, weights, {0, targets()})};
}

Vec LocalRows::group_grams(Index row_set, const Groups& groups) {
  const Vec weights = weights_of(row_set);
  const Indices used = nonzero_rows(weights);
  Vec packed = design_->group_grams(used, pick_rows(weights, used), groups);
  if (2 * count(groups.members) > features()) count_pass();
  return packed;
}

Mat LocalRows::factor(const FactorRequest& request) {
  Mat factor = factor_of(weights_of(request.row_set), request);
  if (2 * count(request.columns) > features()) count_pass();
  return factor;
}

// Slabs of rows are factored apart, and then merged in pairs (TSQR).
Mat LocalRows::factor_of(const Vec& weights, const FactorRequest& request) const {
  const Indices& columns = request.columns;
  const Range targets = request.targets;
  const Indices used = nonzero_rows(weights);
  const Index width = 1 + count(columns) + targets.size();
  const Index step = std::max({3 * width, Index{256}, count(request.fitted_columns)});
  const Eigen::Map<const Mat> y(y_ + targets.begin * rows(), rows(), targets.size());
  // A merge costs as much as a step, so more than a few slabs are cut only where each has many steps.
  const Index steps = count(used) / step;
  std::vector<Mat> factors(std::max(std::clamp<Index>(steps / 2, 1, 8), std::min<Index>(steps / 16, 256)),
                           Mat(0, width));
  const Index slab_rows = std::max<Index>(ceil_div(count(used), count(factors)), 1);
  parallel_ranges({0, count(used)}, slab_rows, size_product(count(used), width, width), [&](Range slab) {
    Mat& factor = factors[slab.begin / slab_rows];
    parallel_ranges(slab, step, 0, [&](Range part) {
      const Indices numbers = slice(used, part);
      Mat stacked = large_zeros(factor.rows() + part.size(), width);
      stacked.topRows(factor.rows()) = factor;
      auto block = stacked.bottomRows(part.size());
      block.col(0).setOnes();
      design_->gather(numbers, columns, block.middleCols(1, count(columns)));
      block.rightCols(y.cols()) =
          pick_rows(y, numbers).rowwise() - shifts_.y.segment(targets.begin, y.cols()).transpose();
      if (request.fitted.size() > 0) {
        Mat fitted = Mat::Zero(numbers.back() + 1 - numbers[0], width - 1);
        design_->multiply({numbers[0], numbers.back() + 1}, request.fitted_columns, request.fitted, fitted);
        for (Index i = 0; i < part.size(); ++i)
          block.row(i).tail(width - 1) -= fitted.row(numbers[i] - numbers[0]);
      }
      const Vec roots = pick_rows(weights, numbers).cwiseSqrt();
      if (!roots.isOnes(0)) block.array().colwise() *= roots.array();
      factor = compress_rows(std::move(stacked));
    });
  });
  for (Index gap = 1; gap < count(factors); gap *= 2) {
    parallel_ranges({0, count(factors) - gap}, 2 * gap,
                    size_product(count(factors) / gap, width, width, width), [&](Range pair) {
                      factors[pair.begin] = merge_factors(factors[pair.begin], factors[pair.begin + gap]);
                    });
  }
  return std::move(factors[0]);
}

// With very many folds, this keeps the cost of each from growing with the data.
std::unique_ptr<RowSums> LocalRows::condensed(const Indices& row_sets) const {
  std::vector<RowSet> wanted;
  for (const Index row_set : row_sets) wanted.push_back(row_sets_->at(row_set - 1));
  const Indices held = FactorSums::rows_to_hold(*this, rows(), wanted);
  Vec weights = weights_of(0);
  const Vec held_weights = pick_rows(weights, held);
  for (const Index row : held) weights[row] = 0;
  const Index others = (weights.array() > 0).count();
  if (held.empty() || others <= 2 * (features() + targets())) return nullptr;

  const Indices columns = sequence(0, features());
  LocalRows plain(*this);
  plain.set_shifts({Vec::Zero(features()), Vec::Zero(targets())});
  LocalRows rest(*this);
  rest.set_shifts(plain.propose_shifts(weights));
  const CrossProducts common(rest.factor_of(weights, {0, columns, {0, targets()}}), rest.shifts_, others);
  Mat values(count(held), features() + targets());
  plain.design_->gather(held, columns, values.leftCols(features()));
  values.rightCols(targets()) = pick_rows(Eigen::Map<const Mat>(y_, rows(), targets()), held);
  return std::make_unique<FactorSums>(*this, common, values, held_weights,
                                      FactorSums::renumbered(std::move(wanted), held));
}

LocalRows LocalRows::take(const Indices& rows) const {
  LocalRows copy(*this);
  copy.design_ = design_->take(rows);
  copy.sketch_ = nullptr;
  if (extras_) copy.extras_ = std::make_shared<const Outcomes>(extras_->on(rows, {0, targets()}));
  copy.own(pick_rows(Eigen::Map<const Mat>(y_, this->rows(), targets()), rows),
           weights_ != nullptr ? Vec(pick_rows(Eigen::Map<const Vec>(weights_, this->rows()), rows)) : Vec());
  return copy;
}

void LocalRows::own(Mat y, Vec weights) {
  owned_ = std::make_shared<const std::pair<Mat, Vec>>(std::move(y), std::move(weights));
  y_ = owned_->first.data();
  weights_ = owned_->second.size() > 0 ? owned_->second.data() : nullptr;
}

LocalRows open_rows(const Data& data, Monomials monomials, bool shifted, std::vector<RowSet> row_sets) {
  LocalRows rows(data, monomials, std::move(row_sets));
  rows.precision_ = std::make_shared<const Vec>(rows.column_precision());
  if (!shifted) return rows;
  Shifts shifts = rows.propose_shifts();
  if (shifts.x.size() > 0) rows.set_shifts(std::move(shifts));
  return rows;
}

}  // namespace bestlin
