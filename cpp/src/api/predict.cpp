#include "bestlin/fit.hpp"
#include "design/design.hpp"
#include "loss/loss.hpp"
#include "runtime/require.hpp"

namespace bestlin {

std::vector<double> predict(const MatrixView& X, Span coef, Span intercept, const CommonOptions& options,
                            Span offset) {
  const Session session(options.threads, options.poll);
  const Index features = Terms(X.columns, options).size();
  const Index targets = intercept.size();
  require(targets > 0 && coef.size() == features * targets, "X gives ", features, " features, but there are ",
          coef.size(), " coefficients for ", targets,
          " intercept(s); pass X with the columns, and the degree, of the fit.");
  std::vector<double> predictions(std::max<Index>(X.rows, 0) * targets);
  Eigen::Map<Mat> out(predictions.data(), count(predictions) / targets, targets);
  add_checked_product(X, options, Eigen::Map<const Mat>(coef.data(), features, targets), out);
  out.rowwise() += Eigen::Map<const Eigen::RowVectorXd>(intercept.data(), targets);
  if (offset.size() == 1) {
    out.array() += *offset.data();
  } else if (offset.size() > 0) {
    require(offset.size() == out.size(), "There are ", offset.size(),
            " values for the offset; give one for each prediction, or one for all.");
    out += Eigen::Map<const Mat>(offset.data(), out.rows(), targets);
  }
  const Loss* loss = loss_of(options);
  if (loss != nullptr && loss->predict != nullptr && out.allFinite()) loss->predict(out);
  require(out.allFinite(),
          "The predictions overflow; X must be on the scale of the data that the model was fitted to.");
  return predictions;
}

std::vector<double> predict(const MatrixView& X, const Result& result, const CommonOptions& options,
                            Span offset) {
  require(!result.has_offset || offset.size() > 0,
          "This model was fitted with an offset, so pass each row's; a single 0 gives the rate, for one unit "
          "of exposure.");
  CommonOptions of_fit = options;
  of_fit.degree = result.degree;
  of_fit.interaction_only = result.interaction_only;
  of_fit.activation = result.activation;
  of_fit.loss = result.loss;
  return predict(X, result.coef, result.intercept, of_fit, offset);
}

}  // namespace bestlin
