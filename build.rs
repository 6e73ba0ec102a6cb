//! Binds what tch does not, and records where libtorch is, so that the binary runs with no environment variable.

const BINDINGS: &str = "src/nn/ffi";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=experiments");
    let Ok(linked) = std::env::var("DEP_TCH_LIBTORCH_LIB") else { return };
    for file in ["errors.h", "cuda.cpp", "operators.cpp"] {
        println!("cargo::rerun-if-changed={BINDINGS}/{file}");
    }
    let mut compiler = cc::Build::new();
    compiler.cpp(true).std("c++17").warnings(false).include(format!("{linked}/../include"));
    compiler.file(format!("{BINDINGS}/cuda.cpp")).file(format!("{BINDINGS}/operators.cpp")).compile("bindings");

    // The real folder, not the checkout's link to it: an installed binary outlives the checkout.
    let libraries = std::fs::canonicalize(&linked).map_or(linked, |path| path.display().to_string());
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // RUNPATH rather than RPATH, so that LD_LIBRARY_PATH can name a CUDA libtorch instead.
        println!("cargo::rustc-link-arg=-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib/relmine/torch/lib:{libraries}");
    } else {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    }
}
