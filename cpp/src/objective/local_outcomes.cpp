// What LocalRows does for a Loss: it hands over outcomes and columns, and forms weighted linear problems.
#include "loss/survival.hpp"
#include "objective/residuals.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

Mat checked_copy(Span values, const char* name, Index rows, Index columns) {
  if (values.size() == 0) return {};
  require(values.size() == rows * columns, "There are ", values.size(), " values for the ", name, "; give ",
          columns, " for each of the ", rows, " rows.");
  Mat copy = Eigen::Map<const Mat>(values.data(), rows, columns);
  require(copy.allFinite(), "There is NaN or infinity in the ", name, "; drop or fill those rows.");
  return copy;
}

// Zeroes all but one weight in `stride`. A row says nothing without others of its stratum, so where there are
// strata the sample is of runs of rows.
void keep_sample(Vec& weights, Index stride, const Vec& strata) {
  Indices rows = nonzero_rows(weights);
  Index run = 1;
  if (strata.size() > 0) {
    std::stable_sort(rows.begin(), rows.end(), [&](Index a, Index b) { return strata[a] < strata[b]; });
    run = std::clamp<Index>(count(rows) / stride / 4, 1, 64);
  }
  for (Index i = 0; i < count(rows); ++i) {
    if (i / run % stride != 0) weights[rows[i]] = 0;
  }
}

}  // namespace

void LocalRows::take_extras(const Data& data) {
  if (data.offset.size() + data.events.size() + data.strata.size() + data.entry.size() == 0) return;
  Outcomes extras{Eigen::Map<const Mat>(y_, rows(), targets()),
                  {},
                  checked_copy(data.offset, "offset", rows(), targets()),
                  checked_copy(data.events, "events", rows(), 1).reshaped(),
                  checked_copy(data.strata, "strata", rows(), 1).reshaped(),
                  checked_copy(data.entry, "entry", rows(), 1).reshaped()};
  require((extras.events.array() == 0 || extras.events.array() == 1).all(),
          "The events must be 1 or 0: whether each time is that of an event, or censored.");
  require(extras.strata.size() + extras.entry.size() == 0 || extras.events.size() > 0,
          "strata and entry are for the Cox loss alone; leave them out.");
  if (extras.events.size() > 0) {
    extras.weights = weights_of(0);
    prepare_times(extras);
    risk_order_ = std::make_shared<const Indices>(risk_order(extras));
  }
  if (extras.offset.size() > 0) own(extras.y - extras.offset, weights_ != nullptr ? weights_of(0) : Vec());
  extras_ = std::make_shared<const Outcomes>(std::move(extras));
}

Indices LocalRows::counted(const Vec& weights) const {
  if (!risk_order_ && weights.size() > 0 && weights.minCoeff() > 0) return sequence(0, weights.size());
  const auto counts = [&](Index i) { return weights[i] > 0; };
  return risk_order_ && weights.size() == rows() ? filtered(*risk_order_, counts)
                                                 : where(weights.size(), counts);
}

Outcomes LocalRows::outcomes_of(const Indices& places, Index first, const Vec& weights, Range targets) const {
  if (!extras_ && count(places) == weights.size()) {
    const Eigen::Map<const Mat> y(y_, rows(), this->targets());
    return {y.block(first, targets.begin, weights.size(), targets.size()), weights, {}, {}, {}};
  }
  Indices numbers = places;
  for (Index& number : numbers) number += first;
  Outcomes outcomes;
  if (extras_) {
    outcomes = extras_->on(numbers, targets);
  } else {
    outcomes.y =
        pick_rows(Eigen::Map<const Mat>(y_ + targets.begin * rows(), rows(), targets.size()), numbers);
  }
  outcomes.weights = pick_rows(weights, places);
  return outcomes;
}

std::vector<Gathered> LocalRows::gather(const std::vector<GatherRequest>& requests) {
  constexpr Index kRows = 512;
  constexpr Index kColumns = 256;
  std::vector<Gathered> all;
  bool most_of_x = false;
  for (const GatherRequest& request : requests) {
    Vec weights = weights_of(request.row_set);
    if (request.stride > 1) keep_sample(weights, request.stride, extras_ ? extras_->strata : Vec());
    const Indices used = counted(weights);
    Gathered& copy = all.emplace_back(Gathered{{}, outcomes_of(used, 0, weights, {0, targets()})});
    most_of_x |= 2 * count(request.columns) > features() * request.stride;
    if (request.values.size() > 0) {
      Mat products = Mat::Zero(rows(), request.values.cols());
      design_->multiply({0, rows()}, request.columns, request.values, products);
      copy.x = pick_rows(products, used);
      continue;
    }
    Mat& x = copy.x = Mat(count(used), count(request.columns));
    prefer_huge_pages(x.data(), x.size() * Index{sizeof(double)});
    const Indices rising = risk_order_ ? nonzero_rows(weights) : used;
    const Index down = ceil_div(x.rows(), kRows);
    parallel_for(down * ceil_div(x.cols(), kColumns), size_product(16, x.size()), [&](Index tile) {
      const Range part{tile % down * kRows, std::min(tile % down * kRows + kRows, x.rows())};
      const Range some{tile / down * kColumns, std::min(tile / down * kColumns + kColumns, x.cols())};
      design_->gather(slice(rising, part), slice(request.columns, some),
                      x.block(part.begin, some.begin, part.size(), some.size()));
    });
    if (!risk_order_) continue;
    Indices places = used;
    for (Index& place : places) place = position_in(rising, place);
    parallel_for(x.cols(), size_product(16, x.size()),
                 [&](Index j) { x.col(j) = pick_rows(x.col(j), places); });
  }
  if (most_of_x) count_pass();
  return all;
}

std::unique_ptr<RowSums> LocalRows::linearized(const Linearization& at) {
  const Residuals residuals(*this, at.probes);
  const Mat u = residuals.products({0, rows()});
  const Index width = at.probes[0].loss->width(targets());
  Mat neg_gradients = u;
  Vec curvature = Vec::Zero(rows());  // The targets share their weights, so the steepest speaks for all.
  for (Index t = 0; t < u.cols(); t += width) {
    Mat own = Mat::Zero(rows(), width);
    residuals.expand(t, {0, rows()}, neg_gradients.middleCols(t, width), &own);
    curvature = curvature.cwiseMax(own.col(0));
  }
  curvature += at.damping * weights_of(at.probes[0].row_set);
  // A row that is steep and flat would get so far a response that it drowned the others' squares.
  if (!at.probes[0].loss->has_scale && at.probes[0].loss->is_convex())
    curvature = curvature.cwiseMax(1e-4 * neg_gradients.cwiseAbs().rowwise().maxCoeff());
  require(
      curvature.sum() < 1e100 * weights_of(at.probes[0].row_set).sum(),
      "The fit overflows: X, y and the constraint are on scales too far apart. Rescale them to be nearer 1.");
  Mat response = u.rowwise() + at.offsets().transpose();
  for (Index t = 0; t < u.cols(); ++t) {
    response.col(t) =
        (curvature.array() > 0)
            .select(response.col(t) + neg_gradients.col(t).cwiseQuotient(curvature), at.probes[t].offset);
  }
  auto linear = std::make_unique<LocalRows>(*this);
  linear->sketch_ = nullptr;
  linear->extras_ = nullptr;
  linear->risk_order_ = nullptr;
  linear->own(std::move(response), std::move(curvature));
  linear->shifts_.y = at.offsets();
  return linear;
}

}  // namespace bestlin
