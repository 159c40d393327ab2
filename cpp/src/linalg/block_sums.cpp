#include "linalg/block_sums.hpp"

#include "linalg/aligned.hpp"

namespace bestlin {

Mat sum_over_blocks(Index rows, Index block_rows, Index sum_rows, Index sum_columns, double work,
                    const std::function<void(Range, MatRef)>& add) {
  // Enough for a few threads to end together, and one more for each few milliseconds of a larger pass.
  const auto most_slabs = static_cast<Index>(std::clamp(work / 1e7, 32.0, 1024.0));
  constexpr Index kLeastSlabs = 8;
  constexpr Index kRoomForSums = Index{1} << 21;
  block_rows = std::max<Index>(block_rows, 1);
  const Index blocks = ceil_div(rows, block_rows);
  Index slabs = std::min({blocks, most_slabs, kRoomForSums / std::max<Index>(sum_rows * sum_columns, 1)});
  // With few slabs the threads would be unevenly loaded, unless the sum is too small to be split instead.
  if (slabs < kLeastSlabs && (sum_rows > 128 || slabs < 1)) slabs = 1;
  std::vector<Mat> sums(slabs);
  parallel_for(slabs, work, [&](Index slab) {
    sums[slab] = large_zeros(sum_rows, sum_columns);
    for (Index block = blocks * slab / slabs; block < blocks * (slab + 1) / slabs; ++block) {
      checkpoint();
      add({block * block_rows, std::min((block + 1) * block_rows, rows)}, sums[slab]);
    }
  });
  for (Index slab = 1; slab < slabs; ++slab) sums[0] += sums[slab];
  return std::move(sums[0]);
}

Index gram_block_rows(Index rows) {
  constexpr Index kLine = AlignedMat::kLine;
  constexpr Index kTallest = 63 * kLine;  // An odd number of lines, within one run of the kernels.
  return ceil_div(ceil_div(rows, ceil_div(rows + 1, kTallest)), kLine) * kLine;
}

}  // namespace bestlin
