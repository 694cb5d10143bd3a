/* The accelerator's library, here in plain C.
 *
 * A tensor is a pointer to its elements in row-major order, and then one size for each axis. */
#include <stdint.h>

void acme_matmul_2d(const float *x, int64_t rows, int64_t depth,
                    const float *weights, int64_t weight_rows, int64_t columns,
                    float *result, int64_t result_rows, int64_t result_columns) {
  for (int64_t row = 0; row < rows; row++) {
    float *sums = result + row * columns;
    for (int64_t column = 0; column < columns; column++) sums[column] = 0;
    for (int64_t k = 0; k < depth; k++)
      for (int64_t column = 0; column < columns; column++)
        sums[column] += x[row * depth + k] * weights[k * columns + column];
  }
}

void acme_matmul_3d(const float *x, int64_t batch, int64_t rows, int64_t depth,
                    const float *weights, int64_t weight_rows, int64_t columns,
                    float *result, int64_t result_batch, int64_t result_rows, int64_t result_columns) {
  acme_matmul_2d(x, batch * rows, depth, weights, weight_rows, columns,
                 result, batch * rows, columns);
}
