// The bicubic resize as XLA FFI handlers: one for dense operands, one for strided ones.
#include "bicubic.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Matrix = ffi::BufferR2<ffi::F64>;
using Sizes = ffi::Span<const int64_t>;

static ffi::Error Run(Image in, ffi::Result<Matrix> out, double a) {
  if (in.height == 0 || in.width == 0) return ffi::Error::InvalidArgument("the image is empty");
  Resize(in, out->typed_data(), out->dimensions()[0], out->dimensions()[1],
         [a](double d) { return KeysWeight(d, a); });
  return ffi::Error::Success();
}

static ffi::Error Dense(Matrix in, ffi::Result<Matrix> out, double a) {
  const Sizes shape = in.dimensions();
  return Run({in.typed_data(), shape[0], shape[1], shape[1], 1}, out, a);
}

// The buffer is the one behind the slices, and the bridge says where the operand lies in it.
static ffi::Error Strided(Matrix buffer, ffi::Result<Matrix> out, double a, int64_t offset,
                          Sizes shape, Sizes strides) {
  return Run({buffer.typed_data() + offset, shape[0], shape[1], strides[0], strides[1]}, out, a);
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(bicubic_resize, Dense,
                              ffi::Ffi::Bind().Arg<Matrix>().Ret<Matrix>().Attr<double>("a"));

XLA_FFI_DEFINE_HANDLER_SYMBOL(bicubic_resize_strided, Strided,
                              ffi::Ffi::Bind()
                                  .Arg<Matrix>()
                                  .Ret<Matrix>()
                                  .Attr<double>("a")
                                  .Attr<int64_t>("operand0_offset")
                                  .Attr<Sizes>("operand0_shape")
                                  .Attr<Sizes>("operand0_strides"));
