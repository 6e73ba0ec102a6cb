//! Chooses the CPU or a GPU, and says why.
//!
//! The binary links only libtorch's CPU half. Its CUDA half registers itself when loaded, but only if nothing has yet
//! asked libtorch about CUDA, so `select` must come before any other tensor call.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use tch::Device;

pub const LIBTORCH_VERSION: &str = "2.11.0";
pub const CUDA_LIBRARY: &str = "libtorch_cuda.so";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    #[default]
    Auto,
    Cpu,
    Cuda(usize),
    /// Every GPU for a suite, and the first for any other command.
    AllGpus,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "cuda:all" => Ok(Self::AllGpus),
            other => {
                let index = other.strip_prefix("cuda:").and_then(|index| index.parse().ok());
                index.map(Self::Cuda).ok_or("expected auto, cpu, cuda, cuda:N or cuda:all")
            }
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => write!(formatter, "auto"),
            Self::Cpu => write!(formatter, "cpu"),
            Self::Cuda(index) => write!(formatter, "cuda:{index}"),
            Self::AllGpus => write!(formatter, "cuda:all"),
        }
    }
}

/// Why there is no GPU to use.
#[derive(Clone, Debug)]
pub struct NoCuda {
    pub cause: String,
    pub cure: String,
}

impl NoCuda {
    fn new(cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { cause: cause.into(), cure: cure.into() }
    }
}

/// The device, and the reason for it.
pub fn select(choice: Choice) -> Result<(Device, String)> {
    if choice == Choice::Cpu {
        return Ok((Device::Cpu, "the CPU, as asked".to_owned()));
    }
    match (choice, gpu_count()) {
        (Choice::Cuda(index), Ok(count)) if index < count => {
            Ok((Device::Cuda(index), format!("cuda:{index}, as asked")))
        }
        (Choice::Cuda(index), Ok(count)) => bail!("there is no cuda:{index}: CUDA sees {count}, numbered from 0"),
        (Choice::Cuda(_) | Choice::AllGpus, Err(NoCuda { cause, cure })) => {
            bail!("CUDA is not available: {cause}. {cure}. To run without a GPU, use --device cpu")
        }
        (_, Ok(count)) => Ok((Device::Cuda(0), format!("cuda:0, the first of {count} that CUDA sees"))),
        (_, Err(NoCuda { cause, .. })) => Ok((Device::Cpu, format!("the CPU, since {cause}"))),
    }
}

/// Whether training replays its steps as CUDA graphs, which `RELMINE_CUDA_GRAPHS=1` asks for.
pub fn are_cuda_graphs_enabled() -> bool {
    std::env::var_os("RELMINE_CUDA_GRAPHS").is_some_and(|value| value == "1")
}

/// How many GPUs libtorch can use, at least one.
pub fn gpu_count() -> Result<usize, NoCuda> {
    static COUNT: OnceLock<Result<usize, NoCuda>> = OnceLock::new();
    let count = || {
        driver()?;
        load_cuda_half()?;
        match tch::Cuda::device_count() {
            0 => Err(NoCuda::new(
                "CUDA sees no GPU",
                "Ask the scheduler for one, and check CUDA_VISIBLE_DEVICES and that the driver is new enough for this libtorch",
            )),
            count => Ok(count as usize),
        }
    };
    COUNT.get_or_init(count).clone()
}

/// Checks that NVIDIA's driver is installed.
pub fn driver() -> Result<(), NoCuda> {
    load(Path::new("libcuda.so.1"))
        .map_err(|_| NoCuda::new("there is no NVIDIA driver", "Run on a GPU node, where `nvidia-smi` works"))
}

/// Loads the CUDA half of the libtorch in use.
fn load_cuda_half() -> Result<(), NoCuda> {
    let cure = format!(
        "Activate a Python with torch=={LIBTORCH_VERSION} for CUDA, or run `make cuda`; `relmine doctor` shows what it finds"
    );
    let library = libtorch_folder().map(|folder| folder.join(CUDA_LIBRARY)).filter(|library| library.exists());
    let library = library.ok_or_else(|| NoCuda::new("the libtorch in use is built for the CPU only", &cure))?;
    load(&library).map_err(|error| NoCuda::new(format!("{} does not load ({error:#})", library.display()), cure))?;
    avoid_cudnn_attention();
    Ok(())
}

/// PyTorch's `torch.backends.cuda.enable_cudnn_sdp(False)`, which tch lacks.
///
/// On an H100 or later, libtorch prefers cuDNN's attention, which builds a plan for each shape that it meets. Unpadded
/// batches have thousands of shapes, and flash attention takes any.
fn avoid_cudnn_attention() {
    unsafe extern "C" {
        #[link_name = "_ZN2at13globalContextEv"]
        fn global_context() -> *mut c_void;
        #[link_name = "_ZN2at7Context14setSDPUseCuDNNEb"]
        fn use_cudnn_attention(context: *mut c_void, is_used: bool);
    }
    // SAFETY: these are `at::globalContext()` and its method `setSDPUseCuDNN(bool)`, which sets one flag.
    unsafe { use_cudnn_attention(global_context(), false) }
}

fn load(library: &Path) -> Result<()> {
    // SAFETY: these libraries' initialisers only register themselves, and they stay loaded for good.
    std::mem::forget(unsafe { libloading::Library::new(library) }?);
    Ok(())
}

/// The folder that this process loaded libtorch from.
pub fn libtorch_folder() -> Option<PathBuf> {
    // SAFETY: `dlsym` takes a C string, and `dladdr` fills `found` with a name that lives as long as the library.
    let library = unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"_ZN2at15get_num_threadsEv".as_ptr());
        let mut found: libc::Dl_info = std::mem::zeroed();
        if symbol.is_null() || libc::dladdr(symbol, &mut found) == 0 {
            return None;
        }
        CStr::from_ptr(found.dli_fname).to_str().ok()?
    };
    Path::new(library).parent()?.canonicalize().ok()
}
