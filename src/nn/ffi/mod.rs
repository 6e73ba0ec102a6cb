//! The parts of libtorch that tch has no binding for. Each Rust file has a C++ file of the same name.

pub(super) mod cuda;
pub(super) mod operators;

use std::ffi::{CStr, c_char};

use tch::TchError;

/// What a C++ function returns: null, or the message of the exception that it caught.
#[repr(transparent)]
#[must_use]
struct Status(*mut c_char);

impl Status {
    fn into_result(self) -> Result<(), TchError> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: `catch_exception` returns a C string from `strdup`, which the caller owns.
        unsafe {
            let message = CStr::from_ptr(self.0).to_string_lossy().into_owned();
            libc::free(self.0.cast());
            Err(TchError::Torch(message))
        }
    }

    /// Panics on an error, as tch's own calls do.
    fn unwrap(self) {
        self.into_result().unwrap();
    }
}
