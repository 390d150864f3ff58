/* gemmBatched on lists of scattered blocks. No two calls have the same lists. */
#include "device.h"

enum { LEAST_ORDER = 5, MOST_ORDER = 32, ROOM = MOST_ORDER * MOST_ORDER, WATCHED = 4 };

static void add_product(double *c, double alpha, const double *a, const double *b, int m, int n, int k) {
  for (int j = 0; j < n; j++)
    for (int l = 0; l < k; l++) plus(c + j * m, alpha * b[l + j * k], a + l * m, m);
}

/* Each call adds products of random blocks to distinct sums. The first few sums are also kept on the host.
   A row with no order draws m, n and k for each call. */
static void multiply(int count, int has_own_allocations, int times_uploads) {
  const int batch = scaled(2000), blocks = batch + batch / 4 + WATCHED, room = order ? order * order : ROOM;
  make_pool((size_t)blocks * room);
  const Operand all = from_pool((size_t)blocks * room);
  double *all_sums = zeros_on_device((size_t)blocks * room), *watched = on_host(WATCHED * room);
  const double *factors[blocks], **lists = on_host(3 * batch * count), **device_lists = on_device(3 * batch * count);
  double *sums[blocks];
  int shuffled[blocks];
  for (int i = 0; i < blocks; i++) {
    factors[i] = has_own_allocations ? uploaded(all.host + i * room, room) : all.device + i * room;
    sums[i] = has_own_allocations ? zeros_on_device(room) : all_sums + i * room;
    shuffled[i] = i;
  }
  struct {
    int m, n, k;
    double alpha;
  } shapes[count], *s;
  for (s = shapes; s < shapes + count; s++) {
    s->m = s->n = s->k = order, s->alpha = uniform();
    if (!order) s->m = between(LEAST_ORDER, MOST_ORDER), s->n = between(LEAST_ORDER, MOST_ORDER);
    if (!order) s->k = between(LEAST_ORDER, MOST_ORDER);
    const double **list = lists + 3 * batch * (s - shapes);
    for (int i = 0; i < batch; i++) {
      const int a = between(0, blocks - 1), b = between(0, blocks - 1), place = between(i, blocks - 1);
      const int c = shuffled[place];
      shuffled[place] = shuffled[i], shuffled[i] = c;
      list[i] = factors[a], list[batch + i] = factors[b], list[2 * batch + i] = sums[c];
      if (c < WATCHED)
        add_product(watched + c * room, s->alpha, all.host + a * room, all.host + b * room, s->m, s->n, s->k);
    }
  }
  if (!times_uploads) CHECK(cudaMemcpy(device_lists, lists, bytes(3 * batch * count), cudaMemcpyHostToDevice));
  start_clock();
  for (s = shapes; s < shapes + count; s++) {
    const int at = 3 * batch * (s - shapes);
    const double **list = times_uploads ? device_lists : device_lists + at;
    for (int i = 0; times_uploads && i < 3 * batch; i += batch)
      CHECK(cudaMemcpy(list + i, lists + at + i, bytes(batch), cudaMemcpyHostToDevice));
    CHECK(cublasDgemmBatched(handle, PLAIN, PLAIN, s->m, s->n, s->k, &s->alpha, list, s->m, list + batch, s->k, &one,
                             (double *const *)list + 2 * batch, s->m, batch));
  }
  stop_clock(times_uploads ? 1 : count);
  double *got = on_host(WATCHED * room);
  for (int i = 0; i < WATCHED; i++) CHECK(cudaMemcpy(got + i * room, sums[i], bytes(room), cudaMemcpyDeviceToHost));
  compare(got, watched, WATCHED * room), fingerprint(downloaded(sums[blocks - 1], room), room);
  fingerprint(got, WATCHED * room);
}

static void block_sparse_product(void) { multiply(scaled(100) + 4, 0, 1); }
static void in_a_pool(void) { multiply(scaled(400) + 4, 0, 0); }
static void in_own_allocations(void) { multiply(scaled(400) + 4, 1, 0); }

const Row rows[] = {ROW(block_sparse_product), ROW(in_a_pool), ROW(in_own_allocations), {0}};
