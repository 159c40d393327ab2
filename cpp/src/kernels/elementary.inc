// Exponentials and logarithms, good to a few roundings, or to seven digits if they are rough.

using Bits64 = std::uint64_t __attribute__((vector_size(sizeof(Lanes))));

constexpr double kLog2High = 0x1.62e42fefa3800p-1;  // Its product with a small whole number is exact.
constexpr double kLog2Low = 0x1.ef35793c76730p-45;
constexpr double kRoot2 = 1.4142135623730951;
constexpr bool kRough = true;

template <bool kIsRough = false>
inline Lanes exp_lanes(Lanes x) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest whole number in the lowest bits.
  x = x < broadcast(kLargestExponent) ? x : broadcast(kLargestExponent);
  x = x > broadcast(-kLargestExponent) ? x : broadcast(-kLargestExponent);
  const Lanes shifted = x * 1.4426950408889634 + kRounder;
  const Lanes twos = shifted - kRounder;
  const Lanes r = x - twos * kLog2High - twos * kLog2Low;
  // Taylor's series, in its even and odd parts, which run side by side.
  const Lanes square = r * r;
  Lanes even = broadcast(kIsRough ? 1.0 / 720 : 1.0 / 479001600);
  Lanes odd = broadcast(kIsRough ? 1.0 / 5040 : 1.0 / 6227020800);
  constexpr double kFactorials[] = {3628800, 39916800, 40320, 362880, 720, 5040, 24, 120, 2, 6};
#pragma GCC unroll 8
  for (int term = kIsRough ? 6 : 0; term < 10; term += 2) {
    even = even * square + 1 / kFactorials[term];
    odd = odd * square + 1 / kFactorials[term + 1];
  }
  return Lanes(Bits64(1.0 + (r + square * (even + r * odd))) + (Bits64(shifted) << 52U));
}

// log((1 + s) / (1 − s)), for |s| up to 0.172.
template <bool kIsRough = false>
inline Lanes log_of_ratio(Lanes s) {
  const Lanes square = s * s;
  Lanes sum = broadcast(2.0 / (kIsRough ? 7 : 21));
#pragma GCC unroll 16
  for (int odd = kIsRough ? 5 : 19; odd > 0; odd -= 2) sum = sum * square + 2.0 / odd;
  return s * sum;
}

template <bool kIsRough = false>
inline Lanes log_lanes(Lanes x) {
  const Bits64 biased = Bits64(x * kRoot2) >> 52U;
  const Lanes near_one = Lanes(Bits64(x) - ((biased - 1023U) << 52U));
  const Lanes twos = Lanes(biased | Bits64(broadcast(0x1p52))) - (0x1p52 + 1023);
  return twos * kLog2High + (log_of_ratio<kIsRough>((near_one - 1.0) / (near_one + 1.0)) + twos * kLog2Low);
}

inline Lanes load_some(const double* from, Count count, double filler) {
  Lanes values = broadcast(filler);
  for (Count i = 0; i < count; ++i) values[i] = from[i];
  return values;
}

inline void store_some(double* to, Count count, Lanes values) {
  for (Count i = 0; i < count; ++i) to[i] = values[i];
}

template <Lanes (*kFunction)(Lanes)>
void in_place(double* values, Count count) {
  Count i = 0;
  for (; i + kLanes <= count; i += kLanes) store(values + i, kFunction(load(values + i)));
  if (i < count) store_some(values + i, count - i, kFunction(load_some(values + i, count - i, 1)));
}

inline double logistic(const LogisticRows& rows) {
  const LogisticRows r = rows;  // A copy that the stores cannot alias.
  const Lanes zero = {};
  Lanes total = zero;
  Lanes neg_gradient = zero;
  Lanes curvature = zero;
  const auto add = [&](Lanes u, Lanes y, Lanes weight) __attribute__((always_inline)) {
    const Lanes sign = 2.0 * y - 1.0;
    const Lanes margin = sign * u;
    const Lanes small = exp_lanes(margin > zero ? -margin : margin);
    const Lanes larger = 1.0 / (1.0 + small);
    const Lanes halved = small > broadcast(kRoot2 - 1) ? broadcast(1) : zero;
    const Lanes tail =
        log_of_ratio((small - halved) / (small + (2.0 + halved))) + halved * (kLog2High + kLog2Low);
    total += weight * (margin > zero ? tail : tail - margin);
    neg_gradient = weight * sign * (margin > zero ? small * larger : larger);
    curvature = weight * small * larger * larger;
  };
  Count i = 0;
  for (; i + kLanes <= r.count; i += kLanes) {
    add(load(r.u + i), load(r.y + i), load(r.weights + i));
    store(r.neg_gradient + i, neg_gradient);
    store(r.curvature + i, curvature);
  }
  const Count left = r.count - i;
  add(load_some(r.u + i, left, 0), load_some(r.y + i, left, 0), load_some(r.weights + i, left, 0));
  store_some(r.neg_gradient + i, left, neg_gradient);
  store_some(r.curvature + i, left, curvature);
  double sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += total[lane];
  return sum;
}
