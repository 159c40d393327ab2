// A design with a column-major copy of some columns. Gathering a few columns from a row-major X costs nearly
// a pass over it, and a long path would do so twice in every round.
#include "design/storage.hpp"

namespace bestlin {
namespace {

class HeldColumns final : public Design {
 public:
  explicit HeldColumns(std::shared_ptr<const Design> whole)
      : Design(whole->rows(), whole->columns(), whole->shift()),
        whole_(std::move(whole)),
        places_(columns()) {}

  // It passes over those that there is no room for.
  void hold(const Indices& wanted, Index room) {
    Indices fresh = filtered(wanted, [&](Index j) { return places_[j] == nullptr; });
    fresh.resize(std::clamp<Index>(room / rows() - held_, 0, count(fresh)));
    if (fresh.empty()) return;
    const auto block = std::make_shared<Mat>(rows(), count(fresh));
    prefer_huge_pages(block->data(), block->size() * Index{sizeof(double)});
    parallel_ranges({0, rows()}, 128, size_product(64, block->size()), [&](Range part) {
      whole_->gather(sequence(part.begin, part.end), fresh, block->middleRows(part.begin, part.size()));
    });
    for (Index i = 0; i < count(fresh); ++i) places_[fresh[i]] = block->col(i).data();
    held_ += count(fresh);
    blocks_.push_back(block);
  }

  bool scatters_columns() const override { return true; }
  Vec precision() const override { return whole_->precision(); }
  std::unique_ptr<Sketch> sketch() const override { return whole_->sketch(); }
  Index block_rows(Index right_columns) const override { return whole_->block_rows(right_columns); }
  std::unique_ptr<Design> take(const Indices& some) const override { return whole_->take(some); }

  void gather(const Indices& some, const Indices& used, MatRef out) const override {
    if (some.empty() || !holds_all(used)) return whole_->gather(some, used, out);
    const bool is_run = std::is_sorted(some.begin(), some.end()) && some.back() - some[0] + 1 == count(some);
    for (Index j = 0; j < count(used); ++j) {
      const double* from = places_[used[j]];
      double* to = out.col(j).data();
      if (is_run) {
        std::copy_n(from + some[0], some.size(), to);
      } else {
        for (const Index i : some) *to++ = from[i];
      }
    }
  }

  void correlate(Range some, const ConstMatRef& right, Index squared, MatRef out) const override {
    whole_->correlate(some, right, squared, out);
  }

  void correlate_visiting(Range some, const ConstMatRef& right, Index squared, MatRef out,
                          const Visitor& visit) const override {
    whole_->correlate_visiting(some, right, squared, out, visit);
  }

  Vec correlate_some(const Indices& used, const Vec& right) const override {
    if (!holds_all(used)) return whole_->correlate_some(used, right);
    return Vec::NullaryExpr(
        count(used), [&](Index i) { return Eigen::Map<const Vec>(places_[used[i]], rows()).dot(right); });
  }

  void multiply(Range some, const Indices& used, const ConstMatRef& values, MatRef out) const override {
    if (holds_all(used)) return Design::multiply(some, used, values, out);
    whole_->multiply(some, used, values, out);
  }

 private:
  std::unique_ptr<Design> able_to_apply(const Vec& shifts) const override { return whole_->shifted(shifts); }

  bool holds_all(const Indices& used) const {
    return std::all_of(used.begin(), used.end(), [&](Index j) { return places_[j] != nullptr; });
  }

  std::shared_ptr<const Design> whole_;
  std::vector<const double*> places_;
  std::vector<std::shared_ptr<const Mat>> blocks_;
  Index held_ = 0;
};

}  // namespace

std::shared_ptr<const Design> holding(std::shared_ptr<const Design> design, const Indices& columns,
                                      Index room) {
  if (!design->scatters_columns()) return design;
  const auto* earlier = dynamic_cast<const HeldColumns*>(design.get());
  auto more =
      earlier != nullptr ? std::make_shared<HeldColumns>(*earlier) : std::make_shared<HeldColumns>(design);
  more->hold(columns, room);
  return more;
}

}  // namespace bestlin
