// Operators and a dispatch mode that tch does not bind. `operators.rs` is their Rust side.

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_fused_adagrad.h>
#include <ATen/ops/_fused_adam.h>

#include "errors.h"

using at::Tensor;

extern "C" {

char *relmine_adam(const Tensor &values, const Tensor &gradient, const Tensor &mean, const Tensor &squares,
                   const Tensor &step, double rate, double l2) {
  return catch_exception([&] { at::_fused_adam_(values, gradient, mean, squares, {}, step, rate, 0.9, 0.999, l2, 1e-8, false, false); });
}

char *relmine_adagrad(const Tensor &values, const Tensor &gradient, const Tensor &squares, const Tensor &step,
                      double rate, double l2) {
  return catch_exception([&] { at::_fused_adagrad_(values, gradient, squares, step, rate, 0.0, l2, 1e-10, false); });
}

at::AutoDispatchBelowADInplaceOrView *relmine_skip_autograd() { return new at::AutoDispatchBelowADInplaceOrView(); }

void relmine_restore_autograd(at::AutoDispatchBelowADInplaceOrView *guard) { delete guard; }
}
