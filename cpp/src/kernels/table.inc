// The kernels, written once. Each level's file includes this in an anonymous namespace, after it has
// defined Lanes, kTileColumns, load(), broadcast(), sum_lanes(), within_a_byte(), round_to_bytes()
// and what bytes.inc and calls.inc need.

constexpr Count kLanes = sizeof(Lanes) / sizeof(double);

constexpr Count least(Count a, Count b) { return a < b ? a : b; }
inline void store(double* to, Lanes value) { __builtin_memcpy(to, &value, sizeof value); }

#include "kernels/across.inc"
#include "kernels/along.inc"
#include "kernels/bytes.inc"
#include "kernels/calls.inc"
#include "kernels/elementary.inc"
#include "kernels/encode.inc"
#include "kernels/updates.inc"

constexpr Table make_table(const char* name) {
  using std::int8_t;
  using std::uint8_t;
  return {name,
          {{across<double, Shift::position>, across<float, Shift::position>, across<int8_t, Shift::position>,
            across<uint8_t, Shift::position>},
           {along<double, Shift::line>, along<float, Shift::line>, along<int8_t, Shift::line>,
            along<uint8_t, Shift::line>}},
          {{along<double, Shift::position, 1>, along<float, Shift::position, 1>,
            along<int8_t, Shift::position, 1>, along<uint8_t, Shift::position, 1>},
           {across<double, Shift::line, 1>, across<float, Shift::line, 1>, across<int8_t, Shift::line, 1>,
            across<uint8_t, Shift::line, 1>}},
          {along_listed<double>, along_listed<float>, along_listed<int8_t>, along_listed<uint8_t>},
          along<double, Shift::monomial>,
          along<double, Shift::none>,
          across<double, Shift::none>,
          add_columns,
          rank_one,
          exchange_gains,
          odds,
          pairs,
          in_place<exp_lanes<>>,
          in_place<log_lanes<>>,
          logistic,
          {{encode<double, true>, encode<float, true>}, {encode<double, false>, encode<float, false>}},
          kByteTable,
          {correlate_calls, tally_calls, unpack_calls}};
}
