#include "design/calls.hpp"

#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kBedHeader = 3;

Index bytes_for(Index codes) { return ceil_div(codes, 4); }

void check_listed(const Index* listed, Index size, Index total, const char* what) {
  require(size >= 0 && (listed != nullptr || size == total || size == 0), "X has ", size, " ", what,
          "s and its file has ", total, "; list those that it is to have.");
  for (Index i = 0; listed != nullptr && i < size; ++i) {
    require(listed[i] >= 0 && listed[i] < total, "X lists ", what, " ", listed[i],
            "; those of its file are numbered from 0 to ", total - 1, ".");
  }
}

void append_file(const BedFile& bed, Index samples, Lines& lines) {
  const auto [bytes, size, variants] = bed;
  const auto* file = static_cast<const std::uint8_t*>(bytes);
  require(file != nullptr, "X points to no memory; pass the address of the .bed file's first byte.");
  require(size >= kBedHeader && file[0] == 0x6C && file[1] == 0x1B && file[2] <= 1,
          "X does not start as a PLINK 1 .bed file does; pass the whole file, from its first byte.");
  require(file[2] == 1, "The .bed file is sample-major; rewrite it with plink --make-bed.");
  require(samples > 0 && variants > 0 && (size - kBedHeader) % variants == 0 &&
              (size - kBedHeader) / variants == (samples - 1) / 4 + 1,
          "The .bed file has ", size, " bytes, which does not fit ", samples, " samples and ", variants,
          " variants; pass the whole file, and the numbers of lines in its .fam and .bim.");
  lines.append(file + kBedHeader, samples, variants);
}

Lines checked_lines(const MatrixView& X) {
  const MatrixView::Bed& bed = X.bed;
  Lines lines(bed.listed_variants);
  if (!bed.files) append_file({X.values, bed.size, bed.variants}, bed.samples, lines);
  for (Index i = 0; bed.files && i < count(*bed.files); ++i) append_file((*bed.files)[i], bed.samples, lines);
  check_listed(bed.listed_samples, X.rows, bed.samples, "sample");
  check_listed(bed.listed_variants, X.columns - X.covariate_columns(), bed.variants, "variant");
  for (Index j = 0; bed.missing_as != nullptr && j < X.columns - X.covariate_columns(); ++j) {
    require(bed.missing_as[j] >= 0 && bed.missing_as[j] <= 2, "A missing call of variant ", j, " is to be ",
            bed.missing_as[j], "; give a number of copies, from 0 to 2.");
  }
  return lines;
}

void pack_codes(const std::uint8_t* line, const Indices& places, std::uint8_t* to) {
  const Index* place = places.data();
  const Index whole = count(places) / 4;
  for (Index i = 0; i < whole; ++i, place += 4) {
    to[i] = static_cast<std::uint8_t>(code_at(line, place[0]) | code_at(line, place[1]) << 2U |
                                      code_at(line, place[2]) << 4U | code_at(line, place[3]) << 6U);
  }
  for (Index i = 0; i < count(places) % 4; ++i)
    to[whole] |= static_cast<std::uint8_t>(code_at(line, place[i]) << (2 * i));
}

std::vector<std::uint8_t> packed_rows(const Calls& calls, const Indices& rows) {
  const Indices places = calls.places(rows);
  const Index stride = bytes_for(count(rows));
  std::vector<std::uint8_t> packed(stride * calls.columns());
  parallel_ranges({0, calls.columns()}, 256, size_product(16, count(rows), calls.columns()), [&](Range part) {
    for (Index j = part.begin; j < part.end; ++j) pack_codes(calls.line(j), places, &packed[j * stride]);
  });
  return packed;
}

}  // namespace

Lines& Lines::append(const std::uint8_t* first, Index length, Index total) {
  stride_ = bytes_for(length);
  const Index in_place = std::max<Index>(total - ceil_div(kernels::kCallSlack, stride_), 0);
  parts_.push_back({first, total, in_place, {first + in_place * stride_, first + total * stride_}});
  parts_.back().last.resize(parts_.back().last.size() + kernels::kCallSlack);
  return *this;
}

std::vector<std::uint8_t> call_mask(const ConstVecRef& entries) {
  std::vector<std::uint8_t> mask(bytes_for(entries.size()) + kernels::kCallSlack);
  for (Index i = 0; i < entries.size(); ++i)
    mask[i / 4] |= static_cast<std::uint8_t>((entries[i] != 0 ? 1U : 0U) << (i % 4 * 2));
  return mask;
}

Census::Census(Lines lines, Index samples, Index columns, const double* means)
    : lines_(std::move(lines)),
      samples_(samples),
      means_(means),
      everyone_(call_mask(Vec::Ones(samples))),
      entries_(columns) {}

void Census::prepare(const Indices& columns) const {
  const Indices needed = filtered(columns, [&](Index j) { return !is_counted(j); });
  std::vector<const std::uint8_t*> starts;
  for (const Index j : needed) starts.push_back(lines_[j]);
  Indices counts(3 * needed.size());
  kernels::active().calls.tally({starts.data(), count(starts), samples_}, everyone_.data(), counts.data());
  for (Index i = 0; i < count(needed); ++i) {
    const Index called = samples_ - counts[3 * i];
    const Index copies = 2 * (called - counts[3 * i + 2]) - counts[3 * i + 1];
    Entry& entry = entries_[needed[i]];
    const double own = called > 0 ? size_product(copies) / size_product(called) : 0.0;
    entry.mean.store(means_ != nullptr ? means_[needed[i]] : own, std::memory_order_relaxed);
    entry.missing.store(counts[3 * i], std::memory_order_release);
  }
}

Calls::Calls(const MatrixView& X)
    : rows_(X.rows),
      columns_(X.columns - X.covariate_columns()),
      samples_(X.bed.listed_samples),
      lines_(checked_lines(X)),
      census_(std::make_shared<const Census>(lines_, X.bed.samples, columns_, X.bed.missing_as)) {
  is_shuffled_ = samples_ != nullptr && !std::is_sorted(samples_, samples_ + rows_);
}

Calls::Calls(const Calls& all, const Indices& rows)
    : rows_(count(rows)),
      columns_(all.columns_),
      copy_(std::make_shared<const std::vector<std::uint8_t>>(packed_rows(all, rows))),
      lines_(Lines(nullptr).append(copy_->data(), rows_, columns_)),
      census_(all.census_) {}

Indices Calls::places(Indices rows) const {
  for (Index& row : rows) row = place(row);
  return rows;
}

bool Calls::repeats_a_sample() const {
  if (samples_ == nullptr) return false;
  Indices distinct(samples_, samples_ + rows_);
  sort_unique(distinct);
  return count(distinct) < rows_;
}

// Lines are short, so tall blocks stream best. Each block of a shuffled list spans the whole of them.
Index Calls::block_rows(Index right_columns) const {
  const Index doubles = Index{1} << (is_shuffled_ ? 23 : 19);
  return std::max<Index>(doubles / right_columns / 2048 * 2048, 512);
}

Strip::Strip(const Calls& calls, Range rows, double cost)
    : calls_(calls), places_(calls.places(sequence(rows.begin, rows.end))) {
  constexpr double kPacking = 20;  // Moving one code takes as long as so many multiply-adds in vectors.
  const auto [lowest, highest] = std::minmax_element(places_.begin(), places_.end());
  first_ = *lowest / 4 * 4;
  length_ = *highest + 1 - first_;
  is_packed_ = size_product(length_) * cost > size_product(rows.size()) * (cost + kPacking);
  if (is_packed_) length_ = rows.size();
}

Strip::Panel Strip::panel(const Indices& columns) const {
  const Index stride = bytes_for(length_);
  Panel panel{};
  if (is_packed_) panel.packed.resize(stride * count(columns) + kernels::kCallSlack);
  for (Index j = 0; j < count(columns); ++j) {
    const std::uint8_t* line = calls_.line(columns[j]);
    if (is_packed_) pack_codes(line, places_, &panel.packed[j * stride]);
    panel.starts.push_back(is_packed_ ? &panel.packed[j * stride] : line + first_ / 4);
  }
  panel.lines = {panel.starts.data(), count(columns), length_};
  return panel;
}

}  // namespace bestlin
