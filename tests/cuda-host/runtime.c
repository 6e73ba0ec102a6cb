// Stands in for CUDA's driver and runtime. Memory is the host's, and kernels do nothing, so every result is wrong; but
// libtorch makes all its checks of devices, kinds and shapes. At exit it prints what it counted.
#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long launches, waits, replays, capture_errors, second_gpu_launches, capture_count;
__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "launches %ld\nwaits %ld\nreplays %ld\ncapture_errors %ld\nsecond_gpu_launches %ld\n", launches, waits,
          replays, capture_errors, second_gpu_launches);
}

static _Thread_local int current_device;
// The capture id is 0 unless the stream is capturing. The default stream is null.
struct CUstream_st { atomic_ullong capture_id; };
static int is_capturing(cudaStream_t stream) { return stream && stream->capture_id; }

cudaError_t __cudaLaunchKernel() { return launches++, second_gpu_launches += current_device == 1, 0; }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return waits++, capture_errors += is_capturing(stream), 0; }
cudaError_t cudaDeviceSynchronize(void) { return waits++, 0; }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  return *stream = calloc(1, sizeof **stream), 0;
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  return capture_errors += is_capturing(stream), stream->capture_id = ++capture_count, 0;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  return stream->capture_id = 0, *graph = (cudaGraph_t)stream, 0;
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
  return *status = is_capturing(stream), 0;
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                                     cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
                                     size_t *node_count) {
  if (id) *id = stream ? stream->capture_id : 0;
  return cudaStreamIsCapturing(stream, status);
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) { return *count = 1, 0; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) { return replays++, 0; }

cudaError_t cudaMalloc(void **memory, size_t size) {
  const char *limit = getenv("GPU_BYTES");
  if (limit && size > strtoul(limit, NULL, 10)) return cudaErrorMemoryAllocation;
  return *memory = (void *)(((size_t)calloc(size + 512, 1) + 511) & ~511ul), 0;
}
cudaError_t cudaHostAlloc(void **memory, size_t size, unsigned flags) { return cudaMalloc(memory, size); }
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
  // A replay would read or write host memory that has since been freed.
  capture_errors += is_capturing(stream) && kind != cudaMemcpyDeviceToDevice;
  // With no kernel to write it, what comes back would be whatever the memory last held.
  return kind == cudaMemcpyDeviceToHost ? memset(to, 0, size) : memmove(to, from, size), 0;
}
cudaError_t cudaMemGetInfo(size_t *free, size_t *total) { return *free = *total = 1ul << 36, 0; }

// One H100, or GPU_COUNT of them.
cudaError_t cudaGetDeviceCount(int *count) { return *count = getenv("GPU_COUNT") ? atoi(getenv("GPU_COUNT")) : 1, 0; }
cudaError_t cudaGetDevice(int *device) { return *device = current_device, 0; }
cudaError_t cudaSetDevice(int device) { return current_device = device, 0; }
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *found, int device) {
  *found = (struct cudaDeviceProp){
      .major = 9, .multiProcessorCount = 132, .warpSize = 32, .totalGlobalMem = 1ul << 36,
      .maxThreadsPerBlock = 1024, .maxThreadsPerMultiProcessor = 2048, .maxBlocksPerMultiProcessor = 32,
      .maxThreadsDim = {1024, 1024, 64}, .maxGridSize = {0x7fffffff, 65535, 65535},
      .sharedMemPerBlock = 49152, .sharedMemPerBlockOptin = 232448, .sharedMemPerMultiprocessor = 233472,
      .regsPerBlock = 65536, .regsPerMultiprocessor = 65536};
  return 0;
}
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) { return *value = 232448, 0; }
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) { return *least = 0, *greatest = -3, 0; }
cudaError_t cudaDriverGetVersion(int *version) { return *version = CUDART_VERSION, 0; }
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *found, const void *kernel) {
  return *found = (struct cudaFuncAttributes){.maxThreadsPerBlock = 1024, .ptxVersion = 90, .binaryVersion = 90}, 0;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel, int threads,
                                                                   size_t shared, unsigned flags) {
  return *blocks = 2, 0;
}
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) { return *is_active = 1, 0; }
int cuCtxGetCurrent(void **context) { return *context = &waits, 0; }
int cublasLtMatmulAlgoGetHeuristic(void *handle, void *product, void *a, void *b, void *c, void *d, void *preference,
                                   int wanted, void *results, int *found) {
  return *found = 1, 0;
}
