// Every loss, listed once.
#include "loss/registry.hpp"

#include <map>
#include <mutex>

#include "loss/activations.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// The option that sets a loss's shape, and its open range.
struct ShapeOption {
  const char* name = nullptr;
  double CommonOptions::* value = nullptr;
  double low = 0;
  double high = 0;
  const char* advice = nullptr;
};

struct Registered {
  LossKind kind;
  Activation activation;
  Loss loss;
  ShapeOption shape{};
};

const std::vector<Registered>& all_losses() {
  static const std::vector<Registered> losses{
      {LossKind::squared, Activation::identity, {}},
      {LossKind::squared, Activation::relu, activated_loss<Rectifier<0>>()},
      {LossKind::squared, Activation::leaky_relu, activated_loss<Rectifier<1>>()},
      {LossKind::squared, Activation::softplus, activated_loss<Softplus>()},
      {LossKind::squared, Activation::sigmoid, activated_loss<Sigmoid>()},
      {LossKind::squared, Activation::tanh, activated_loss<Tanh>()},
      {LossKind::logistic, Activation::identity, logistic_loss()},
      {LossKind::multinomial, Activation::identity, multinomial_loss()},
      {LossKind::poisson, Activation::identity, poisson_loss()},
      {LossKind::gamma, Activation::identity, gamma_loss()},
      {LossKind::huber, Activation::identity, huber_loss()},
      {LossKind::cox, Activation::identity, cox_loss()},
      {LossKind::negative_binomial, Activation::identity, negative_binomial_loss()},
      {LossKind::tweedie,
       Activation::identity,
       tweedie_loss(),
       {"power", &CommonOptions::power, 1, 2, "For those two, use the Poisson and the Gamma loss."}},
      {LossKind::quantile,
       Activation::identity,
       quantile_loss(),
       {"quantile", &CommonOptions::quantile, 0, 1, "The 90th percentile is 0.9."}},
  };
  return losses;
}

template <class Test>
int first_loss(const Test& passes) {
  return static_cast<int>(std::find_if(all_losses().begin(), all_losses().end(), passes) -
                          all_losses().begin());
}

}  // namespace

const Loss* loss_of(const CommonOptions& options) {
  require(options.loss == LossKind::squared || options.activation == Activation::identity,
          "An activation goes with the squared loss alone; leave out either activation or loss.");
  const int number = first_loss([&](const Registered& entry) {
    return entry.kind == options.loss && entry.activation == options.activation;
  });
  const Loss* loss = loss_numbered(number);
  const ShapeOption& option = all_losses()[number].shape;
  if (option.name == nullptr) return loss;
  const double shape = options.*option.value;
  require(shape > option.low && shape < option.high, option.name, " is ", shape, "; it must lie between ",
          option.low, " and ", option.high, ". ", option.advice);
  return with_shape(*loss, shape);
}

// Each is made once and kept, since probes and settings hold losses by address.
const Loss* with_shape(const Loss& loss, double shape) {
  static std::mutex mutex;
  static std::map<std::pair<int, double>, Loss> shaped;
  Loss copy = loss;
  copy.shape = shape;
  const std::lock_guard lock(mutex);
  return &shaped.try_emplace({number_of(&loss), shape}, copy).first->second;
}

int number_of(const Loss* loss) {
  if (loss == nullptr) return 0;
  return first_loss([&](const Registered& entry) { return entry.loss.make == loss->make; });
}

const Loss* loss_numbered(int number) {
  require(number >= 0 && number < count(all_losses()),
          "There is no such loss or activation; use one that LossKind or Activation lists.");
  return number == 0 ? nullptr : &all_losses()[number].loss;
}

}  // namespace bestlin
