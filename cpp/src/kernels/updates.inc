// The inner loops of the searches on a working set.

inline void add_columns(double* out, Count length, const double* matrix, Count stride, const Count* columns,
                        const double* weights, Count count) {
  constexpr int kAtOnce = 4;
  for (Count first = 0; first < count; first += kAtOnce) {
    const double* from[kAtOnce];
    double by[kAtOnce];
    for (int c = 0; c < kAtOnce; ++c) {
      from[c] = matrix + columns[least(first + c, count - 1)] * stride;
      by[c] = first + c < count ? weights[first + c] : 0.0;
    }
    Count i = 0;
    for (; i + kLanes <= length; i += kLanes) {
      Lanes sum = load(out + i);
      for (int c = 0; c < kAtOnce; ++c) sum += load(from[c] + i) * by[c];
      store(out + i, sum);
    }
    for (; i < length; ++i) {
      for (int c = 0; c < kAtOnce; ++c) out[i] += from[c][i] * by[c];
    }
  }
}

inline void rank_one(double* matrix, Count stride, const double* left, Count length, const double* right,
                     Count columns) {
  for (Count c = 0; c < columns; ++c, matrix += stride) {
    const double by = right[c];
    Count i = 0;
    for (; i + kLanes <= length; i += kLanes) store(matrix + i, load(matrix + i) + load(left + i) * by);
    for (; i < length; ++i) matrix[i] += left[i] * by;
  }
}

inline double exchange_gains(const ExchangeScan& scan, double* gains) {
  const ExchangeScan s = scan;  // A copy that stores to `gains` cannot alias.
  const Lanes zero = {};
  Lanes best = zero;
  const auto gain = [&](Lanes weight, Lanes correlation, Lanes variance, Lanes floor) {
    correlation += weight * s.beta_over_h;
    variance += weight * weight * s.one_over_h;
    if (s.positive) correlation = correlation > zero ? correlation : zero;
    const Lanes result = variance > floor ? correlation * correlation / variance : zero;
    best = result > best ? result : best;
    return result;
  };
  Count i = 0;
  for (; i + kLanes <= s.count; i += kLanes) {
    store(gains + i,
          gain(load(s.weights + i), load(s.correlation + i), load(s.variance + i), load(s.floor + i)));
  }
  for (; i < s.count; ++i) {
    gains[i] = gain(broadcast(s.weights[i]), broadcast(s.correlation[i]), broadcast(s.variance[i]),
                    broadcast(s.floor[i]))[0];
  }
  double largest = 0;
  for (int lane = 0; lane < kLanes; ++lane) largest = best[lane] > largest ? best[lane] : largest;
  return largest;
}

inline Odds odds(const OddsScan& scan) {
  constexpr double kBarred = 1e300;
  const OddsScan s = scan;
  const ExchangeScan& e = s.exchange;
  const Count whole = e.count - e.count % kLanes;
  const Count rest = e.count - whole;
  const Lanes zero = {};
  const Lanes barred = broadcast(kBarred);
  Lanes best = barred;
  Lanes value = zero;
  Lanes coef = zero;
  const auto fit = [&](Lanes weight, Lanes correlation, Lanes variance, Lanes floor)
                       __attribute__((always_inline)) {
                         correlation += weight * e.beta_over_h;
                         variance += weight * weight * e.one_over_h;
                         coef = variance > floor + s.margin ? correlation / variance : zero;
                         value = s.rss - correlation * coef;
                         value = value > broadcast(s.least_rss) ? value : broadcast(s.least_rss);
                         value = variance > floor + s.margin ? value : barred;
                         best = value < best ? value : best;
                       };
  for (Count i = 0; i < whole; i += kLanes) {
    fit(load(e.weights + i), load(e.correlation + i), load(e.variance + i), load(e.floor + i));
    store(s.odds + i, value);
    store(s.coefs + i, coef);
  }
  fit(load_some(e.weights + whole, rest, 0), load_some(e.correlation + whole, rest, 0),
      load_some(e.variance + whole, rest, 0), load_some(e.floor + whole, rest, 1));
  const Lanes last_values = value;
  Odds found{0, kBarred};
  for (int lane = 0; lane < kLanes; ++lane)
    found.best_rss = best[lane] < found.best_rss ? best[lane] : found.best_rss;

  const double unit = 1 / (s.base + found.best_rss);
  Lanes sum = zero;
  const auto weigh = [&](Lanes rss) __attribute__((always_inline)) {
    const Lanes ratio = ((rss < barred ? rss : broadcast(found.best_rss)) + s.base) * unit;
    value = rss < barred ? exp_lanes<kRough>(log_lanes<kRough>(ratio) * -s.power) : zero;
    sum += value;
  };
  for (Count i = 0; i < whole; i += kLanes) {
    weigh(load(s.odds + i));
    store(s.odds + i, value);
    store(s.coefs + i, load(s.coefs + i) * value);
  }
  weigh(last_values);
  store_some(s.odds + whole, rest, value);
  store_some(s.coefs + whole, rest, coef * value);
  for (int lane = 0; lane < kLanes; ++lane) found.sum += sum[lane];
  return found;
}

inline Count pairs(const PairScan& scan) {
  const PairScan s = scan;
  Count found = 0;
  for (Count j = s.first_j; j < s.end_j; ++j) {
    const Count end = least(s.end_l, j);
    if (end <= s.first_l || s.inverse[j] == 0) continue;
    if (end < kLanes) {
      s.found[found++] = j;
      continue;
    }
    const double* gram = s.gram + j * s.stride;
    const double shared = s.shared[j];
    const double inverse = s.inverse[j];
    const double coef = s.correlation[j] * inverse;
    const double need = s.needs[j];
    const auto surplus = [&](Count l) __attribute__((always_inline)) {
      const Lanes entry = load(gram + l) - load(s.shared + l) * shared;
      const Lanes left = load(s.correlation + l) - entry * coef;
      return left * left - (load(s.variance + l) - entry * inverse * entry) * need;
    };
    Lanes even = surplus(end - kLanes);  // It overlaps the others, in place of a tail.
    Lanes odd = even;
    Count l = s.first_l;
    for (; l + 2 * kLanes <= end; l += 2 * kLanes) {
      const Lanes one = surplus(l);
      const Lanes two = surplus(l + kLanes);
      even = one > even ? one : even;
      odd = two > odd ? two : odd;
    }
    if (l + kLanes < end) {
      const Lanes one = surplus(l);
      even = one > even ? one : even;
    }
    even = odd > even ? odd : even;
    const auto passes = even >= broadcast(-need * s.margins[j]);
    auto any = passes[0];
    for (int lane = 1; lane < kLanes; ++lane) any |= passes[lane];
    if (any != 0) s.found[found++] = j;
  }
  return found;
}
