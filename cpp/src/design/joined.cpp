// Two designs side by side: many columns in one form, and a few more in another.
#include "design/storage.hpp"

namespace bestlin {
namespace {

Vec followed(const Vec& head, const Vec& tail) {
  return (Vec(head.size() + tail.size()) << head, tail).finished();
}

// The few columns stand for themselves, with no error.
class JoinedSketch final : public Sketch {
 public:
  JoinedSketch(std::unique_ptr<Sketch> left, std::shared_ptr<const Design> right)
      : left_(std::move(left)), right_(std::move(right)), split_(left_->base().size()) {
    base_ = followed(left_->base(), right_->shift());
    step_ = followed(left_->step(), Vec::Ones(right_->columns()));
  }

  void finish(const ConstVecRef& squared_errors) override {
    left_->finish(squared_errors.head(split_));
    errors_ = followed(left_->errors(), Vec::Zero(right_->columns()));
  }

  Index block_rows(Index right_columns) const override { return left_->block_rows(right_columns); }

  Vec correlate(Range rows, MatRef right, MatRef out) const override {
    Vec steps = left_->correlate(rows, right, out.topRows(split_));
    right_->correlate(rows, right, 0, out.middleRows(split_, right_->columns()));
    return steps;
  }

 private:
  std::unique_ptr<Sketch> left_;
  std::shared_ptr<const Design> right_;
  Index split_;
};

class JoinedDesign final : public Design {
 public:
  JoinedDesign(std::shared_ptr<const Design> left, std::shared_ptr<const Design> right)
      : Design(left->rows(), left->columns() + right->columns()),
        left_(std::move(left)),
        right_(std::move(right)),
        split_(left_->columns()) {}

  double stored() const override { return left_->stored() + right_->stored(); }

  Vec propose_shift(const Indices& three_rows) const override {
    return followed(left_->propose_shift(three_rows), right_->propose_shift(three_rows));
  }

  Vec precision() const override {
    const Vec head = left_->precision();
    const Vec tail = right_->precision();
    if (head.size() + tail.size() == 0) return {};
    Vec all = Vec::Zero(columns());
    all.head(head.size()) = head;
    all.tail(tail.size()) = tail;
    return all;
  }

  // Each run of columns from one side is gathered at once.
  void gather(const Indices& rows, const Indices& columns, MatRef out) const override {
    for (auto first = columns.begin(); first != columns.end();) {
      const bool is_left = *first < split_;
      const auto last = std::find_if(first, columns.end(), [&](Index j) { return (j < split_) != is_left; });
      const auto part = out.middleCols(first - columns.begin(), last - first);
      (is_left ? left_ : right_)->gather(rows, counted_from(is_left ? 0 : split_, {first, last}), part);
      first = last;
    }
  }

  void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const override {
    left_->correlate(rows, right, squared, out.topRows(split_));
    right_->correlate(rows, right, squared, out.middleRows(split_, right_->columns()));
  }

  Vec correlate_some(const Indices& columns, const Vec& right) const override {
    const auto [head, tail] = sides_of(columns);
    Vec sums(count(columns));
    if (!head.empty()) sums.head(count(head)) = left_->correlate_some(head, right);
    if (!tail.empty()) sums.tail(count(tail)) = right_->correlate_some(tail, right);
    return sums;
  }

  void multiply(Range rows, const Indices& columns, const ConstMatRef& values, MatRef out) const override {
    const auto [head, tail] = sides_of(columns);
    if (!head.empty()) left_->multiply(rows, head, values.topRows(count(head)), out);
    if (!tail.empty()) right_->multiply(rows, tail, values.bottomRows(count(tail)), out);
  }

  std::unique_ptr<Sketch> sketch() const override {
    std::unique_ptr<Sketch> left = left_->sketch();
    return left ? std::make_unique<JoinedSketch>(std::move(left), right_) : nullptr;
  }

  Index block_rows(Index right_columns) const override { return left_->block_rows(right_columns); }

  std::unique_ptr<Design> take(const Indices& rows) const override {
    return make_joined_design(left_->take(rows), right_->take(rows));
  }

 private:
  std::unique_ptr<Design> able_to_apply(const Vec& shift) const override {
    return std::make_unique<JoinedDesign>(left_->shifted(shift.head(split_)),
                                          right_->shifted(shift.tail(right_->columns())));
  }

  static Indices counted_from(Index first, Indices columns) {
    for (Index& column : columns) column -= first;
    return columns;
  }

  std::pair<Indices, Indices> sides_of(const Indices& rising) const {
    const auto middle = rising.begin() + position_in(rising, split_);
    return {Indices(rising.begin(), middle), counted_from(split_, {middle, rising.end()})};
  }

  std::shared_ptr<const Design> left_;
  std::shared_ptr<const Design> right_;
  Index split_;
};

}  // namespace

std::unique_ptr<Design> make_joined_design(std::unique_ptr<Design> left, std::unique_ptr<Design> right) {
  return std::make_unique<JoinedDesign>(std::move(left), std::move(right));
}

}  // namespace bestlin
