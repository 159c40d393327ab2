// Every loss, listed once.
#include "loss/registry.hpp"

#include "loss/activations.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

struct Registered {
  LossKind kind;
  Activation activation;
  Loss loss;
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
  return loss_numbered(first_loss([&](const Registered& entry) {
    return entry.kind == options.loss && entry.activation == options.activation;
  }));
}

int number_of(const Loss* loss) {
  return loss == nullptr ? 0 : first_loss([&](const Registered& entry) { return &entry.loss == loss; });
}

const Loss* loss_numbered(int number) {
  require(number >= 0 && number < count(all_losses()),
          "There is no such loss or activation; use one that LossKind or Activation lists.");
  return number == 0 ? nullptr : &all_losses()[number].loss;
}

}  // namespace bestlin
