// All monomials of X up to a degree, never stored.
//
// The terms that share all factors but the last are consecutive: a "stem" times each column that can
// follow its last factor. So a pass is a plain pass over X for each stem, with the stem as a row factor.
#include "design/storage.hpp"
#include "kernels/kernels.hpp"
#include "linalg/aligned.hpp"

namespace bestlin {
namespace {

struct Stem {
  Index parent;  // The stem without the last factor; −1 for the empty stem.
  Index last_factor;
  Index first_column;  // Of those that it multiplies.
  Index first_term;
};

class MonomialDesign final : public Design {
 public:
  MonomialDesign(std::shared_ptr<const Design> base, Monomials monomials)
      : Design(base->rows(), Terms(base->columns(), monomials).size()),
        base_(std::move(base)),
        monomials_(monomials),
        terms_(base_->columns(), monomials) {
    // Stem i + 1 is term i. The terms of the highest degree are the stems of none.
    stems_.push_back({-1, 0, 0, 0});
    Index first_term = base_->columns();
    for (Index term = 0, stems = terms_.up_to(monomials.degree - 1); term < stems; ++term) {
      Indices factors = terms_.factors(term);
      const Index last = factors.back();
      factors.pop_back();
      stems_.push_back(
          {factors.empty() ? 0 : terms_.number(factors) + 1, last, terms_.after(last), first_term});
      first_term += base_->columns() - terms_.after(last);
    }
  }

  double stored() const override { return base_->stored(); }

  // A term is as coarse as its coarsest factor.
  Vec precision() const override {
    const Vec of_columns = base_->precision();
    if (of_columns.size() == 0) return {};
    Vec of_terms(columns());
    for (Index s = 0; s < count(stems_); ++s) {
      const Index length = of_columns.size() - stems_[s].first_column;
      of_terms.segment(stems_[s].first_term, length) =
          of_columns.tail(length).cwiseMax(s > 0 ? of_terms[s - 1] : 0.0);
    }
    return of_terms;
  }

  void gather(const Indices& rows, const Indices& terms, MatRef out) const override {
    std::vector<Indices> factors;
    Indices needed;
    for (const Index term : terms) {
      factors.push_back(terms_.factors(term));
      needed.insert(needed.end(), factors.back().begin(), factors.back().end());
    }
    sort_unique(needed);
    Mat values(count(rows), count(needed));
    base_->gather(rows, needed, values);
    for (Index j = 0; j < count(terms); ++j) {
      out.col(j).setOnes();
      for (const Index factor : factors[j])
        out.col(j).array() *= values.col(position_in(needed, factor)).array();
      out.col(j).array() -= shift()[terms[j]];
    }
  }

  Vec propose_shift(const Indices& three_rows) const override {
    const Index width = base_->columns();
    Mat terms(3, columns());
    for (Index i = 0; i < 3; ++i)
      base_->gather({three_rows[i]}, sequence(0, width), terms.block(i, 0, 1, width));
    for (Index s = 1; s < count(stems_); ++s) {
      const Index length = width - stems_[s].first_column;
      terms.middleCols(stems_[s].first_term, length) =
          terms.col(s - 1).asDiagonal() * terms.middleCols(stems_[s].first_column, length);
    }
    Vec median(columns());
    for (Index j = 0; j < columns(); ++j) median[j] = median_of_three(terms.col(j).data());
    return median;
  }

  void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const override {
    constexpr Index kPanel = 64;  // Columns of X, which stay in the L2 cache while the stems go by.
    constexpr Index kStems = 256;
    const Index width = base_->columns();
    AlignedMat memory(rows.size(), width + right.cols());
    auto x = memory.values().leftCols(width);
    auto aligned_right = memory.values().rightCols(right.cols());
    aligned_right = right;
    base_->gather(sequence(rows.begin, rows.end), sequence(0, width), x);
    const Index panels = ceil_div(width, kPanel);
    const double work = size_product(rows.size(), columns(), 1 + right.cols());
    parallel_for(panels * ceil_div(count(stems_), kStems), work, [&](Index task) {
      const Index panel_begin = task % panels * kPanel;
      const Index panel_end = std::min(panel_begin + kPanel, width);
      AlignedMat factor_memory(rows.size(), 1);
      auto factor = factor_memory.values().col(0);
      kernels::Product product;
      product.stride = product.right_stride = x.outerStride();
      product.length = rows.size();
      product.factor = factor.data();
      product.right = aligned_right.data();
      product.columns = right.cols();
      product.squared = squared;
      product.out_stride = out.outerStride();
      for (Index s = task / panels * kStems; s < std::min((task / panels + 1) * kStems, count(stems_)); ++s) {
        const Index first = std::max(panel_begin, stems_[s].first_column);
        if (first >= panel_end) continue;
        factor.setOnes();
        for (Index part = s; part > 0; part = stems_[part].parent)
          factor.array() *= x.col(stems_[part].last_factor).array();
        const Index term = stems_[s].first_term + first - stems_[s].first_column;
        product.x = x.col(first).data();
        product.lines = panel_end - first;
        product.shift = shift().data() + term;
        product.out = out.data() + term;
        kernels::active().correlate_monomials(product);
      }
    });
  }

  Index block_rows(Index /*right_columns*/) const override { return 504; }

  std::unique_ptr<Design> take(const Indices& rows) const override {
    return std::make_unique<MonomialDesign>(base_->take(rows), monomials_);
  }

 private:
  std::unique_ptr<Design> able_to_apply(const Vec& /*shift*/) const override {
    return std::make_unique<MonomialDesign>(*this);
  }

  std::shared_ptr<const Design> base_;
  Monomials monomials_;
  Terms terms_;
  std::vector<Stem> stems_;
};

}  // namespace

std::unique_ptr<Design> make_monomial_design(std::unique_ptr<Design> base, Monomials monomials) {
  return std::make_unique<MonomialDesign>(std::move(base), monomials);
}

}  // namespace bestlin
