#[cfg(target_os = "linux")]
mod allocator;

fn main() -> std::process::ExitCode {
    relmine::cli::main()
}
