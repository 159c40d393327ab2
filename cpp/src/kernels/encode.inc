// Rounding X to bytes. The moments of one target are summed in the same loop, so that all the arithmetic
// overlaps the read. Any other product comes first and leaves the block in cache, and this fetches the next.
#include "kernels/tiles.inc"

// Stores the bytes, and returns the errors. A NaN becomes 0.
inline Lanes encode_lanes(Lanes steps, std::uint8_t* to) {
  return steps - round_to_bytes(within_a_byte(steps), to);
}

// What is summed for one column: the squared errors, and the three moments.
struct Encoded {
  Lanes sums[4] = {};

  template <bool kMoments>
  __attribute__((always_inline)) void add(Lanes x, Lanes base, Lanes inverse, Lanes shift, Lanes weight,
                                          Lanes target, std::uint8_t* to) {
    const Lanes error = encode_lanes((x - base) * inverse, to);
    sums[3] += error * error;
    if constexpr (kMoments) {
      const Lanes weighted = (x - shift) * weight;
      sums[0] += weighted;
      sums[1] += (x - shift) * target;
      sums[2] += weighted * (x - shift);
    }
  }
};

// One entry, of the given row and column.
template <bool kMoments>
inline void encode_one(const Encoding& e, double x, Count row, Count column, std::uint8_t* to) {
  std::uint8_t bytes[kLanes];
  const double error = encode_lanes(broadcast((x - e.base[column]) * e.inverse_step[column]), bytes)[0];
  *to = bytes[0];
  e.squared_errors[column] += error * error;
  if constexpr (kMoments) {
    const Product& m = e.moments;
    const double d = x - m.shift[column];
    for (int c = 0; c < 3; ++c)
      m.out[column + c * m.out_stride] += term(d, m.right[row + c * m.right_stride], c == 2);
  }
}

constexpr int kEncodedColumns = kLanes == 8 ? 4 : 2;  // As many as the registers hold.

// The columns lie `apart`, so that each continues a long stream.
template <class T, bool kMoments, int kColumns>
inline void encode_some_columns(const Encoding e, Count first, Count apart) {
  const Product& m = e.moments;
  const T* const x = static_cast<const T*>(e.x) + first * e.stride;
  std::uint8_t* const to = e.bytes + first * e.byte_stride;
  const Lookahead ahead = kMoments ? look_ahead(32 * kPerCacheLine<T>, 0, e.length, e.stride)
                                   : Lookahead{0, 0, e.lines * e.stride};
  Encoded columns[kColumns];
  Lanes base[kColumns], inverse[kColumns], shift[kColumns];
  for (int c = 0; c < kColumns; ++c) {
    base[c] = broadcast(e.base[first + c * apart]);
    inverse[c] = broadcast(e.inverse_step[first + c * apart]);
    shift[c] = broadcast(kMoments ? m.shift[first + c * apart] : 0.0);
  }
  Count i = 0;
  for (; i + kLanes <= e.length; i += kLanes) {
    const Lanes weight = kMoments ? load(m.right + i) : Lanes{};
    const Lanes target = kMoments ? load(m.right + m.right_stride + i) : Lanes{};
#pragma GCC unroll 4
    for (int c = 0; c < kColumns; ++c) {
      const T* from = x + c * apart * e.stride + i;
      if (i % kPerCacheLine<T> == 0) prefetch(from, ahead.at(i));
      columns[c].template add<kMoments>(load(from), base[c], inverse[c], shift[c], weight, target,
                                        to + c * apart * e.byte_stride + i);
    }
  }
#pragma GCC unroll 4
  for (int c = 0; c < kColumns; ++c) {
    const Count column = first + c * apart;
    double totals[4];
    sum_lanes(columns[c].sums[0], columns[c].sums[1], columns[c].sums[2], columns[c].sums[3], totals);
    e.squared_errors[column] += totals[3];
    for (int moment = 0; kMoments && moment < 3; ++moment)
      m.out[column + moment * m.out_stride] += totals[moment];
    for (Count row = i; row < e.length; ++row)
      encode_one<kMoments>(e, x[c * apart * e.stride + row], row, column,
                           to + c * apart * e.byte_stride + row);
  }
}

template <class T, bool kMoments>
void encode_columns(const Encoding& block) {
  const Count apart = block.lines / kEncodedColumns;
  for (Count l = 0; l < apart; ++l) encode_some_columns<T, kMoments, kEncodedColumns>(block, l, apart);
  for (Count l = apart * kEncodedColumns; l < block.lines; ++l)
    encode_some_columns<T, kMoments, 1>(block, l, 0);
}

template <class T, bool kMoments, int kRows>
inline void encode_some_rows(const Encoding e, Count first) {
  const Product& m = e.moments;
  const T* const x = static_cast<const T*>(e.x) + first * e.stride;
  std::uint8_t* const to = e.bytes + first * e.byte_stride;
  const Lookahead ahead = kMoments ? look_ahead(16 * kPerCacheLine<T>, 0, e.length, kRows * e.stride)
                                   : Lookahead{0, 0, e.lines * e.stride};
  double weights[kRows] = {}, targets[kRows] = {};
  for (int l = 0; kMoments && l < kRows; ++l) {
    weights[l] = m.right[first + l];
    targets[l] = m.right[m.right_stride + first + l];
  }
  Count i = 0;
  for (; i + kLanes <= e.length; i += kLanes) {
    const Lanes base = load(e.base + i);
    const Lanes inverse = load(e.inverse_step + i);
    const Lanes shift = kMoments ? load(m.shift + i) : Lanes{};
    Encoded columns;
#pragma GCC unroll 8
    for (int l = 0; l < kRows; ++l) {
      if (i % kPerCacheLine<T> == 0) prefetch(x + l * e.stride + i, ahead.at(i));
      columns.add<kMoments>(load(x + l * e.stride + i), base, inverse, shift, broadcast(weights[l]),
                            broadcast(targets[l]), to + l * e.byte_stride + i);
    }
    store(e.squared_errors + i, load(e.squared_errors + i) + columns.sums[3]);
#pragma GCC unroll 4
    for (int moment = 0; moment < (kMoments ? 3 : 0); ++moment) {
      double* out = m.out + moment * m.out_stride + i;
      store(out, load(out) + columns.sums[moment]);
    }
  }
  for (; i < e.length; ++i) {
    for (int l = 0; l < kRows; ++l)
      encode_one<kMoments>(e, x[l * e.stride + i], first + l, i, to + l * e.byte_stride + i);
  }
}

template <class T, bool kMoments>
void encode_rows(const Encoding& block) {
  constexpr int kRows = 8;
  Count l = 0;
  for (; l + kRows <= block.lines; l += kRows) encode_some_rows<T, kMoments, kRows>(block, l);
  for (; l < block.lines; ++l) encode_some_rows<T, kMoments, 1>(block, l);
}

template <class T, bool kByRows>
void encode(const Encoding& block) {
  const bool has_moments = block.moments.right != nullptr;
  if constexpr (kByRows) return has_moments ? encode_rows<T, true>(block) : encode_rows<T, false>(block);
  return has_moments ? encode_columns<T, true>(block) : encode_columns<T, false>(block);
}
