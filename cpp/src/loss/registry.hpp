#pragma once

#include "loss/loss.hpp"

namespace bestlin {

Loss logistic_loss();
Loss multinomial_loss();
Loss poisson_loss();
Loss gamma_loss();
Loss tweedie_loss();
Loss negative_binomial_loss();
Loss huber_loss();
Loss quantile_loss();
Loss cox_loss();

}  // namespace bestlin
