/* Runs a model on the tensors on standard input, and writes its outputs in the same form:
 * the int64s dtype, bytes and rank, then the shape and the elements.
 *
 *   driver THREADS [WEIGHTS]
 */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static void *read_bytes(size_t count) {
  void *bytes = malloc(count);
  if (fread(bytes, 1, count, stdin) != count) exit(2);
  return bytes;
}

static int64_t size_of(int32_t dtype) {
  switch (dtype) {
    case model_int16: case model_uint16: case model_float16: case model_bfloat16: return 2;
    case model_int32: case model_uint32: case model_float32: return 4;
    case model_int64: case model_uint64: case model_float64: return 8;
    default: return 1;
  }
}

int main(int argc, char **argv) {
  model_tensor inputs[model_input_count + 1], outputs[model_output_count];
  for (int i = 0; i < model_input_count; i++) {
    int64_t *head = read_bytes(3 * sizeof(int64_t));
    inputs[i].dtype = head[0];
    inputs[i].rank = head[2];
    inputs[i].shape = read_bytes(head[2] * sizeof(int64_t));
    inputs[i].data = read_bytes(head[1]);
    free(head);
  }
  model_session *session = model_open(argc > 2 ? argv[2] : NULL, atoi(argv[1]));
  const char *error = model_run(session, inputs, outputs);
  model_close(session); /* The outputs outlive it. */
  if (error) fprintf(stderr, "%s\n", error);
  for (int i = 0; i < model_output_count && !error; i++) {
    int64_t head[] = {outputs[i].dtype, size_of(outputs[i].dtype), outputs[i].rank};
    for (int axis = 0; axis < outputs[i].rank; axis++) head[1] *= outputs[i].shape[axis];
    fwrite(head, sizeof(int64_t), 3, stdout);
    fwrite(outputs[i].shape, sizeof(int64_t), outputs[i].rank, stdout);
    fwrite(outputs[i].data, 1, head[1], stdout);
  }
  model_release(outputs);
  for (int i = 0; i < model_input_count; i++) {
    free(inputs[i].shape);
    free(inputs[i].data);
  }
  return error != NULL;
}
