// Products that sum along the lines of X.
#include "kernels/tiles.inc"

template <class T, Shift kShift>
struct Along {
  template <int kColumns, bool kSquareLast>
  __attribute__((noinline)) static void run(const Product& p, const Tile& tile, Count column) {
    const T* lines[kTile];
    Lanes shifts[kTile];
    int filled = 0;
    for (int l = 0; l < kTile; ++l) {
      if (tile.line + l * tile.line_step < tile.line_end) ++filled;
      const Count line = tile.line + (filled - 1) * tile.line_step;  // A short tile repeats its last line.
      lines[l] = static_cast<const T*>(p.x) + line * p.stride;
      shifts[l] = broadcast(shift_of_line<kShift>(p, line));
    }
    const double* right = p.right + column * p.right_stride;
    Lanes sums[kColumns][kTile] = {};
    Count i = tile.position;
    [[maybe_unused]] Count upcoming = 0;
    const auto add_vector = [&]() __attribute__((always_inline)) {
      if constexpr (kShift == Shift::packed) prefetch(tile.upcoming, upcoming += tile.upcoming_step);
      Lanes r[kColumns];
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) r[c] = load(right + c * p.right_stride + i);
#pragma GCC unroll 8
      for (int l = 0; l < kTile; ++l) {
        const Lanes x = entries<kShift>(p, lines[l], i, shifts[l]);
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c) sums[c][l] += term(x, r[c], kSquareLast && c == kColumns - 1);
      }
      i += kLanes;
    };
    if constexpr (kShift == Shift::line || kShift == Shift::position) {
      while (i + kPerCacheLine<T> <= tile.position_end) {
        for (const T* line : lines) prefetch(line + i, tile.ahead.at(i));
#pragma GCC unroll 1
        for (Count v = 0; v < kPerCacheLine<T> / kLanes; ++v) add_vector();
      }
    }
    while (i + kLanes <= tile.position_end) add_vector();
    double totals[kColumns][kTile];
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) sum_lanes(sums[c][0], sums[c][1], sums[c][2], sums[c][3], totals[c]);
    for (; i < tile.position_end; ++i) {
      double x[kTile];
      for (int l = 0; l < kTile; ++l) x[l] = entry<kShift>(p, lines[l], i, shifts[l][0]);
      for (int c = 0; c < kColumns; ++c) {
        const double r = right[c * p.right_stride + i];
        for (int l = 0; l < kTile; ++l) totals[c][l] += term(x[l], r, kSquareLast && c == kColumns - 1);
      }
    }
    double* out = p.out + tile.line + column * p.out_stride;
    for (int c = 0; c < kColumns; ++c, out += p.out_stride) {
      if (filled == kTile && tile.line_step == 1) {
        for (int l = 0; l < kTile; ++l) out[l] += totals[c][l];
      } else {
        for (int l = 0; l < filled; ++l) out[l * tile.line_step] += totals[c][l];
      }
    }
  }
};

// With many columns it pays to convert and shift a tile once, into aligned memory. Meanwhile the next
// tile is fetched, a line for each group of columns, so that memory and arithmetic overlap.
template <class T, Shift kShift>
inline void run_packed_tile(const Product& p, const Tile& tile, Count column, Count end) {
  constexpr Count kStride = kRun + 8;
  alignas(64) double packed[kTile * kStride];
  const Count length = tile.position_end - tile.position;
  for (Count l = tile.line; l < tile.line_end; ++l) {
    const T* line = static_cast<const T*>(p.x) + l * p.stride;
    const double shift = shift_of_line<kShift>(p, l);
    double* to = packed + (l - tile.line) * kStride;
    Count i = 0;
    for (; i + kLanes <= length; i += kLanes)
      store(to + i, entries<kShift>(p, line, tile.position + i, broadcast(shift)));
    for (; i < length; ++i) to[i] = entry<kShift>(p, line, tile.position + i, shift);
  }
  Product view = p;
  view.x = packed;
  view.stride = kStride;
  view.right += tile.position;
  view.out += tile.line;
  Tile whole{0, tile.line_end - tile.line, 0, length, {}, 1, nullptr, kLanes * sizeof(T)};
  Count next_line = tile.line_end;
  for (Count groups = (end - column + kTileColumns - 1) / kTileColumns; groups > 0; --groups) {
    const Count line = least(least(next_line++, tile.line_end + kTile - 1), p.lines - 1);
    whole.upcoming =
        reinterpret_cast<const char*>(static_cast<const T*>(p.x) + line * p.stride + tile.position);
    const Count count = (end - column + groups - 1) / groups;
    run_tile<Along<double, Shift::packed>, kTileColumns>(view, whole, column, column + count);
    column += count;
  }
}

// With few columns, memory sets the pace. The lines of a tile lie far apart, so that each one continues
// a long stream.
template <class T, Shift kShift, int kMaxColumns>
void stream_along(const Product& p) {
  const Count step = (p.lines + kTile - 1) / kTile;
  for (Count position = 0; position < p.length; position += kLongRun) {
    const Count end = least(position + kLongRun, p.length);
    const Lookahead ahead = look_ahead(64 * kPerCacheLine<T>, position, end, p.stride);
    for (Count line = 0; line < step; ++line) {
      run_tile<Along<T, kShift>, kMaxColumns>(p, {line, p.lines, position, end, ahead, step}, 0, p.columns);
    }
  }
}

// out(line, c) += Σ over positions of x(line, position) * right(position, c)
template <class T, Shift kShift, int kMaxColumns = kTileColumns>
void along(const Product& p) {
  if (p.columns <= kMaxColumns) return stream_along<T, kShift, kMaxColumns>(p);
  const Lookahead ahead{0, 0, kTile * p.stride};
  for (Count column = 0; column < p.columns; column += kPanelColumns) {
    for (Count position = 0; position < p.length; position += kRun) {
      for (Count line = 0; line < p.lines; line += kTile) {
        const Tile tile{line, least(line + kTile, p.lines), position, least(position + kRun, p.length),
                        ahead};
        const Count end = least(column + kPanelColumns, p.columns);
        if (kShift != Shift::none && kMaxColumns > 1 && end - column > kTile * kTileColumns) {
          run_packed_tile<T, kShift>(p, tile, column, end);
        } else {
          run_tile<Along<T, kShift>, kMaxColumns>(p, tile, column, end);
        }
      }
    }
  }
}

// out(l) += Σ over positions of x(listed[l], position) * right(position)
template <class T>
void along_listed(const Product& p, const Count* listed) {
  for (Count first = 0; first < p.lines; first += kTile) {
    const T* lines[kTile];
    Lanes shifts[kTile];
    for (int l = 0; l < kTile; ++l) {
      const Count line = listed[least(first + l, p.lines - 1)];
      lines[l] = static_cast<const T*>(p.x) + line * p.stride;
      shifts[l] = broadcast(p.shift != nullptr ? p.shift[line] : 0.0);
    }
    Lanes sums[kTile] = {};
    Count i = 0;
    for (; i + kLanes <= p.length; i += kLanes) {
#pragma GCC unroll 8
      for (int l = 0; l < kTile; ++l) sums[l] += (load(lines[l] + i) - shifts[l]) * load(p.right + i);
    }
    double totals[kTile];
    sum_lanes(sums[0], sums[1], sums[2], sums[3], totals);
    for (Count l = 0; l < least(kTile, p.lines - first); ++l) {
      for (Count rest = i; rest < p.length; ++rest)
        totals[l] += (lines[l][rest] - shifts[l][0]) * p.right[rest];
      p.out[first + l] += totals[l];
    }
  }
}
