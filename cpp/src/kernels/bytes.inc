// Exact products of bytes with 16-bit numbers, which take a quarter of the time of doubles. The including
// file defines Sums (32-bit lanes, or pairs of 16-bit ones), kByteColumns, widen(), add_pair_products(),
// call_table() and call_bytes().

constexpr Count kSums = sizeof(Sums) / sizeof(std::int32_t);
constexpr Count kWords = 2 * kSums;
constexpr int kByteTile = 4;

constexpr Count fewer(Count a, Count b) { return a < b ? a : b; }

inline Sums load_sums(const void* from) {
  Sums value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// The two halves, added. Doubles hold such sums exactly.
inline Lanes as_doubles(Sums sums) {
  using Half = std::int32_t __attribute__((vector_size(sizeof(Sums) / 2)));
  Half halves[2];
  __builtin_memcpy(halves, &sums, sizeof halves);
  return __builtin_convertvector(halves[0], Lanes) + __builtin_convertvector(halves[1], Lanes);
}

template <template <int> class Loop, int kColumns = kByteColumns, class... Arguments>
inline void for_byte_columns(Count column, Count end, const Arguments&... arguments) {
  for (; column + kColumns <= end; column += kColumns) Loop<kColumns>::run(column, arguments...);
  if constexpr (kColumns > 1) for_byte_columns<Loop, kColumns - 1>(column, end, arguments...);
}

// Four lines of a column-major block, widened to 16 bits.
constexpr Count kWordRun = 2048;
struct WordLines {
  alignas(64) std::int16_t words[kWordRun / kWords][kByteTile][kWords];
  Count vectors;
  Count line;
  Count lines;
  Count position;
};

template <int kColumns>
struct BytesAlong {
  __attribute__((noinline)) static void run(Count column, const ByteProduct& p, const WordLines& tile) {
    const std::int16_t* right = p.right + column * p.right_stride + tile.position;
    Sums sums[kColumns][kByteTile] = {};
    for (Count v = 0; v < tile.vectors; ++v) {
      Sums r[kColumns];
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) r[c] = load_sums(right + c * p.right_stride + v * kWords);
#pragma GCC unroll 8
      for (int l = 0; l < kByteTile; ++l) {
        const Sums x = load_sums(tile.words[v][l]);
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c) sums[c][l] = add_pair_products(sums[c][l], x, r[c]);
      }
    }
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) {
      double totals[kByteTile];
      sum_lanes(as_doubles(sums[c][0]), as_doubles(sums[c][1]), as_doubles(sums[c][2]),
                as_doubles(sums[c][3]), totals);
      double* out = p.out + tile.line + (column + c) * p.out_stride;
      for (Count l = 0; l < tile.lines; ++l) out[l] += totals[l] * p.scales[column + c];
    }
  }
};

inline void correlate_byte_columns(const ByteProduct& p) {
  const Sums flip = Sums{} + (p.is_signed ? 0x00800080 : 0);
  WordLines tile;
  for (tile.position = 0; tile.position < p.length; tile.position += kWordRun) {
    const Count length = fewer(kWordRun, p.length - tile.position);
    const Count whole = length / kWords;
    tile.vectors = (length + kWords - 1) / kWords;
    for (tile.line = 0; tile.line < p.lines; tile.line += kByteTile) {
      tile.lines = fewer(kByteTile, p.lines - tile.line);
      for (Count l = 0; l < kByteTile; ++l) {
        const std::uint8_t* from =
            p.bytes + (tile.line + fewer(l, tile.lines - 1)) * p.stride + tile.position;
        const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(from) + kByteTile * p.stride;
        for (Count i = 0; i < length; i += 64)
          __builtin_prefetch(reinterpret_cast<const char*>(next + i), 0, 2);
        for (Count v = 0; v < whole; ++v) {
          const Sums words = widen(from + v * kWords) ^ flip;
          __builtin_memcpy(tile.words[v][l], &words, sizeof words);
        }
        for (Count i = whole * kWords; i < tile.vectors * kWords; ++i)
          tile.words[whole][l][i % kWords] =
              static_cast<std::int16_t>(i < length ? from[i] ^ (flip[0] & 0xFF) : 0);
      }
      for_byte_columns<BytesAlong>(0, p.columns, p, tile);
    }
  }
}

// Fills one line of a tile from two-bit codes.
inline void widen_calls(const std::uint8_t* from, std::uint8_t missing, Count l, WordLines& tile) {
  using Words = std::uint16_t __attribute__((vector_size(sizeof(Sums))));
  constexpr Count kParts = kCallGroup / 8 / kWords;  // Vectors in a group's bytes.
  const Sums table = call_table(missing);
  for (Count first = 0; first < tile.vectors; first += 8 * kParts, from += kCallGroup / 4) {
    for (Count part = 0; part < kParts; ++part) {
      const auto codes = Words(load_sums(from + part * sizeof(Sums)));
#pragma GCC unroll 8
      for (int s = 0; s < 8; ++s) {
        const Sums words = call_bytes(table, Sums((codes >> (2 * s)) & 3));
        __builtin_memcpy(tile.words[first + s * kParts + part][l], &words, sizeof words);
      }
    }
  }
}

inline void correlate_call_bytes(const CallByteProduct& p) {
  const ByteProduct rest{nullptr,        0,         0,        0,     false,       p.right,
                         p.right_stride, p.columns, p.scales, p.out, p.out_stride};
  const CallLines& lines = p.lines;
  // With few columns memory sets the pace, and it likes a line to be read to its end.
  const Count span = p.columns <= kByteColumns ? 16 * kWordRun : kWordRun;
  WordLines tile;
  for (Count begin = 0; begin < lines.length; begin += span) {
    for (tile.line = 0; tile.line < lines.count; tile.line += kByteTile) {
      tile.lines = fewer(kByteTile, lines.count - tile.line);
      for (tile.position = begin; tile.position < fewer(begin + span, lines.length);
           tile.position += kWordRun) {
        const Count groups = (fewer(kWordRun, lines.length - tile.position) + kCallGroup - 1) / kCallGroup;
        tile.vectors = groups * kCallGroup / kWords;
        for (Count l = 0; l < kByteTile; ++l) {
          const Count line = fewer(tile.line + l, lines.count - 1);
          const std::uint8_t* next =
              lines.starts[fewer(line + kByteTile, lines.count - 1)] + tile.position / 4;
          for (Count g = 0; g <= groups; ++g) __builtin_prefetch(next + g * kCallGroup / 4, 0, 2);
          widen_calls(lines.starts[line] + tile.position / 4, p.missing[line], l, tile);
        }
        for_byte_columns<BytesAlong>(0, p.columns, rest, tile);
      }
    }
  }
}

// A strip of a row-major block, with each pair of rows interleaved. Lane l of vector v is column 4 l + v.
constexpr Count kStripPairs = 64;
constexpr Count kStripBytes = sizeof(Sums);
struct WordStrip {
  Sums pairs[kStripPairs][kByteTile];
  Count depth;
  Count line;
  Count position;
  Count width;
};

template <int kColumns>
struct BytesAcross {
  __attribute__((noinline)) static void run(Count column, const ByteProduct& p, const WordStrip& strip) {
    const std::int16_t* right = p.right + column * p.right_stride + strip.line;
    Sums sums[kColumns][kByteTile] = {};
    for (Count pair = 0; pair < strip.depth; ++pair) {
      Sums r[kColumns];
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) {
        std::int32_t two = 0;
        __builtin_memcpy(&two, right + c * p.right_stride + 2 * pair, sizeof two);
        r[c] = Sums{} + two;
      }
#pragma GCC unroll 8
      for (int v = 0; v < kByteTile; ++v) {
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c)
          sums[c][v] = add_pair_products(sums[c][v], strip.pairs[pair][v], r[c]);
      }
    }
    std::int32_t lanes[kColumns][kByteTile][kSums];
    __builtin_memcpy(lanes, sums, sizeof lanes);
    for (int c = 0; c < kColumns; ++c) {
      std::int32_t in_order[kStripBytes];
      for (Count l = 0; l < kSums; ++l) {
        for (int v = 0; v < kByteTile; ++v) in_order[kByteTile * l + v] = lanes[c][v][l];
      }
      double* out = p.out + strip.position + (column + c) * p.out_stride;
      const double scale = p.scales[column + c];
      const Count width = strip.width;
      for (Count j = 0; j < width; ++j) out[j] += in_order[j] * scale;
    }
  }
};

inline void correlate_byte_rows(const ByteProduct& p) {
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Sums))));
  const Bits flip = Bits{} + (p.is_signed ? 0x80808080U : 0U);
  WordStrip strip;
  const auto row = [&](Count line) {
    const std::uint8_t* from = p.bytes + fewer(line, p.lines - 1) * p.stride + strip.position;
    __builtin_prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(from) + 128), 0, 2);
    Bits bits = {};
    if (strip.width == kStripBytes) {
      __builtin_memcpy(&bits, from, sizeof bits);
    } else {
      std::uint8_t some[kStripBytes] = {};
      for (Count j = 0; j < strip.width; ++j) some[j] = from[j];
      __builtin_memcpy(&bits, some, sizeof bits);
    }
    return bits ^ flip;
  };
  // With few columns memory sets the pace, and it keeps up with fewer streams.
  const Count pairs = p.columns <= kByteColumns ? kStripPairs / 4 : kStripPairs;
  for (strip.line = 0; strip.line < p.lines; strip.line += 2 * pairs) {
    strip.depth = fewer(pairs, (p.lines - strip.line + 1) / 2);
    for (strip.position = 0; strip.position < p.length; strip.position += kStripBytes) {
      strip.width = fewer(kStripBytes, p.length - strip.position);
      for (Count pair = 0; pair < strip.depth; ++pair) {
        const Bits upper = row(strip.line + 2 * pair);
        const Bits lower = row(strip.line + 2 * pair + 1);
        const Bits first = (upper & 0xFFFFU) | (lower << 16U);
        const Bits second = (upper >> 16U) | (lower & 0xFFFF0000U);
        const Bits words[] = {first & 0x00FF00FFU, (first >> 8U) & 0x00FF00FFU, second & 0x00FF00FFU,
                              (second >> 8U) & 0x00FF00FFU};
#pragma GCC unroll 4
        for (int v = 0; v < kByteTile; ++v) strip.pairs[pair][v] = load_sums(&words[v]);
      }
      for_byte_columns<BytesAcross>(0, p.columns, p, strip);
    }
  }
}

constexpr ByteTable kByteTable{{correlate_byte_rows, correlate_byte_columns}, correlate_call_bytes};
