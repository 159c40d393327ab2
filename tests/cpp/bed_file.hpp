#pragma once

#include "reference.hpp"

namespace bestlin::test {

// A .bed file of random codes, in its padding too, and the matrix that it stands for.
struct BedFile {
  BedFile(Index samples, Index variants) : bytes(3 + variants * ((samples + 3) / 4)), X(samples, variants) {
    const Mat random = noise(count(bytes), 1, 11);
    for (Index i = 0; i < count(bytes); ++i) bytes[i] = static_cast<std::uint8_t>(128 * (random(i) + 1));
    bytes[0] = 0x6C;
    bytes[1] = 0x1B;
    bytes[2] = 1;
    for (Index j = 0; j < variants; ++j) {
      double copies = 0;
      double called = 0;
      for (Index i = 0; i < samples; ++i) {
        if (code(i, j) == 1) continue;
        copies += X(i, j) = code(i, j) == 0 ? 2 : 3 - code(i, j);
        ++called;
      }
      for (Index i = 0; i < samples; ++i) {
        if (code(i, j) == 1) X(i, j) = called > 0 ? copies / called : 0;
      }
    }
  }

  const std::uint8_t* line(Index j) const { return &bytes[3 + j * ((X.rows() + 3) / 4)]; }
  int code(Index i, Index j) const { return (line(j)[i / 4] >> (i % 4 * 2)) & 3; }
  MatrixView view() const { return MatrixView::plink(bytes.data(), count(bytes), X.rows(), X.cols()); }

  std::vector<std::uint8_t> bytes;
  Mat X;
};

}  // namespace bestlin::test
