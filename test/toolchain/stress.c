/* Calls `y = x[i] * 2` from several threads, with changing sizes and errors, and prints how many
 * pages of memory the later calls added.
 *
 *   stress CALLS
 */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { CALLERS = 4, LONGEST = 3000 };
static float x[LONGEST];
static long calls;

static void call(model_session *session, unsigned *seed) {
  int64_t indices[LONGEST], size = 1 + rand_r(seed) % LONGEST, count = rand_r(seed) % size;
  for (int64_t k = 0; k < count; k++) indices[k] = k * 7 % size;
  model_tensor inputs[] = {{x, &size, 1, model_float32}, {indices, &count, 1, model_int64}};
  model_tensor y;
  const char *expected = NULL;
  switch (rand_r(seed) % 12) {
    case 0: inputs[0].dtype = model_int32, expected = "input 'x' must be float32[?]"; break;
    case 1: inputs[1].rank = 0, expected = "input 'i' must be int64[?]"; break;
    case 2: inputs[0].data = NULL, expected = "input 'x' has a NULL pointer"; break;
    case 3: size = -1, expected = "a size that cannot be"; break;
    case 4: indices[count++] = size, expected = "'pick'"; break;
  }
  const char *error = model_run(session, inputs, &y);
  assert(expected ? error && strstr(error, expected) : !error && y.shape[0] == count);
  for (int64_t k = 0; k < count && !error; k++) assert(((float *)y.data)[k] == 2 * indices[k]);
  model_release(&y);
  model_release(&y);
}

/* Every other call goes to a session that all the callers share. */
static void *caller(void *shared) {
  unsigned seed = rand();
  model_session *own = model_open(NULL, 2);
  for (long done = 0; done < calls; done++) call(done % 2 ? own : shared, &seed);
  model_close(own);
  return NULL;
}

static long pages_after(long count, model_session *shared) {
  pthread_t threads[CALLERS];
  calls = count / CALLERS;
  for (int i = 0; i < CALLERS; i++) pthread_create(&threads[i], NULL, caller, shared);
  for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
  long resident;
  FILE *file = fopen("/proc/self/statm", "r");
  assert(fscanf(file, "%*d %ld", &resident) == 1);
  fclose(file);
  return resident;
}

int main(int argc, char **argv) {
  assert(argc == 2 && model_version() == model_header_version);
  for (int i = 0; i < LONGEST; i++) x[i] = i;
  assert(!model_open("weights", 1) && strstr(model_open_error(), "takes no file"));
  model_session *shared = model_open(NULL, 2);
  assert(model_run(shared, NULL, NULL));
  long before = pages_after(atol(argv[1]) / 10, shared);
  printf("%ld\n", pages_after(atol(argv[1]), shared) - before);
  model_close(shared);
  model_close(NULL);
  return 0;
}
