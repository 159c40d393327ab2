#pragma once

#include "loss/loss.hpp"

namespace bestlin {

Loss logistic_loss();
Loss multinomial_loss();
Loss poisson_loss();
Loss gamma_loss();
Loss huber_loss();
Loss cox_loss();

}  // namespace bestlin
