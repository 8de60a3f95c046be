// The arithmetic that every native kernel here shares, on the CPU and the GPU.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

// Strides count elements, and may be negative.
struct Image {
  const double* data;
  int64_t height, width, row_stride, column_stride;
};

// Keys' cubic convolution kernel, at a distance d from its centre.
ANYWHERE inline double KeysWeight(double d, double a) {
  d = fabs(d);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

ANYWHERE inline int64_t Clamp(int64_t index, int64_t size) {
  return index < 0 ? 0 : index < size ? index : size - 1;
}

// Pixel (row, column) of the image resized to height × width. Pixel centres are aligned, and the
// edge repeats.
template <typename Weight>
ANYWHERE double Sample(Image in, int64_t row, int64_t column, int64_t height, int64_t width,
                       Weight weight) {
  const double y = (row + 0.5) * in.height / height - 0.5;
  const double x = (column + 0.5) * in.width / width - 0.5;
  const int64_t top = static_cast<int64_t>(floor(y)) - 1, left = static_cast<int64_t>(floor(x)) - 1;
  double sum = 0;
  for (int64_t i = top; i < top + 4; ++i) {
    const double* line = in.data + Clamp(i, in.height) * in.row_stride;
    double along = 0;
    for (int64_t j = left; j < left + 4; ++j) {
      along += weight(x - j) * line[Clamp(j, in.width) * in.column_stride];
    }
    sum += weight(y - i) * along;
  }
  return sum;
}

template <typename Weight>
void Resize(Image in, double* out, int64_t height, int64_t width, Weight weight) {
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column) {
      *out++ = Sample(in, row, column, height, width, weight);
    }
  }
}
