// The genotype calls of a PLINK file, which stay at two bits each.
#pragma once

#include <atomic>

#include "design/sketch.hpp"

namespace bestlin {

// Codes 0, 2 and 3 are two, one and no copies of allele 1.
constexpr unsigned kMissingCall = 1;

inline unsigned code_at(const std::uint8_t* line, Index place) {
  const auto at = static_cast<std::uint64_t>(place);
  return (line[at / 4] >> (at % 4 * 2)) & 3U;
}

// A line of codes for each column, with room after it for a kernel to read on.
class Lines {
 public:
  // `listed` picks the columns among all the lines, unless it is null.
  explicit Lines(const Index* listed) : listed_(listed) {}
  // Adds `total` lines of `length` codes.
  Lines& append(const std::uint8_t* first, Index length, Index total);

  const std::uint8_t* operator[](Index column) const {
    Index line = listed_ != nullptr ? listed_[column] : column;
    const Part* part = parts_.data();
    for (; line >= part->total; ++part) line -= part->total;
    return line < part->in_place ? part->first + line * stride_
                                 : &part->last[(line - part->in_place) * stride_];
  }

 private:
  struct Part {
    const std::uint8_t* first;
    Index total;
    Index in_place;
    std::vector<std::uint8_t> last;  // A copy of the others, since a mapped file may end with its last page.
  };

  const Index* listed_;
  Index stride_ = 0;
  std::vector<Part> parts_;
};

// A mask for CallTable::tally(), of the entries that are not 0.
std::vector<std::uint8_t> call_mask(const ConstVecRef& entries);

// What a whole file says of each column's variant. A variant is counted when it is first needed, so that a
// prediction reads only its own, and a fit finds the line in cache for its first product.
class Census {
 public:
  // `means` stand in for the file's own, unless that is null.
  Census(Lines lines, Index samples, Index columns, const double* means);

  double mean(Index column) const { return counted(column).mean.load(std::memory_order_relaxed); }
  Index missing(Index column) const { return counted(column).missing.load(std::memory_order_relaxed); }
  // Counts those of the columns that need it, which streams better than one at a time.
  void prepare(const Indices& columns) const;

 private:
  // Threads that count the same variant write the same numbers.
  struct Entry {
    std::atomic<Index> missing{-1};
    std::atomic<double> mean{0};
  };

  bool is_counted(Index column) const {
    return entries_[column].missing.load(std::memory_order_acquire) >= 0;
  }
  const Entry& counted(Index column) const {
    if (!is_counted(column)) prepare({column});
    return entries_[column];
  }

  Lines lines_;
  Index samples_;
  const double* means_;
  std::vector<std::uint8_t> everyone_;
  mutable std::vector<Entry> entries_;
};

// The selected samples and variants.
class Calls {
 public:
  // Checks the view, and ignores its covariates.
  explicit Calls(const MatrixView& X);
  // A copy of some rows, with the same means.
  Calls(const Calls& all, const Indices& rows);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  const Census& census() const { return *census_; }
  const std::uint8_t* line(Index column) const { return lines_[column]; }
  // Where a row is in each line.
  Index place(Index row) const { return samples_ != nullptr ? samples_[row] : row; }
  Indices places(Indices rows) const;
  bool repeats_a_sample() const;

  // The number of rows worth taking together in a pass with so many vectors.
  Index block_rows(Index right_columns) const;

 private:
  Index rows_;
  Index columns_;
  const Index* samples_ = nullptr;
  bool is_shuffled_ = false;
  std::shared_ptr<const std::vector<std::uint8_t>> copy_;
  Lines lines_;
  std::shared_ptr<const Census> census_;
};

// A range of rows as the kernels read it. That is in place, where the samples between them meet zeros, unless
// those are so many that it is quicker to pack the rows anew.
class Strip {
 public:
  // `cost` is that of a product with one code, in multiply-adds.
  Strip(const Calls& calls, Range rows, double cost);

  Index length() const { return length_; }
  // Where the range's row i is in the strip.
  Index place(Index i) const { return is_packed_ ? i : places_[i] - first_; }

  // The strip's part of some columns.
  struct Panel {
    std::vector<const std::uint8_t*> starts;
    std::vector<std::uint8_t> packed;
    kernels::CallLines lines;
  };
  Panel panel(const Indices& columns) const;

 private:
  const Calls& calls_;
  Indices places_;
  Index first_;
  Index length_;
  bool is_packed_;
};

std::unique_ptr<Sketch> make_call_sketch(std::shared_ptr<const Calls> calls);

}  // namespace bestlin
