// CUDA streams and graphs, which tch does not bind. `cuda.rs` is their Rust side.
//
// The binary links only libtorch's CPU half. Streams go through the device-generic API. Graphs have none, so the methods
// of `at::cuda::CUDAGraph` are looked up in the CUDA half, which `device::select` has loaded.

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "errors.h"

namespace {

c10::Device get_cuda_device(int device_index) { return {c10::kCUDA, static_cast<c10::DeviceIndex>(device_index)}; }

// Storage for an `at::cuda::CUDAGraph`, whose header needs the CUDA toolkit. It takes under 200 bytes in libtorch 2.11.
struct alignas(64) Graph {
  char bytes[1024];
};

// `c10::MempoolId_t`. {0, 0} gives the graph a memory pool of its own.
using MemoryPoolId = std::pair<unsigned long long, unsigned long long>;
// `cudaStreamCaptureModeThreadLocal`: other threads may use the GPU during a capture.
constexpr int THREAD_LOCAL_CAPTURE = 1;

template <typename... Arguments> void call_method(const char *mangled_name, Graph *graph, Arguments... arguments) {
  static void *library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  void *method = library ? dlsym(library, (std::string("_ZN2at4cuda9CUDAGraph") + mangled_name).c_str()) : nullptr;
  if (!method) throw std::runtime_error(std::string("libtorch_cuda.so does not export CUDAGraph::") + mangled_name);
  reinterpret_cast<void (*)(Graph *, Arguments...)>(method)(graph, arguments...);
}

} // namespace

extern "C" {

char *relmine_create_stream(int device_index, int64_t *stream_id) {
  return catch_exception([&] {
    *stream_id = c10::impl::VirtualGuardImpl(c10::kCUDA).getStreamFromGlobalPool(get_cuda_device(device_index)).id();
  });
}

char *relmine_synchronize_current_stream(int device_index) {
  return catch_exception(
      [&] { c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(get_cuda_device(device_index)).synchronize(); });
}

char *relmine_enter_stream(int device_index, int64_t stream_id, c10::StreamGuard **guard) {
  return catch_exception(
      [&] { *guard = new c10::StreamGuard(c10::Stream(c10::Stream::UNSAFE, get_cuda_device(device_index), stream_id)); });
}

void relmine_exit_stream(c10::StreamGuard *guard) { delete guard; }

char *relmine_create_graph(Graph **created) {
  return catch_exception([&] {
    auto graph = std::make_unique<Graph>();
    call_method("C1Eb", graph.get(), false);
    *created = graph.release();
  });
}

char *relmine_begin_capture(Graph *graph) {
  return catch_exception([&] {
    // The pools of destroyed graphs are freed only here: the allocator frees nothing during a capture.
    c10::getDeviceAllocator(c10::kCUDA)->emptyCache();
    call_method("13capture_beginESt4pairIyyE21cudaStreamCaptureMode", graph, MemoryPoolId{0, 0}, THREAD_LOCAL_CAPTURE);
  });
}

char *relmine_end_capture(Graph *graph) {
  return catch_exception([&] { call_method("11capture_endEv", graph); });
}

char *relmine_replay_graph(Graph *graph) {
  return catch_exception([&] { call_method("6replayEv", graph); });
}

char *relmine_destroy_graph(Graph *graph) {
  return catch_exception([&] { call_method("D1Ev", std::unique_ptr<Graph>(graph).get()); });
}
}
