//! Tensors only: nothing here knows of a corpus or a file layout.

pub mod autoencoder;
pub mod bert;
pub mod device;
pub mod failure;
mod ffi;
pub mod libtorch;
pub mod linear;
pub mod tensors;
pub mod threads;
pub mod weights;
