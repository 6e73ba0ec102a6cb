//! tch reports libtorch's errors by panicking with a C++ backtrace. This turns them into short errors.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Error, Result, anyhow};

use super::device::LIBTORCH_VERSION;

const MEMORY_HINT: &str = "Lower `training.batch_size` or `model.clusters`, choose a smaller `model.encoder`, or run \
                           fewer jobs at once with --jobs";

#[derive(Debug)]
pub struct GpuOutOfMemory;

impl fmt::Display for GpuOutOfMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the GPU ran out of memory. {MEMORY_HINT}; or use --device cpu")
    }
}

impl std::error::Error for GpuOutOfMemory {}

pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // Calls that return their error, as when a model's weights do not fit, get the same hints.
    let work = || work().map_err(|error| recognize_error(&format!("{error:#}")).unwrap_or(error));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(explain_panic(get_panic_message(&*panic))))
}

pub fn get_panic_message(panic: &(dyn Any + Send)) -> &str {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    message.unwrap_or("an unknown fault")
}

/// Whether a message from libtorch, which has no error codes, reports that a GPU allocation failed.
pub fn is_gpu_out_of_memory(message: &str) -> bool {
    ["CUDA out of memory", "CUDA error: out of memory", "STATUS_ALLOC_FAILED"].iter().any(|text| message.contains(text))
}

fn explain_panic(panic: &str) -> Error {
    let Some((_, message)) = panic.split_once("Torch(\"") else {
        return anyhow!("{panic} (this is a fault in relmine; please report it)");
    };
    recognize_error(message)
        .unwrap_or_else(|| anyhow!("libtorch failed: {}", message.split("\\n").next().unwrap_or_default()))
}

fn recognize_error(message: &str) -> Option<Error> {
    if is_gpu_out_of_memory(message) {
        Some(GpuOutOfMemory.into())
    } else if message.contains("can't allocate memory") {
        Some(anyhow!("the machine ran out of memory. {MEMORY_HINT}"))
    } else if message.contains("no kernel image is available") {
        Some(anyhow!(
            "this libtorch has no CUDA code for this GPU. Install a PyTorch {LIBTORCH_VERSION} that was built for it, or \
             use --device cpu"
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use tch::{Device, Kind, Tensor};

    use super::*;

    #[test]
    fn libtorch_errors_are_one_line() {
        let zeros = |length: i64| Tensor::zeros([length], (Kind::Float, Device::Cpu));
        let error = catch(|| Ok(zeros(2) + zeros(3))).unwrap_err().to_string();
        assert!(error.starts_with("libtorch failed: The size of tensor") && !error.contains("frame"), "{error}");
        assert!(catch(|| Ok(zeros(1 << 60))).unwrap_err().to_string().contains("model.clusters"));
        let on_gpu = r#"called `Result::unwrap()` on an `Err` value: Torch("CUDA out of memory. Tried to allocate 2 GiB\nframe #0")"#;
        assert!(
            explain_panic(on_gpu).to_string().starts_with("the GPU ran out of memory. Lower `training.batch_size`")
        );
        let returned = catch(|| Ok(Tensor::f_zeros([1 << 60], (Kind::Float, Device::Cpu))?)).unwrap_err();
        assert!(returned.to_string().starts_with("the machine ran out of memory"), "{returned}");
    }
}
