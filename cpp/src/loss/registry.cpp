// Every loss, listed once.
#include "loss/registry.hpp"

#include <cmath>
#include <map>
#include <mutex>

#include "loss/activations.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

struct Registered {
  LossKind kind;
  Activation activation;
  Loss loss;
  double CommonOptions::* given = nullptr;  // The option that fixes its parameter, if one does.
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
  const auto given = all_losses()[number].given;
  return given != nullptr ? with_parameter(*loss, options.*given) : loss;
}

// Each is made once and kept, since probes and settings hold losses by address.
const Loss* with_parameter(const Loss& loss, double parameter) {
  require(parameter > 0 && std::isfinite(parameter), "The loss's parameter is ", parameter,
          "; it must be positive and finite.");
  static std::mutex mutex;
  static std::map<std::pair<int, double>, Loss> fixed;
  Loss copy = loss;
  copy.ties_rows &= !loss.estimates_parameter;
  copy.estimates_parameter = false;
  copy.parameter = parameter;
  const std::lock_guard lock(mutex);
  return &fixed.try_emplace({number_of(&loss), parameter}, copy).first->second;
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
