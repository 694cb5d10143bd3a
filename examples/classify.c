/* Calls a compiled model that takes one float32 tensor, and prints its best score.
 *
 *   xdsl-onnx-compile resnet18.onnx -o model.so
 *   cc -I. examples/classify.c ./model.so -o classify
 *   ./classify < image.f32      (raw floats, such as NumPy's `tofile` writes)
 */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

int main(int argc, char **argv) {
  /* The library knows its own input. A size that it leaves open, such as the batch, is made 1. */
  const model_port *port = model_inputs(NULL);
  int64_t shape[port->rank + 1];
  size_t count = 1;
  for (int axis = 0; axis < port->rank; axis++) {
    shape[axis] = port->shape[axis] < 0 ? 1 : port->shape[axis];
    count *= shape[axis];
  }
  float *pixels = malloc(count * sizeof(float));
  if (!pixels || fread(pixels, sizeof(float), count, stdin) != count) {
    fprintf(stderr, "expected %zu floats for '%s' on standard input\n", count, port->name);
    free(pixels);
    return 1;
  }

  /* The argument is the weights file, for a model that was compiled with --weights. */
  model_session *session = model_open(argc > 1 ? argv[1] : NULL, 0);
  model_tensor input = {pixels, shape, port->rank, model_float32};
  model_tensor outputs[model_output_count];
  const char *error = model_run(session, &input, outputs); /* Also tells why an open failed. */
  if (error) {
    fprintf(stderr, "%s\n", error);
  } else {
    const float *scores = outputs[0].data;
    int64_t classes = outputs[0].shape[outputs[0].rank - 1], best = 0;
    for (int64_t index = 1; index < classes; index++)
      if (scores[index] > scores[best]) best = index;
    printf("class %lld, score %g\n", (long long)best, scores[best]);
  }
  model_release(outputs);
  model_close(session);
  free(pixels);
  return error != NULL;
}
