// Rounding X to bytes. It follows a product on the same block, so it reads from the cache, and meanwhile
// fetches the next block.
#include "kernels/tiles.inc"

// Stores the bytes, and returns the errors. A NaN becomes 0.
inline Lanes encode_lanes(Lanes steps, std::uint8_t* to) {
  const Lanes zero = {};
  const Lanes top = broadcast(255);
  const Lanes low = steps > zero ? steps : zero;
  return steps - round_to_bytes(low < top ? low : top, to);
}

inline double encode_one(double steps, std::uint8_t* to) {
  std::uint8_t bytes[kLanes];
  const double error = encode_lanes(broadcast(steps), bytes)[0];
  *to = bytes[0];
  return error;
}

template <class T>
void encode_columns(const Encoding& block) {
  const Encoding e = block;  // A copy that stores of bytes cannot alias.
  constexpr Count kVectors = kPerCacheLine<T> / kLanes;
  for (Count l = 0; l < e.lines; ++l) {
    const T* line = static_cast<const T*>(e.x) + l * e.stride;
    std::uint8_t* to = e.bytes + l * e.byte_stride;
    const Lanes base = broadcast(e.base[l]);
    const Lanes inverse = broadcast(e.inverse_step[l]);
    Lanes squares[kVectors] = {};
    Count i = 0;
    for (; i + kPerCacheLine<T> <= e.length; i += kPerCacheLine<T>) {
      prefetch(line + i, e.ahead);
#pragma GCC unroll 8
      for (Count v = 0; v < kVectors; ++v) {
        const Lanes error = encode_lanes((load(line + i + v * kLanes) - base) * inverse, to + i + v * kLanes);
        squares[v] += error * error;
      }
    }
    double sum = 0;
    for (; i < e.length; ++i) {
      const double error = encode_one((line[i] - base[0]) * inverse[0], to + i);
      sum += error * error;
    }
    for (Count v = 1; v < kVectors; ++v) squares[0] += squares[v];
    for (Count lane = 0; lane < kLanes; ++lane) sum += squares[0][lane];
    e.squared_errors[l] += sum;
  }
}

template <class T, int kRows>
inline void encode_some_rows(const Encoding e, Count first) {
  const T* line = static_cast<const T*>(e.x) + first * e.stride;
  std::uint8_t* to = e.bytes + first * e.byte_stride;
  Count i = 0;
  for (; i + kLanes <= e.length; i += kLanes) {
    const Lanes base = load(e.base + i);
    const Lanes inverse = load(e.inverse_step + i);
    Lanes squares = load(e.squared_errors + i);
#pragma GCC unroll 8
    for (int l = 0; l < kRows; ++l) {
      if (i % kPerCacheLine<T> == 0) prefetch(line + l * e.stride + i, e.ahead);
      const Lanes error =
          encode_lanes((load(line + l * e.stride + i) - base) * inverse, to + l * e.byte_stride + i);
      squares += error * error;
    }
    store(e.squared_errors + i, squares);
  }
  for (; i < e.length; ++i) {
    for (int l = 0; l < kRows; ++l) {
      const double error =
          encode_one((line[l * e.stride + i] - e.base[i]) * e.inverse_step[i], to + l * e.byte_stride + i);
      e.squared_errors[i] += error * error;
    }
  }
}

template <class T>
void encode_rows(const Encoding& block) {
  Count l = 0;
  for (; l + kTile <= block.lines; l += kTile) encode_some_rows<T, kTile>(block, l);
  for (; l < block.lines; ++l) encode_some_rows<T, 1>(block, l);
}
