// CSR and CSC matrices, read in place. Only columns with no implicit zero are shifted; the others have
// a spread as large as their mean, and need no shift.
#include <array>

#include "bestlin/result.hpp"
#include "design/compressed.hpp"
#include "design/storage.hpp"
#include "linalg/block_sums.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

constexpr Index kRowsInCache = 16384;

// A small matrix by rows, with the entries of each row in the order they were given.
struct RowLists {
  struct Entry {
    Index row;
    Index column;
    double value;
  };

  RowLists(const std::vector<Entry>& entries, Index rows)
      : starts(rows + 1), columns(entries.size()), values(entries.size()) {
    for (const Entry& entry : entries) ++starts[entry.row + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Indices next = starts;
    for (const Entry& entry : entries) {
      columns[next[entry.row]] = entry.column;
      values[next[entry.row]++] = entry.value;
    }
  }

  Indices starts;
  Indices columns;
  std::vector<double> values;
};

// Finds where a number stands in a list of distinct numbers: −1 if it is absent.
class Places {
 public:
  explicit Places(const Indices& numbers) {
    if (numbers.empty()) return;
    const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
    range = {*low, *high + 1};
    places_.assign(range.size(), -1);
    for (Index i = 0; i < count(numbers); ++i) places_[numbers[i] - range.begin] = i;
  }

  Index operator[](Index number) const { return places_[number - range.begin]; }

  Range range;

 private:
  Indices places_;
};

template <class T, class I>
class SparseDesign final : public Design {
 public:
  SparseDesign(const MatrixView& view, std::shared_ptr<const void> owner)
      : Design(view.rows, view.columns), scalar_(view.scalar), matrix_(view), owner_(std::move(owner)) {}

  double stored() const override { return size_product(matrix_.stored()); }

  Vec propose_shift(const Indices& three_rows) const override {
    Vec proposal = Vec::Zero(columns());
    const Indices full = matrix_.full_among(sequence(0, columns()));
    Mat values(3, count(full));
    for (Index i = 0; i < 3; ++i) gather({three_rows[i]}, full, values.middleRows(i, 1));
    for (Index j = 0; j < count(full); ++j) proposal[full[j]] = median_of_three(values.col(j).data());
    return proposal;
  }

  Vec precision() const override { return precision_of(scalar_); }

  void gather(const Indices& rows, const Indices& columns, MatRef out) const override {
    out.setZero();
    for_selection(rows, columns, shift(), [&](Index i, Index j, double x) { out(i, j) = x; });
  }

  void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const override {
    const Index plain = right.cols() - squared;
    if (squared == 0 && plain > 1 && (right.array() != 0).count() * 16 < right.size()) {
      return correlate_sparse(rows, right, out);
    }
    if (plain == 2 && squared == 1) return correlate_group<3, 2>(rows, right, out);
    if (plain == 1 && squared == 0) return correlate_group<1, 1>(rows, right, out);
    constexpr int kGroup = 8;
    for (Index first = 0; first < plain; first += kGroup) {
      const Index width = std::min<Index>(kGroup, plain - first);
      correlate_group<kGroup, kGroup>(rows, right.middleCols(first, width), out.middleCols(first, width));
    }
    for (Index first = plain; first < right.cols(); first += kGroup) {
      const Index width = std::min<Index>(kGroup, right.cols() - first);
      correlate_group<kGroup, 0>(rows, right.middleCols(first, width), out.middleCols(first, width));
    }
  }

  void multiply(Range rows, const Indices& used, const ConstMatRef& values, MatRef out) const override {
    const Mat by_column = values.transpose();
    parallel_ranges(rows, std::max(ceil_div(rows.size(), 4), cached_rows_),
                    stored() * size_product(2 + values.cols()), [&](Range part) {
                      if (matrix_.by_rows()) {
                        const Index offset = part.begin - rows.begin;
                        return for_selection(sequence(part.begin, part.end), used, shift(),
                                             [&](Index i, Index j, double x) {
                                               for (Index c = 0; c < by_column.rows(); ++c)
                                                 out(offset + i, c) += x * by_column(c, j);
                                             });
                      }
                      for (Index j = 0; j < count(used); ++j) {
                        for (Index c = 0; c < values.cols(); ++c) {
                          if (matrix_.is_full(used[j])) {
                            out.col(c).segment(part.begin - rows.begin, part.size()).array() +=
                                (matrix_.part_of(used[j], part) - shift()[used[j]]) * values(j, c);
                            continue;
                          }
                          matrix_.for_line(used[j], part,
                                           [to = out.col(c).data(), first = rows.begin, by = shift()[used[j]],
                                            value = values(j, c)](Index i, double x) {
                                             to[i - first] += (x - by) * value;
                                           });
                        }
                      }
                    });
  }

  Mat gram(const Indices& rows, const Vec& weights, const Indices& columns, Index fresh) const override {
    const Index head = count(columns) - fresh;
    if (head == 0 && cached_rows_ > 0 && std::is_sorted(rows.begin(), rows.end()))
      return narrow_gram(rows, weights, columns);
    Mat sum = large_zeros(count(columns), fresh);
    for_row_lists(rows, columns, [&](const RowLists& lists, Index i, Index place) {
      for (Index b = lists.starts[i]; b < lists.starts[i + 1]; ++b) {
        if (lists.columns[b] < head) continue;
        double* to = sum.col(lists.columns[b] - head).data();
        for (Index a = lists.starts[i]; a < lists.starts[i + 1]; ++a) {
          to[lists.columns[a]] += weights[place] * (lists.values[a] * lists.values[b]);
        }
      }
    });
    return sum;
  }

  Vec group_grams(const Indices& rows, const Vec& weights, const Groups& groups) const override {
    Indices group_at;
    for (Index g = 0; g < groups.count(); ++g) group_at.resize(groups.starts[g + 1], g);
    Vec packed = Vec::Zero(groups.packed_size());
    Vec row = Vec::Zero(count(group_at));
    for_row_lists(rows, groups.members, [&](const RowLists& lists, Index i, Index place) {
      for (Index a = lists.starts[i]; a < lists.starts[i + 1]; ++a) row[lists.columns[a]] = lists.values[a];
      for (Index a = lists.starts[i]; a < lists.starts[i + 1]; ++a) {
        const Index g = group_at[lists.columns[a]];
        groups.block(packed, g).col(lists.columns[a] - groups.starts[g]) +=
            weights[place] * lists.values[a] * row.segment(groups.starts[g], groups.size(g));
      }
      for (Index a = lists.starts[i]; a < lists.starts[i + 1]; ++a) row[lists.columns[a]] = 0;
    });
    return packed;
  }

  Index block_rows(Index right_columns) const override {
    const Index most = std::max<Index>((Index{1} << 22) / right_columns, 4096);
    return cached_rows_ > 0 ? std::min(cached_rows_, most) : most;
  }

  bool is_compressed() const override { return rows() <= std::numeric_limits<std::int32_t>::max(); }

  SparseColumns by_columns(const Indices& some) const override {
    const Indices all = sequence(0, columns());
    SparseColumns copy{Indices(columns() + 1), {}, {}};
    for_selection(some, all, shift(), [&](Index, Index j, double) { ++copy.starts[j + 1]; });
    std::partial_sum(copy.starts.begin(), copy.starts.end(), copy.starts.begin());
    copy.rows.resize(copy.starts.back());
    copy.values.resize(copy.starts.back());
    Indices next = copy.starts;
    for_selection(some, all, shift(), [&](Index i, Index j, double x) {
      copy.rows[next[j]] = static_cast<std::int32_t>(i);
      copy.values[next[j]++] = x;
    });
    return copy;
  }

  std::unique_ptr<Design> take(const Indices& rows) const override {
    return design_of(select(rows, sequence(0, columns()), Vec::Zero(columns())));
  }

 private:
  // For tall and narrow X, a block of rows that stays in cache from one product to the next; else 0. Each
  // costs a search of every column, and sums of its own.
  Index cached_rows() const {
    const Index block = threshold<Index>(kRowsInCache, 4);
    const double overhead = size_product(columns(), std::max<Index>(columns() / 4, 64));
    return rows() >= 8 * block && overhead <= stored() / size_product(rows()) * kRowsInCache ? block : 0;
  }

  // It adds each pair of a row's entries once, on either side of the diagonal.
  Mat narrow_gram(const Indices& rows, const Vec& weights, const Indices& columns) const {
    const Index size = count(columns);
    const auto add = [&](Range part, MatRef out) {
      const Indices some = slice(rows, part);
      Indices ends(some.size() + 1);
      for_selection(some, columns, shift(), [&](Index i, Index, double) { ++ends[i + 1]; });
      std::partial_sum(ends.begin(), ends.end(), ends.begin());
      Eigen::VectorXi places(ends.back());
      Vec values(ends.back());
      for_selection(some, columns, shift(), [&](Index i, Index j, double x) {
        places[ends[i]] = static_cast<int>(j);
        values[ends[i]++] = x;
      });
      for (Index i = 0, first = 0; i < part.size(); first = ends[i++]) {
        for (Index b = first; b < ends[i]; ++b) {
          double* to = out.col(places[b]).data();
          const double weighted = weights[part.begin + i] * values[b];
          for (Index a = first; a <= b; ++a) to[places[a]] += weighted * values[a];
        }
      }
    };
    const Mat half = sum_over_blocks(count(rows), cached_rows_ / 4, size, size, 16 * stored(), add);
    Mat whole = half + half.transpose();
    whole.diagonal() = half.diagonal();
    return whole;
  }

  // An implicit zero cannot be shifted, so the copy stores those of the shifted columns.
  std::unique_ptr<Design> able_to_apply(const Vec& shifts) const override {
    const Indices shifted = nonzero_rows(shifts);
    const Indices full = matrix_.full_among(shifted);
    const Indices lacking =
        filtered(shifted, [&](Index j) { return !std::binary_search(full.begin(), full.end(), j); });
    if (lacking.empty()) return std::make_unique<SparseDesign>(*this);
    const RowLists stored = select(sequence(0, rows()), sequence(0, columns()), Vec::Zero(columns()));
    std::vector<RowLists::Entry> entries;
    for (Index i = 0; i < rows(); ++i) {
      auto zero = lacking.begin();
      for (Index k = stored.starts[i]; k < stored.starts[i + 1]; ++k) {
        for (; zero != lacking.end() && *zero <= stored.columns[k]; ++zero) {
          if (*zero < stored.columns[k]) entries.push_back({i, *zero, 0.0});
        }
        entries.push_back({i, stored.columns[k], stored.values[k]});
      }
      for (; zero != lacking.end(); ++zero) entries.push_back({i, *zero, 0.0});
    }
    return design_of({entries, rows()});
  }

  std::unique_ptr<Design> design_of(RowLists lists) const {
    const auto copy = std::make_shared<RowLists>(std::move(lists));
    return make_sparse_design(MatrixView::csr(copy->values.data(), copy->columns.data(), copy->starts.data(),
                                              count(copy->starts) - 1, columns(), count(copy->values)),
                              copy);
  }

  // Calls visit(place in rows, place in columns, shifted value). Neither list may repeat a number.
  template <class Visit>
  void for_selection(const Indices& rows, const Indices& columns, const Vec& shifts,
                     const Visit& visit) const {
    const bool by_rows = matrix_.by_rows();
    const Indices& lines = by_rows ? rows : columns;
    const Places places(by_rows ? columns : rows);
    for (Index l = 0; l < count(lines); ++l) {
      matrix_.for_line(lines[l], places.range, [&](Index position, double x) {
        const Index place = places[position];
        if (place < 0) return;
        if (by_rows) return visit(l, place, x - shifts[position]);
        visit(place, l, x - shifts[lines[l]]);
      });
    }
  }

  RowLists select(const Indices& rows, const Indices& columns, const Vec& shifts) const {
    std::vector<RowLists::Entry> entries;
    for_selection(rows, columns, shifts, [&](Index i, Index j, double x) { entries.push_back({i, j, x}); });
    return {entries, count(rows)};
  }

  // Calls visit(lists, row of the lists, place in rows). The lists hold as many rows as stay in cache, unless
  // each block would have to search many columns, or, with the rows out of order, all of their entries.
  template <class Visit>
  void for_row_lists(const Indices& rows, const Indices& columns, const Visit& visit) const {
    const double entries = std::max(1e5, size_product(64, count(columns)));
    const double share = std::is_sorted(rows.begin(), rows.end()) ? entries / (stored() + 1) : 1;
    const auto step = static_cast<Index>(std::min(share, 1.0) * size_product(this->rows())) + 1;
    for (Index first = 0; first < count(rows); first += step) {
      const Indices some(rows.begin() + first, rows.begin() + std::min(first + step, count(rows)));
      const RowLists lists = select(some, columns, shift());
      for (Index i = 0; i < count(some); ++i) {
        if (i % 256 == 0) checkpoint();
        visit(lists, i, first + i);
      }
    }
  }

  void for_panels(Index vectors, const std::function<void(Range)>& task) const {
    // Each panel of a CSR matrix searches every row, so there are few.
    const Index width =
        matrix_.by_rows() ? ceil_div(columns(), 4) : std::min<Index>(ceil_div(columns(), 16), 4096);
    parallel_ranges({0, columns()}, width, stored() * size_product(4 + vectors), task);
  }

  // Up to kWidth vectors, interleaved so that an entry touches one cache line; those from kPlain on meet
  // squares.
  template <int kWidth, int kPlain>
  void correlate_group(Range rows, const ConstMatRef& right, MatRef out) const {
    using Sums = std::array<double, kWidth>;
    std::vector<Sums> interleaved(rows.size());
    for (Index c = 0; c < right.cols(); ++c) {
      for (Index i = 0; i < rows.size(); ++i) interleaved[i][c] = right(i, c);
    }
    const auto add = [&](Sums& sums, Index row, double x) {
      const Sums& r = interleaved[row - rows.begin];
      for (int c = 0; c < kWidth; ++c) sums[c] += c < kPlain ? x * r[c] : (x * r[c]) * x;
    };
    // Where the sums are few beside the entries, each part of the rows keeps its own, and no row is searched.
    constexpr Index kParts = 4;
    if (matrix_.by_rows() &&
        size_product(4 * kParts, columns(), this->rows()) <= stored() * size_product(rows.size())) {
      const Index height = ceil_div(rows.size(), kParts);
      std::vector<Sums> sums(kParts * columns());
      parallel_ranges(rows, height, stored() * (4 + kWidth), [&](Range part) {
        Sums* own = &sums[(part.begin - rows.begin) / height * columns()];
        matrix_.for_block(part, {0, columns()},
                          [&](Index i, Index j, double x) { add(own[j], i, x - shift()[j]); });
      });
      for (Index c = 0; c < right.cols(); ++c) {
        for (Index part = 0; part < kParts; ++part) {
          for (Index j = 0; j < columns(); ++j) out(j, c) += sums[part * columns() + j][c];
        }
      }
      return;
    }
    for_panels(kWidth, [&](Range panel) {
      std::vector<Sums> sums(panel.size());
      if (matrix_.by_rows()) {
        matrix_.for_block(rows, panel,
                          [&](Index i, Index j, double x) { add(sums[j - panel.begin], i, x - shift()[j]); });
      } else {
        for (Index j = panel.begin; j < panel.end; ++j) {
          if (kWidth == 1 && kPlain == 1 && matrix_.is_full(j)) {
            sums[j - panel.begin][0] = ((matrix_.part_of(j, rows) - shift()[j]) * right.col(0).array()).sum();
            continue;
          }
          Sums in_registers{};
          matrix_.for_line(j, rows,
                           [&, by = shift()[j]](Index i, double x) { add(in_registers, i, x - by); });
          sums[j - panel.begin] = in_registers;
        }
      }
      for (Index c = 0; c < right.cols(); ++c) {
        for (Index j = 0; j < panel.size(); ++j) out(panel.begin + j, c) += sums[j][c];
      }
    });
  }

  // For Gram columns, where `right` is as sparse as X.
  void correlate_sparse(Range rows, const ConstMatRef& right, MatRef out) const {
    std::vector<RowLists::Entry> entries;
    for (Index c = 0; c < right.cols(); ++c) {
      for (Index i = 0; i < rows.size(); ++i) {
        if (right(i, c) != 0) entries.push_back({i, c, right(i, c)});
      }
    }
    const RowLists lists(entries, rows.size());
    for_panels(1, [&](Range panel) {
      matrix_.for_block(rows, panel, [&](Index i, Index j, double x) {
        for (Index k = lists.starts[i - rows.begin]; k < lists.starts[i - rows.begin + 1]; ++k) {
          out(j, lists.columns[k]) += (x - shift()[j]) * lists.values[k];
        }
      });
    });
  }

  Scalar scalar_;
  Compressed<T, I> matrix_;
  Index cached_rows_ = cached_rows();
  std::shared_ptr<const void> owner_;
};

// Calls `use` with null pointers to the types of the entries and of the indices.
template <class Use>
auto with_compressed(const MatrixView& X, const Use& use) {
  return with_scalar(X.scalar, [&](auto* value) {
    if (X.wide_indices) return use(value, static_cast<const std::int64_t*>(nullptr));
    return use(value, static_cast<const std::int32_t*>(nullptr));
  });
}

}  // namespace

void add_sparse_times(const MatrixView& X, const ConstMatRef& values, MatRef out) {
  with_compressed(X, [&](auto* value, auto* index) {
    const Compressed<std::decay_t<decltype(*value)>, std::decay_t<decltype(*index)>> matrix(X);
    const Index step = matrix.by_rows() ? ceil_div(X.rows, 8) : X.rows;
    parallel_ranges({0, X.rows}, step, size_product(matrix.stored(), 2 + out.cols()), [&](Range rows) {
      matrix.for_block(rows, {0, X.columns}, [&](Index i, Index j, double x) {
        if (!std::isfinite(x)) throw ColumnError(j, kNotFinite);
        for (Index c = 0; c < out.cols(); ++c) out(i, c) += x * values(j, c);
      });
    });
  });
}

std::unique_ptr<Design> make_sparse_design(const MatrixView& X, std::shared_ptr<const void> owner) {
  return with_compressed(X, [&](auto* value, auto* index) -> std::unique_ptr<Design> {
    using Stored = SparseDesign<std::decay_t<decltype(*value)>, std::decay_t<decltype(*index)>>;
    return std::make_unique<Stored>(X, std::move(owner));
  });
}

}  // namespace bestlin
