// Every loss, listed once.
#include "loss/activations.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

struct Registered {
  Activation activation;
  const Loss* loss;
};

template <class Kind>
constexpr Kind kTheLoss{};

constexpr Registered kLosses[] = {
    {Activation::identity, nullptr},
    {Activation::relu, &kTheLoss<ActivatedLoss<Rectifier<0>>>},
    {Activation::leaky_relu, &kTheLoss<ActivatedLoss<Rectifier<1>>>},
    {Activation::softplus, &kTheLoss<ActivatedLoss<Softplus>>},
    {Activation::sigmoid, &kTheLoss<ActivatedLoss<Sigmoid>>},
    {Activation::tanh, &kTheLoss<ActivatedLoss<Tanh>>},
};

template <class Test>
int first_loss(const Test& passes) {
  return static_cast<int>(std::find_if(std::begin(kLosses), std::end(kLosses), passes) - kLosses);
}

}  // namespace

const Loss* loss_of(const CommonOptions& options) {
  return loss_numbered(
      first_loss([&](const Registered& entry) { return entry.activation == options.activation; }));
}

int number_of(const Loss* loss) {
  return first_loss([&](const Registered& entry) { return entry.loss == loss; });
}

const Loss* loss_numbered(int number) {
  require(number >= 0 && number < std::end(kLosses) - kLosses,
          "There is no such activation; use one that Activation lists.");
  return kLosses[number].loss;
}

}  // namespace bestlin
