// A dense matrix in either order, read in place.
#include <atomic>

#include "design/storage.hpp"
#include "kernels/kernels.hpp"
#include "linalg/aligned.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

template <class T>
class DenseDesign final : public Design {
 public:
  DenseDesign(const MatrixView& view, std::shared_ptr<const void> owner)
      : Design(view.rows, view.columns),
        view_(view),
        by_rows_(view.order == Order::row_major),
        owner_(std::move(owner)) {}

  Vec precision() const override { return precision_of(view_.scalar); }
  bool scatters_columns() const override { return by_rows_; }

  void gather(const Indices& rows, const Indices& columns, MatRef out) const override {
    if (by_rows_) return gather_from_rows(rows, columns, out);
    const bool consecutive = std::adjacent_find(rows.begin(), rows.end(),
                                                [](Index a, Index b) { return b != a + 1; }) == rows.end();
    const Index height = count(rows);
    const bool is_short = height > 0 && rows.back() - rows[0] < std::min<Index>(4 * height, 2048);
    for (Index j = 0; j < count(columns) && height > 0; ++j) {
      const T* from = at(0, columns[j]);
      // A short run is over before the processor's own prefetching has started.
      if (is_short && j + 1 < count(columns)) {
        for (Index i = rows[0]; i <= rows.back(); i += 64 / Index{sizeof(T)})
          __builtin_prefetch(at(i, columns[j + 1]), 0, 2);
      }
      const double by = shift()[columns[j]];
      double* to = out.col(j).data();
      if (consecutive) {
        from += rows[0];
        for (Index i = 0; i < height; ++i) to[i] = static_cast<double>(from[i]) - by;
      } else {
        for (Index i = 0; i < height; ++i) to[i] = static_cast<double>(from[rows[i]]) - by;
      }
    }
  }

  std::unique_ptr<Sketch> sketch() const override {
    if (!sketch_pays(rows(), columns()) || (view_.is_mapped && sizeof(T) > 1)) return nullptr;
    return make_dense_sketch(view_, *this);
  }

  Vec correlate_some(const Indices& used, const Vec& right) const override {
    if (by_rows_ && count(used) * 12 > columns()) return pick_rows(transposed_times(right), used);
    if (by_rows_) return Design::correlate_some(used, right);
    const auto kernel = kernels::active().correlate_listed[static_cast<int>(view_.scalar)];
    Vec sums = Vec::Zero(count(used));
    parallel_ranges({0, count(used)}, 16, size_product(16, rows(), count(used)), [&](Range part) {
      kernels::Product product = describe({0, rows()}, {0, columns()}, right);
      product.lines = part.size();
      product.out = &sums[part.begin];
      kernel(product, &used[part.begin]);
    });
    return sums;
  }

  void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const override {
    correlate_visiting(rows, right, squared, out, nullptr);
  }

  void correlate_visiting(Range rows, const ConstMatRef& right, Index squared, MatRef out,
                          const Visitor& visit) const override {
    const auto kernel =
        kernels::active().correlate[static_cast<int>(view_.order)][static_cast<int>(view_.scalar)];
    const double work = size_product(rows.size(), columns(), 2 + right.cols());
    AlignedMat aligned(right.rows(), right.cols());
    aligned.values() = right;
    // Passes go back and forth, so that each starts on what the last left in cache. No sum changes by it.
    const Index width = panel_width(right.cols(), visit != nullptr);
    const bool is_fused = visit && right.cols() == 3 && squared == 1;
    const Index panels = ceil_div(columns(), width);
    const bool backwards = sweeps_++ % 2 == 1;
    parallel_for(panels, work, [&](Index i) {
      const Index first = (backwards ? panels - 1 - i : i) * width;
      const Range panel{first, std::min(first + width, columns())};
      const auto run = [&](Range down, Range across) {
        kernels::Product product =
            describe(down, across, aligned.values().middleRows(down.begin - rows.begin, down.size()));
        product.squared = squared;
        product.out = out.data() + across.begin;
        product.out_stride = out.outerStride();
        if (is_fused) return visit(down, across, product);
        kernel(product);
        if (visit) visit(down, across, {});
      };
      if (!visit || is_fused) return run(rows, panel);
      // A tile, and the next one on its way in, must fit the L2 cache together.
      const Range lines = by_rows_ ? rows : panel;
      const Index step = by_rows_ ? (right.cols() > 3 ? 64 : 16) : 4;
      for (Index line = lines.begin; line < lines.end; line += step) {
        const Range some{line, std::min(line + step, lines.end)};
        run(by_rows_ ? some : rows, by_rows_ ? panel : some);
      }
    });
  }

  void multiply(Range rows, const Indices& used, const ConstMatRef& values, MatRef out) const override {
    // Reading everything in place beats gathering once a fair share of the columns is needed.
    const Index least_share = by_rows_ && values.cols() <= 2 ? 8 : 2;
    if (values.cols() > (by_rows_ ? 16 : 2) || count(used) * least_share < columns()) {
      return Design::multiply(rows, used, values, out);
    }
    const auto kernel =
        kernels::active().multiply[static_cast<int>(view_.order)][static_cast<int>(view_.scalar)];
    const Mat spread = spread_rows(values, used, columns());
    const Index step = by_rows_ ? 64 : std::clamp<Index>(ceil_div(rows.size(), 16) * 8, 256, 4096);
    parallel_ranges(rows, step, size_product(rows.size(), columns(), 3), [&](Range part) {
      kernels::Product product = describe(part, {0, columns()}, spread);
      product.out = out.data() + (part.begin - rows.begin);
      product.out_stride = out.outerStride();
      kernel(product);
    });
  }

  Index block_rows(Index right_columns) const override {
    // A block that stays in cache is read from memory once for both the residual and the gradient.
    const Index cached = (Index{1} << 21) / (columns() * Index{sizeof(T)}) / 32 * 32;
    const Index usual = Design::block_rows(right_columns);
    return by_rows_ && cached >= 128 && rows() >= 16 * cached ? std::min(cached, usual) : usual;
  }

  std::unique_ptr<Design> take(const Indices& rows) const override {
    const auto copy = std::make_shared<std::vector<T>>(count(rows) * columns());
    T* to = copy->data();
    if (by_rows_) {
      for (const Index row : rows) to = std::copy_n(at(row, 0), columns(), to);
    } else {
      for (Index j = 0; j < columns(); ++j) {
        for (const Index row : rows) *to++ = *at(row, j);
      }
    }
    return make_dense_design(MatrixView::dense(copy->data(), count(rows), columns(), view_.order), copy);
  }

 private:
  std::unique_ptr<Design> able_to_apply(const Vec& /*shift*/) const override {
    return std::make_unique<DenseDesign>(view_, owner_);
  }

  const T* at(Index row, Index column) const {
    return static_cast<const T*>(view_.values) +
           (by_rows_ ? row * view_.stride + column : column * view_.stride + row);
  }

  // Eight rows at a time fill whole cache lines of the output, and keep eight misses in flight.
  void gather_from_rows(const Indices& rows, const Indices& columns, MatRef out) const {
    constexpr Index kAtOnce = 8;
    constexpr Index kAhead = 8;
    const bool scattered = count(columns) > 1 && columns.back() - columns[0] + 1 != count(columns);
    for (Index first = 0; first < count(rows); first += kAtOnce) {
      const Index height = std::min(kAtOnce, count(rows) - first);
      const T* lines[kAtOnce];
      for (Index i = 0; i < kAtOnce; ++i) lines[i] = at(rows[first + std::min(i, height - 1)], 0);
      for (Index j = 0; j < count(columns); ++j) {
        const Index column = columns[j];
        if (scattered && j + kAhead < count(columns)) {
          for (const T* line : lines) __builtin_prefetch(line + columns[j + kAhead]);
        }
        const double by = shift()[column];
        double* to = &out(first, j);
        if (height == kAtOnce) {
          for (Index i = 0; i < kAtOnce; ++i) to[i] = static_cast<double>(lines[i][column]) - by;
        } else {
          for (Index i = 0; i < height; ++i) to[i] = static_cast<double>(lines[i][column]) - by;
        }
      }
    }
  }

  Index panel_width(Index right_columns, bool is_visited) const {
    if (!by_rows_) return std::clamp<Index>(ceil_div(columns(), 32) * 4, 16, 128);
    // Rows stream best in long runs, but a product with many vectors is bound by arithmetic instead.
    const Index widest = right_columns > 6 ? 512 : is_visited ? 1024 : 4096;
    const Index panels = 2 * ceil_div(columns(), 2 * widest);
    return ceil_div(columns(), panels * 32) * 32;
  }

  kernels::Product describe(Range rows, Range panel, const ConstMatRef& right) const {
    kernels::Product product;
    product.x = at(rows.begin, panel.begin);
    product.stride = view_.stride;
    product.lines = by_rows_ ? rows.size() : panel.size();
    product.length = by_rows_ ? panel.size() : rows.size();
    product.shift = shift().data() + panel.begin;
    product.right = right.data();
    product.right_stride = right.outerStride();
    product.columns = right.cols();
    return product;
  }

  MatrixView view_;
  bool by_rows_;
  mutable std::atomic<Index> sweeps_{0};
  std::shared_ptr<const void> owner_;
};

}  // namespace

std::unique_ptr<Design> make_dense_design(const MatrixView& X, std::shared_ptr<const void> owner) {
  const Index length = X.order == Order::row_major ? X.columns : X.rows;
  require(X.values != nullptr, "X points to no memory; pass the address of its first entry.");
  require(X.stride >= length, "The stride of X is ", X.stride, "; it must be at least ", length, ".");
  return with_scalar(X.scalar, [&](auto* type) -> std::unique_ptr<Design> {
    return std::make_unique<DenseDesign<std::decay_t<decltype(*type)>>>(X, std::move(owner));
  });
}

}  // namespace bestlin
