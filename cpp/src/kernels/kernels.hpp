// The table of single-threaded SIMD kernels for one instruction set.
//
// Files that are compiled with wider -m flags include this header, so it must define no function:
// the linker could otherwise pick their copy for code that runs on an older CPU.
#pragma once

#include <cstdint>

namespace bestlin::kernels {

using Count = std::int64_t;

// A product of a block of X with thin matrices of doubles. A "line" is a contiguous run of X: a column
// if X is column-major, else a row. Each entry has `shift` subtracted as it is read.
struct Product {
  const void* x = nullptr;
  Count stride = 0;
  Count lines = 0;
  Count length = 0;
  const double* shift = nullptr;
  const double* factor = nullptr;  // Along the line: monomial kernels read x * factor − shift.
  const double* right = nullptr;   // Column-major.
  Count right_stride = 0;
  Count columns = 0;
  Count squared = 0;      // The last `squared` of the columns meet the squares of the entries.
  double* out = nullptr;  // Column-major; added to.
  Count out_stride = 0;
};

using ProductKernel = void (*)(const Product&);

// Rounds a block of X to bytes: (x − base) × inverse_step, held to 0 … 255. Both have an entry for each
// column.
struct Encoding {
  const void* x;
  Count stride;
  Count lines;
  Count length;
  const double* base;
  const double* inverse_step;
  std::uint8_t* bytes;
  Count byte_stride;
  double* squared_errors;  // For each column, in steps; added to.
  Product moments;  // Unless it has no `right`: the block's product with w and wy, and its squares' with w.
};

// out += Bᵀ R diag(scales), exactly, for a block B of bytes and whole numbers R. Signed bytes are read as
// their value plus 128.
struct ByteProduct {
  const std::uint8_t* bytes;
  Count stride;
  Count lines;
  Count length;
  bool is_signed;
  const std::int16_t* right;  // Column-major, and followed by zeros up to a multiple of kWordPadding rows.
  Count right_stride;
  Count columns;
  const double* scales;
  double* out;
  Count out_stride;
};

constexpr int kLargestWord = 8191;  // 512 sums of two products with bytes then fit in 32 bits.
constexpr Count kWordPadding = 32;

using ByteKernel = void (*)(const ByteProduct&);

// Lines of two-bit codes, four to a byte, with the first in the lowest bits. Kernels read them in whole
// groups, so each is followed by kCallSlack readable bytes, and what it meets is filled up with zeros.
struct CallLines {
  const std::uint8_t* const* starts;
  Count count;
  Count length;  // In codes.
};

constexpr Count kCallGroup = 256;  // A cache line of codes.
constexpr Count kCallSlack = 64;
constexpr int kCodes = 4;

// out += Xᵀ right, where X has the value of each code.
struct CallProduct {
  CallLines lines;
  const double* values;  // kCodes for each line.
  const double* right;   // Column-major, and followed by zeros up to a multiple of 8 rows.
  Count right_stride;
  Count columns;
  double* out;
  Count out_stride;
};

// The same in whole numbers. The codes stand for 0, the line's `missing` byte, kCallStep and twice that.
struct CallByteProduct {
  CallLines lines;
  const std::uint8_t* missing;
  // As in ByteProduct, but with zeros up to a multiple of kCallGroup rows. In each group, row 8 i + s is at
  // place 32 s + i, where a shift of 16-bit lanes finds its code.
  const std::int16_t* right;
  Count right_stride;
  Count columns;
  const double* scales;
  double* out;
  Count out_stride;
};

constexpr int kCallStep = 127;

struct CallTable {
  void (*correlate)(const CallProduct&);
  // Writes how often each line has the codes 1, 2 and 3, where `mask` has the code 1. The rest of it is 0.
  void (*tally)(const CallLines& lines, const std::uint8_t* mask, Count* counts);
  // Writes the values of the first `length` codes, a multiple of 8.
  void (*unpack)(const std::uint8_t* line, Count length, const double* values, double* out);
};

struct ByteTable {
  ByteKernel correlate[2];  // By Order.
  void (*correlate_calls)(const CallByteProduct&);
};

// The best column to exchange for one chosen column. See Regressions for the symbols.
struct ExchangeScan {
  const double* weights;      // Of the chosen column, in each candidate's regression on the support.
  const double* correlation;  // g
  const double* variance;     // d
  const double* floor;        // A candidate needs more variance than this.
  Count count;
  double beta_over_h;
  double one_over_h;
  bool positive;
};

// The posterior odds of each candidate for one place in a support, against the likeliest:
// ((base + its RSS) / (base + the least RSS))^(−power). They are 0 below the floor.
struct OddsScan {
  ExchangeScan exchange;
  double margin;  // Added to every floor.
  double rss;     // With the place empty.
  double least_rss;
  double base;
  double power;
  double* odds;
  double* coefs;  // Each candidate's coefficient, times its odds.
};

struct Odds {
  double sum;
  double best_rss;
};

// Looks for pairs of columns (j, l), with l < j, that may gain more than j `needs` from its partner. Their
// Gram entry is gram[l, j] − shared[j] shared[l].
struct PairScan {
  const double* gram;
  Count stride;
  const double* shared;
  const double* variance;
  const double* correlation;
  const double* inverse;  // Of the variance.
  const double* needs;    // Positive.
  const double* margins;  // For each j, the error in a partner's variance.
  Count first_j, end_j;
  Count first_l, end_l;
  Count* found;  // Gets each j that may have such a partner.
};

constexpr double kLargestExponent = 300;

// The logistic loss of some rows, with y either 0 or 1.
struct LogisticRows {
  const double* u;
  const double* y;
  const double* weights;
  double* neg_gradient;
  double* curvature;
  Count count;
};

struct Table {
  const char* name;
  ProductKernel correlate[2][4];  // XᵀR, by Order and Scalar.
  ProductKernel multiply[2][4];   // XV.
  // Xᵀr for the `lines` listed columns of a column-major X, by Scalar.
  void (*correlate_listed[4])(const Product&, const Count* listed);
  ProductKernel correlate_monomials;
  ProductKernel transposed_times;  // AᵀB for column-major doubles, with no shift.
  ProductKernel times;             // AB.

  // out += Σ weights[i] * matrix[:, columns[i]]
  void (*add_columns)(double* out, Count length, const double* matrix, Count stride, const Count* columns,
                      const double* weights, Count count);
  // matrix += left * rightᵀ
  void (*rank_one)(double* matrix, Count stride, const double* left, Count length, const double* right,
                   Count columns);
  // Writes each candidate's gain to `gains`, and returns the largest.
  double (*exchange_gains)(const ExchangeScan& scan, double* gains);
  Odds (*odds)(const OddsScan& scan);
  Count (*pairs)(const PairScan& scan);  // Returns how many it found.

  void (*exponentials)(double* values, Count count);
  void (*logarithms)(double* values, Count count);
  double (*logistic)(const LogisticRows& rows);  // Returns the weighted sum.

  void (*encode[2][2])(const Encoding&);  // By Order, and for double and float.
  ByteTable bytes;
  CallTable calls;
};

const Table& active();
const ByteTable& active_for_bytes();  // The active level's, with VNNI where the CPU has it.

extern const Table kBaseline;
extern const Table kAvx2;
extern const Table kAvx512;
extern const ByteTable kAvx512Vnni;

}  // namespace bestlin::kernels
