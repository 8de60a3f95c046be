// The CUDA twin of the dense handler in xla_ffi.cc.
#include <cuda_runtime.h>

#include <algorithm>

#include "bicubic.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Matrix = ffi::BufferR2<ffi::F64>;

__global__ void ResizeKernel(Image in, double* out, int64_t height, int64_t width, double a) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < height * width; i += step) {
    out[i] = Sample(in, i / width, i % width, height, width,
                    [a](double d) { return KeysWeight(d, a); });
  }
}

static ffi::Error Launch(cudaStream_t stream, Matrix in, ffi::Result<Matrix> out, double a) {
  if (in.element_count() == 0) return ffi::Error::InvalidArgument("the image is empty");
  const auto from = in.dimensions(), to = out->dimensions();
  const Image image{in.typed_data(), from[0], from[1], from[1], 1};
  const int threads = 256;
  const int blocks = std::min<int64_t>(to[0] * to[1] / threads + 1, 65535);
  ResizeKernel<<<blocks, threads, 0, stream>>>(image, out->typed_data(), to[0], to[1], a);
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) return ffi::Error::Internal(cudaGetErrorString(status));
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(bicubic_resize, Launch,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<cudaStream_t>>()
                                  .Arg<Matrix>()
                                  .Ret<Matrix>()
                                  .Attr<double>("a"));
