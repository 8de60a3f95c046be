# make [xla] [tvm] [cuda] PYTHON=path/to/python, with a Python that has jax, and apache-tvm-ffi for tvm.
PYTHON ?= python3
NVCC ?= nvcc
BUILD ?= build
OPTIMIZE ?= -O2

XLA = -isystem "$(shell "$(PYTHON)" -c 'import jax.ffi; print(jax.ffi.include_dir())')"
TVM = $(shell "$(PYTHON)" -m tvm_ffi.config --cxxflags --ldflags --libs)
SHARED = mkdir -p $(BUILD) && $(CXX) -std=c++17 $(OPTIMIZE) -shared -fPIC $< -o $@

.PHONY: xla tvm cuda
xla: $(BUILD)/xla_ffi.so
tvm: $(BUILD)/tvm_resize.so $(BUILD)/tvm_weight.so
cuda: $(BUILD)/xla_ffi_cuda.so

$(BUILD)/xla_ffi.so: xla_ffi.cc bicubic.h
	$(SHARED) $(XLA)

$(BUILD)/tvm_%.so: tvm_%.cc bicubic.h
	$(SHARED) $(TVM)

$(BUILD)/xla_ffi_cuda.so: xla_ffi.cu bicubic.h
	mkdir -p $(BUILD) && "$(NVCC)" -std=c++17 $(OPTIMIZE) -shared -Xcompiler -fPIC $(XLA) $< -o $@
