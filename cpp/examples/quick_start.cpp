// Finds the two columns, of 500, that y was made from.
#include <bestlin/bestlin.hpp>
#include <cmath>
#include <iostream>
#include <random>

int main() {
  const bestlin::Index n = 100;
  const bestlin::Index p = 500;
  std::mt19937 engine(0);
  std::normal_distribution<double> normal;
  std::vector<double> x(n * p);
  std::vector<double> y(n);
  for (double& value : x) value = normal(engine);
  for (bestlin::Index i = 0; i < n; ++i) y[i] = 1 + 3 * x[i * p + 7] - 2 * x[i * p + 42];

  const auto X = bestlin::MatrixView::dense(x.data(), n, p, bestlin::Order::row_major);
  const bestlin::Result model = bestlin::fit({X, y}, bestlin::Sparse(2));
  const std::vector<double> fitted = bestlin::predict(X, model);

  for (bestlin::Index j = 0; j < p; ++j) {
    if (model.coef[j] != 0) std::cout << "column " << j << ": " << model.coef[j] << '\n';
  }
  return std::abs(model.coef[7] - 3) < 1e-9 && std::abs(fitted[0] - y[0]) < 1e-9 ? 0 : 1;
}
