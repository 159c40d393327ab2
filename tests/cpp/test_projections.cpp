// Projections against a search over all supports or faces, or against matrices of known spectrum.
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

double distance(const Mat& a, const Mat& b) { return std::sqrt(inner(a - b, a - b)); }

// Six values each, with ties and zeros among them.
std::vector<Mat> points() {
  return {noise(6, 1, 1), noise(6, 1, 2) * 10, noise(6, 1, 3) * 0.01, from_values({1, -1, 1, 0, 1, -1}, 6),
          Mat::Zero(6, 1)};
}

// The nearest point of the simplex is the nearest of those, one on each face's plane, that are feasible.
Mat nearest_in_simplex(const Mat& point, double total) {
  Mat best = Mat::Constant(6, 1, kInfinity);
  for (Index k = 1; k <= 6; ++k) {
    for (const Indices& face : choices(6, k)) {
      double excess = -total;
      for (const Index j : face) excess += point(j);
      Mat trial = Mat::Zero(6, 1);
      for (const Index j : face) trial(j) = point(j) - excess / size_product(k);
      if (trial.minCoeff() >= 0 && distance(trial, point) < distance(best, point)) best = trial;
    }
  }
  return best;
}

// 4 × 3, with these singular values between two fixed reflections.
Mat with_spectrum(const std::vector<double>& values) {
  const auto reflection = [](Index size) {
    const Mat u = noise(size, 1, size);
    return Mat(Mat::Identity(size, size) - product(u, transposed(u)) * (2 / inner(u, u)));
  };
  Mat middle = Mat::Zero(4, 3);
  for (Index i = 0; i < 3; ++i) middle(i, i) = values[i];
  return product(product(reflection(4), middle), reflection(3));
}

Mat row_by_row(const Mat& matrix) { return from_values(owned(transposed(matrix)).values, matrix.size()); }

}  // namespace

TEST(sparse_projection_is_the_nearest_over_all_supports) {
  for (const Mat& point : points()) {
    for (const Index k : {0, 1, 3, 6, 9}) {
      for (const bool positive : {false, true}) {
        double least = kInfinity;
        for (const Indices& support : choices(6, std::min<Index>(k, 6))) {
          Mat trial = Mat::Zero(6, 1);
          for (const Index j : support) trial(j) = positive ? std::max(point(j), 0.0) : point(j);
          least = std::min(least, distance(trial, point));
        }
        const Mat result = projected(Sparse(k, positive), point);
        CHECK(count(nonzero_rows(result)) <= k && (!positive || result.minCoeff() >= 0));
        CHECK_CLOSE(distance(result, point), least, 1e-14);
      }
    }
  }
}

TEST(simplex_and_l1_projections_are_the_nearest_over_all_faces) {
  for (const Mat& point : points()) {
    for (const double size : {0.0, 0.5, 4.0}) {
      CHECK_CLOSE(projected(Simplex(size), point), nearest_in_simplex(point, size), 1e-13);
      Mat expected = nearest_in_simplex(point.cwiseAbs(), size);
      for (Index j = 0; j < 6; ++j) expected(j) = std::copysign(expected(j), point(j));
      CHECK_CLOSE(projected(L1Ball(size), point), point.lpNorm<1>() <= size ? point : expected, 1e-13);
    }
  }
}

TEST(group_projections_act_on_norms_over_all_targets) {
  // The groups 7, −1 and 3 have norms 5, 3 and 1.
  const Indices groups{7, -1, 7, 3};
  const Mat point = from_values({3, 0, 0, 1, 0, -3, 4, 0}, 4, 2);
  CHECK_CLOSE(projected(GroupSparse(2, groups), point), scaled_rows(point, from_values({1, 1, 1, 0}, 4)), 0);
  CHECK_CLOSE(projected(GroupBall(4, groups), point),
              scaled_rows(point, from_values({0.6, 1 / 3.0, 0.6, 0}, 4)), 1e-14);
  CHECK_CLOSE(projected(GroupBall(10, groups), point), point, 0);
}

TEST(spectral_projections_act_on_singular_values) {
  const Mat point = with_spectrum({5, 3, 1});
  CHECK_CLOSE(projected(LowRank(2), point), with_spectrum({5, 3, 0}), 1e-13);
  CHECK_CLOSE(projected(LowRank(7), point), point, 1e-13);
  CHECK_CLOSE(projected(NuclearBall(4), point), with_spectrum({3, 1, 0}), 1e-13);
  CHECK_CLOSE(projected(LowRank(1, {4, 3}), row_by_row(point)), row_by_row(with_spectrum({5, 0, 0})), 1e-13);
  CHECK_CLOSE(projected(NuclearBall(4, {4, 3}), row_by_row(point)), row_by_row(with_spectrum({3, 1, 0})),
              1e-13);
}

TEST(projections_with_closed_forms) {
  const Mat point = from_values({3, 0, -4}, 3);
  CHECK_CLOSE(projected(Unconstrained(), point), point, 0);
  CHECK_CLOSE(projected(L2Ball(1), point), point * 0.2, 1e-15);
  CHECK_CLOSE(projected(L2Ball(1), point * 1e200), point * 0.2, 1e-15);
  CHECK_CLOSE(projected(L2Ball(6), point), point, 0);
  CHECK_CLOSE(projected(Box({0, 1, -kInfinity}, {2}), point), from_values({2, 1, -4}, 3), 0);

  const Mat basis = noise(3, 2, 1);
  const Mat weights = eliminate(product(transposed(basis), basis), product(transposed(basis), point));
  const Subspace with_a_repeat(owned(part(basis, {0, 1, 2}, {0, 1, 0})));
  CHECK_CLOSE(projected(with_a_repeat, point), product(basis, weights), 1e-12);
}

// The point of a convex set nearest to v is the one that reaches furthest towards v.
TEST(support_functions_agree_with_projections) {
  const auto check_support = [](const Constraint& set) {
    const Mat point = noise(6, 1, 2) * 10;
    const Mat nearest = projected(set, point);
    Mat outward = point - nearest;
    CHECK_CLOSE(set.support({outward.data(), 6}).value(), inner(outward, nearest), 1e-12);
  };
  check_support(L1Ball(2));
  check_support(L2Ball(2));
  check_support(GroupBall(2, {0, 0, 1, 1, 1, 2}));
  check_support(NuclearBall(2, {2, 3}));
  check_support(Box(-1, 2));
  check_support(Simplex(2));
}

}  // namespace bestlin::test
