// Loops over two-bit codes, which become doubles only in registers. The including file defines CallValues,
// call_values() and decode(), which gives one of the vectors that eight codes fill.

constexpr int kCallVectors = 8 / kLanes;

template <int kColumns>
__attribute__((noinline)) void correlate_call_tile(const CallProduct& p, Count line, Count begin, Count end,
                                                   Count column, Count count) {
  if constexpr (kColumns > 1) {
    if (count < kColumns) return correlate_call_tile<kColumns - 1>(p, line, begin, end, column, count);
  }
  const std::uint8_t* codes[kTile];
  CallValues values[kTile];
  for (int l = 0; l < kTile; ++l) {
    const Count own = least(line + l, p.lines.count - 1);  // A short tile repeats its last line.
    codes[l] = p.lines.starts[own];
    values[l] = call_values(p.values + kCodes * own);
  }
  const double* right = p.right + column * p.right_stride;
  Lanes sums[kColumns][kTile] = {};
  for (Count group = begin; group < end; group += kCallGroup) {
    for (int l = 0; l < kTile; ++l)
      prefetch(p.lines.starts[least(line + kTile + l, p.lines.count - 1)], group / 4);
    const Count last = (least(group + kCallGroup, end) + 3) / 4;
    for (Count byte = group / 4; byte < last; byte += 2) {
#pragma GCC unroll 4
      for (int v = 0; v < kCallVectors; ++v) {
        Lanes r[kColumns];
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c) r[c] = load(right + c * p.right_stride + 4 * byte + v * kLanes);
#pragma GCC unroll 8
        for (int l = 0; l < kTile; ++l) {
          const Lanes x = decode(values[l], codes[l] + byte, v);
#pragma GCC unroll 8
          for (int c = 0; c < kColumns; ++c) sums[c][l] += x * r[c];
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int c = 0; c < kColumns; ++c) {
    double totals[kTile];
    sum_lanes(sums[c][0], sums[c][1], sums[c][2], sums[c][3], totals);
    double* out = p.out + line + (column + c) * p.out_stride;
    for (Count l = 0; l < least(kTile, p.lines.count - line); ++l) out[l] += totals[l];
  }
}

inline void correlate_calls(const CallProduct& p) {
  // The lines' values take four registers, which leaves room for fewer sums than along() has.
  constexpr int kMost = kTileColumns > 3 ? kTileColumns - 1 : kTileColumns;
  for (Count first = 0; first < p.columns; first += kPanelColumns) {
    const Count last = least(first + kPanelColumns, p.columns);
    const Count run = kRun * (kPanelColumns / (last - first));
    for (Count begin = 0; begin < p.lines.length; begin += run) {
      for (Count line = 0; line < p.lines.count; line += kTile) {
        Count column = first;
        for (Count groups = (last - first + kMost - 1) / kMost; groups > 0; --groups) {
          const Count count = (last - column + groups - 1) / groups;
          correlate_call_tile<kMost>(p, line, begin, least(begin + run, p.lines.length), column, count);
          column += count;
        }
      }
    }
  }
}

using CallBits = std::uint64_t __attribute__((vector_size(sizeof(Lanes))));

// Adds neighbouring fields of `width` bits. `lower` has the first of each pair.
inline CallBits add_fields(CallBits fields, unsigned width, std::uint64_t lower) {
  return (fields & lower) + ((fields >> width) & lower);
}

inline Count sum_of_bytes(CallBits bytes) {
  const CallBits words = add_fields(bytes, 8, 0x00FF00FF00FF00FFU);
  std::uint64_t sum = 0;
  for (Count i = 0; i < kLanes; ++i) sum += words[i];
  return static_cast<Count>((sum * 0x0001000100010001U) >> 48U);
}

// Bits are counted in fields that widen only when they are full, which needs no instruction of its own.
inline void tally_calls(const CallLines& lines, const std::uint8_t* mask, Count* counts) {
  constexpr Count kStep = sizeof(CallBits);
  constexpr Count kPerPair = 3 * kStep;      // Three vectors fill fields of two bits,
  constexpr Count kPerByte = 21 * kPerPair;  // and 21 such sums the bytes.
  const Count size = (lines.length + 3) / 4;
  for (Count line = 0; line < lines.count; ++line, counts += 3) {
    const std::uint8_t* codes = lines.starts[line];
    const std::uint8_t* next = lines.starts[least(line + 1, lines.count - 1)];
    Count totals[3] = {};  // Of the lower bits, the upper bits and both.
    for (Count begin = 0; begin < size; begin += kPerByte) {
      CallBits bytes[3] = {};
      for (Count first = begin; first < least(begin + kPerByte, size); first += kPerPair) {
        CallBits pairs[3] = {};
#pragma GCC unroll 3
        for (Count i = first; i < first + kPerPair; i += kStep) {
          if (i >= size) break;
          prefetch(next, i);
          const auto bits = CallBits(load_sums(codes + i));
          const auto counted = CallBits(load_sums(mask + i));
          pairs[0] += bits & counted;
          pairs[1] += (bits >> 1U) & counted;
          pairs[2] += bits & (bits >> 1U) & counted;
        }
        for (int k = 0; k < 3; ++k)
          bytes[k] += add_fields(add_fields(pairs[k], 2, 0x3333333333333333U), 4, 0x0F0F0F0F0F0F0F0FU);
      }
      for (int k = 0; k < 3; ++k) totals[k] += sum_of_bytes(bytes[k]);
    }
    counts[0] = totals[0] - totals[2];
    counts[1] = totals[1] - totals[2];
    counts[2] = totals[2];
  }
}

inline void unpack_calls(const std::uint8_t* line, Count length, const double* four, double* out) {
  const CallValues values = call_values(four);
  for (Count i = 0; i < length / 8; ++i) {
#pragma GCC unroll 4
    for (int v = 0; v < kCallVectors; ++v) store(out + 8 * i + v * kLanes, decode(values, line + 2 * i, v));
  }
}
