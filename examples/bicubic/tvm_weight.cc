// A library that only registers a packed function, for tvm_resize.cc to find.
#include <tvm/ffi/error.h>
#include <tvm/ffi/reflection/registry.h>

#include "bicubic.h"

static double Weight(double distance, double a) {
  if (!(a >= -1 && a <= 0)) TVM_FFI_THROW(ValueError) << "a must be from -1 to 0, but is " << a;
  return KeysWeight(distance, a);
}

TVM_FFI_STATIC_INIT_BLOCK() { tvm::ffi::reflection::GlobalDef().def("bicubic.weight", Weight); }
