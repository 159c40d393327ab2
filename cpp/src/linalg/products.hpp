// Threaded matrix products on the SIMD kernels. Eigen's own are held to the baseline instruction set.
#pragma once

#include "linalg/types.hpp"

namespace bestlin {

// out += aᵀ b
void add_transposed_times(const ConstMatRef& a, const ConstMatRef& b, MatRef out);
Mat transposed_times(const ConstMatRef& a, const ConstMatRef& b);
// The same with the squares of the entries of a.
Mat transposed_squares_times(const ConstMatRef& a, const ConstMatRef& b);

// out += a b
void add_times(const ConstMatRef& a, const ConstMatRef& b, MatRef out);
Mat times(const ConstMatRef& a, const ConstMatRef& b);

// out += a[:, columns] weights
void add_columns(const ConstMatRef& a, const Indices& columns, const ConstVecRef& weights, VecRef out);

// a[:, columns]ᵀ b
Vec columns_times(const ConstMatRef& a, const Indices& columns, const ConstVecRef& b);

// a b, reading only the columns of a that meet a nonzero of b.
Mat times_sparse(const ConstMatRef& a, const ConstMatRef& b);

// out += aᵀ times the last out.cols() columns of a, short of the mirror image that mirror_tail() fills in.
void add_gram_tail(const ConstMatRef& a, MatRef out);
void mirror_tail(MatRef out);

// aᵀ a
Mat gram_of(const ConstMatRef& a);

}  // namespace bestlin
