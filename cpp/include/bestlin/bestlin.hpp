// The whole public interface.
#pragma once

#include "bestlin/choose.hpp"
#include "bestlin/constraints.hpp"
#include "bestlin/dataset.hpp"
#include "bestlin/describe.hpp"
#include "bestlin/errors.hpp"
#include "bestlin/fit.hpp"
#include "bestlin/inference.hpp"
#include "bestlin/matrix.hpp"
#include "bestlin/pgd.hpp"
#include "bestlin/posterior.hpp"
#include "bestlin/selection.hpp"
#include "bestlin/simd.hpp"
#include "bestlin/stability.hpp"
#include "bestlin/stored_model.hpp"
#include "bestlin/sufficient_statistics.hpp"
#include "bestlin/survival.hpp"
