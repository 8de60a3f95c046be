// The bicubic resize as a TVM FFI packed function. Its weights come from tvm_weight.cc.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/error.h>
#include <tvm/ffi/function.h>

#include "bicubic.h"

using tvm::ffi::Function;
using tvm::ffi::TensorView;

static void CheckMatrix(TensorView tensor) {
  const DLDataType dtype = tensor.dtype();
  if (tensor.ndim() != 2 || dtype.code != kDLFloat || dtype.bits != 64 || tensor.numel() == 0) {
    TVM_FFI_THROW(TypeError) << "bicubic_resize takes and gives matrices of f64, none empty";
  }
}

static void BicubicResize(TensorView in, TensorView out, double a) {
  CheckMatrix(in);
  CheckMatrix(out);
  const Function weight = Function::GetGlobalRequired("bicubic.weight");
  const Image image{static_cast<const double*>(in.data_ptr()), in.size(0), in.size(1),
                    in.stride(0), in.stride(1)};
  Resize(image, static_cast<double*>(out.data_ptr()), out.size(0), out.size(1),
         [&](double distance) { return weight(distance, a).cast<double>(); });
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(bicubic_resize, BicubicResize);
