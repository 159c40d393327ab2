// Rows that every subset either holds once or lacks can be replaced by a few with the same mean and
// covariance. With very many folds, that keeps the cost of each from growing with the data.
#include "design/storage.hpp"
#include "linalg/householder.hpp"
#include "objective/local_rows.hpp"

namespace bestlin {

std::unique_ptr<RowSums> LocalRows::condensed(const Indices& subsets) const {
  Indices listed;
  for (const Index subset : subsets) listed = joined(std::move(listed), subsets_->at(subset - 1).rows);
  sort_unique(listed);
  const Index width = features() + targets();
  const bool pays = 2 * (count(listed) + 2 * width) <= rows() && width <= count(subsets) * 8 &&
                    volume(count(listed) + 2 * width, width) <= std::max(stored(), 1e6);
  Vec weights = weights_of(0);
  const Vec listed_weights = pick_rows(weights, listed);
  for (const Index row : listed) weights[row] = 0;
  if (!pays || (weights.array() > 0).count() <= 2 * width) return nullptr;

  const Indices columns = sequence(0, features());
  LocalRows plain(*this);
  plain.set_shifts({Vec::Zero(features()), Vec::Zero(targets())});
  LocalRows common(*this);
  common.set_shifts(plain.propose_shifts(weights));
  const Householder centring = Householder::in_order(common.factor_of(weights, columns, {0, targets()}), 1);
  const Mat first = centring.upper();
  Eigen::RowVectorXd mean(width);
  mean << common.shifts_.x.transpose(), common.shifts_.y.transpose();
  mean += first.rightCols(width) / first(0, 0);
  // Each row of the centred factor stands once on each side of the mean.
  const double each = weights.sum() / volume(2, width);
  const Mat spokes = centring.remainder() / std::sqrt(2 * each);

  const Index height = count(listed) + 2 * width;
  const auto values = std::make_shared<Mat>(height, width);
  plain.design_->gather(listed, columns, values->topLeftCorner(count(listed), features()));
  values->topRightCorner(count(listed), targets()) =
      pick_rows(Eigen::Map<const Mat>(y_, rows(), targets()), listed);
  values->bottomRows(2 * width) << spokes.rowwise() + mean, (-spokes).rowwise() + mean;
  Vec all_weights(height);
  all_weights << listed_weights, Vec::Constant(2 * width, each);

  std::vector<Subset> renumbered;
  for (const Index subset : subsets) {
    renumbered.push_back(subsets_->at(subset - 1));
    for (Index& row : renumbered.back().rows) row = position_in(listed, row);
  }
  auto few = std::make_unique<LocalRows>(*this);
  few->design_ =
      make_dense_design(MatrixView::dense(values->data(), height, features(), Order::column_major), values);
  few->sketch_ = nullptr;
  few->own(values->rightCols(targets()), std::move(all_weights));
  few->subsets_ = std::make_shared<const std::vector<Subset>>(std::move(renumbered));
  few->set_shifts(shifts_);
  return few;
}

}  // namespace bestlin
