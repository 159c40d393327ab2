// Chooses a model by cross-validation, asks which of its columns are real, and predicts from a model that
// Python stored. Run it with the path of rents.json.
#include <bestlin/bestlin.hpp>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

namespace {

// y follows columns 7 and 42, and column 8 is nearly a copy of 7.
bool finds_the_true_columns() {
  const bestlin::Index n = 200;
  const bestlin::Index p = 60;
  std::mt19937 engine(0);
  std::normal_distribution<double> normal;
  std::vector<double> x(n * p);
  std::vector<double> y(n);
  for (double& value : x) value = normal(engine);
  for (bestlin::Index i = 0; i < n; ++i) {
    x[i * p + 8] = x[i * p + 7] + 0.002 * normal(engine);
    y[i] = 1 + 3 * x[i * p + 7] - 2 * x[i * p + 42] + normal(engine);
  }
  const auto X = bestlin::MatrixView::dense(x.data(), n, p, bestlin::Order::row_major);

  const bestlin::Selection chosen = bestlin::choose({X, y});
  std::cout << "cross-validation chose " << chosen.scores[chosen.best].size << " columns\n";

  const bestlin::Posterior found = bestlin::posterior({X, y});
  for (const bestlin::CredibleSet& set : found.sets) {
    std::cout << "with probability " << set.probability << ", one of:";
    for (const bestlin::Index column : set.columns) std::cout << ' ' << column;
    std::cout << '\n';
  }

  const bestlin::Inference tests = bestlin::inference({X, y}, bestlin::Sparse(4));
  std::cout << "column 42: p = " << tests.p_value[42] << ", from " << tests.lower[42] << " to "
            << tests.upper[42] << '\n';
  return chosen.result.coef[42] < 0 && found.sets.size() == 2 && tests.p_value[42] < 0.05;
}

void predict_rents(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const bestlin::StoredModel model(text.str());
  const bestlin::Table flats{bestlin::Numbers{45, 80}, bestlin::Texts{"Oslo", "Lima"}};
  for (const double rent : model.predict(flats)) std::cout << "rent: " << rent << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const bool is_found = finds_the_true_columns();
  predict_rents(argc > 1 ? argv[1] : "rents.json");
  return is_found ? 0 : 1;
} catch (const std::invalid_argument& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
