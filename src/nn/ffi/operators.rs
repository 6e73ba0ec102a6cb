//! libtorch's one-pass optimisers, and dispatch without autograd.
//!
//! The optimisers keep PyTorch's default constants. Their tensors must be contiguous, alike in shape and on one device.

use std::ffi::c_void;

use tch::Tensor;
use torch_sys::C_tensor;

use super::Status;

type Raw = *const C_tensor;

unsafe extern "C" {
    fn relmine_adam(values: Raw, gradient: Raw, mean: Raw, squares: Raw, step: Raw, rate: f64, l2: f64) -> Status;
    fn relmine_adagrad(values: Raw, gradient: Raw, squares: Raw, step: Raw, rate: f64, l2: f64) -> Status;
    fn relmine_skip_autograd() -> *mut c_void;
    fn relmine_restore_autograd(guard: *mut c_void);
}

/// Adam for three planes (values, mean, squares), and AdaGrad for two (values, squares). `step` counts from 1.
pub fn fused_update(planes: &[Tensor], gradient: &Tensor, step: &Tensor, rate: f64, l2: f64) {
    assert!(planes.iter().chain([gradient]).all(|each| each.is_contiguous() && each.numel() == gradient.numel()));
    let (gradient, step) = (gradient.as_ptr(), step.as_ptr());
    // SAFETY: every pointer is a live tensor.
    let status = unsafe {
        match planes {
            [values, mean, squares] => {
                relmine_adam(values.as_ptr(), gradient, mean.as_ptr(), squares.as_ptr(), step, rate, l2)
            }
            [values, squares] => relmine_adagrad(values.as_ptr(), gradient, squares.as_ptr(), step, rate, l2),
            _ => unreachable!("no fused optimiser has {} planes", planes.len()),
        }
    };
    status.unwrap();
}

/// While it lives, this thread's calls skip autograd's layers, which cost time even with no gradient to record.
pub struct WithoutAutograd(*mut c_void);

impl WithoutAutograd {
    pub fn begin() -> Self {
        // SAFETY: it only changes this thread's dispatch keys.
        Self(unsafe { relmine_skip_autograd() })
    }
}

impl Drop for WithoutAutograd {
    fn drop(&mut self) {
        // SAFETY: the guard is freed once, on the thread that made it.
        unsafe { relmine_restore_autograd(self.0) }
    }
}
