/* cuBLAS's and cuSOLVER's handles. They live in C, so that setting and reading them costs no request. */
#ifndef CLUBLAS_HANDLES_H
#define CLUBLAS_HANDLES_H
#include "library_types.h"
#include "requests.h"

#include <stdlib.h>

/* Unlikely numbers, by which most pointers that are no live handle are told from one. */
enum mark { CUBLAS_MARK = 0x636c7562, CUSOLVER_MARK, PARAMS_MARK, XT_MARK };

enum { POINTER_MODE, MOST_SETTINGS = 10 };
enum { ARRAYS_ANYWHERE = 2 }; /* cublasXt's, in a request's place for the pointer mode */

struct handle {
  volatile enum mark mark;
  intptr_t settings[MOST_SETTINGS]; /* in the order of the library's table */
  void *stream;
  uint64_t default_stream; /* of the device that it was made on */
};

SHARED int no_handle(const char *symbol) {
  return refuse(symbol, NOT_INITIALIZED, "the handle was never created, or has been destroyed");
}

static inline int is_handle(const void *handle, enum mark mark) {
  return handle && ((const struct handle *)handle)->mark == mark;
}

SHARED int on_stream(const char *symbol, const char *routine, const void *stream, size_t count, const uint64_t *words) {
  struct call call;
  return submit(&call, symbol, routine, (struct setting){stream_key(stream), 0, 4}, 0, count, words);
}

static inline uint64_t stream_of(const struct handle *handle) {
  return is_default_stream(handle->stream) ? handle->default_stream : (uintptr_t)handle->stream;
}

SHARED int on_handle(const char *symbol, const char *routine, const void *given, enum mark mark, int index_bytes,
                     uint64_t flops, size_t count, const uint64_t *words) {
  if (!is_handle(given, mark)) return no_handle(symbol);
  const struct handle *handle = given;
  const int on_device = mark == XT_MARK ? ARRAYS_ANYWHERE : mark == CUBLAS_MARK && handle->settings[POINTER_MODE];
  struct call call;
  const struct setting setting = {stream_of(handle), on_device, index_bytes};
  return submit(&call, symbol, routine, setting, flops, count, words);
}

SHARED int create_handle(const char *symbol, void *place, enum mark mark, const intptr_t *settings) {
  if (!place) return no_place(symbol);
  const int status = mark == PARAMS_MARK ? SUCCESS : on_stream(symbol, "init", NULL, 0, NULL);
  struct handle *handle = status ? NULL : malloc(sizeof *handle);
  memcpy(place, &handle, sizeof handle);
  if (!handle) return status ? status : refuse(symbol, ALLOC_FAILED, "the host is out of memory");
  *handle = (struct handle){mark, .default_stream = mark == PARAMS_MARK ? 0 : stream_key(NULL)};
  if (settings) memcpy(handle->settings, settings, sizeof handle->settings);
  return SUCCESS;
}

/* Programs rely on NVIDIA's to wait for the handle's whole device. */
SHARED int destroy_handle(const char *symbol, void *given, enum mark mark) {
  if (!is_handle(given, mark)) return no_handle(symbol);
  struct handle *handle = given;
  const struct setting device = {handle->default_stream, 0, 4};
  handle->mark = 0;
  free(handle);
  struct call call;
  return mark == PARAMS_MARK ? SUCCESS : submit(&call, symbol, "cudaDeviceSynchronize", device, 0, 0, NULL);
}

SHARED int set_stream(const char *symbol, void *handle, enum mark mark, void *stream) {
  if (!is_handle(handle, mark)) return no_handle(symbol);
  ((struct handle *)handle)->stream = stream;
  return SUCCESS;
}

SHARED int get_stream(const char *symbol, const void *handle, enum mark mark, void *place) {
  if (!is_handle(handle, mark)) return no_handle(symbol);
  if (!place) return no_place(symbol);
  memcpy(place, &((const struct handle *)handle)->stream, sizeof(void *));
  return SUCCESS;
}

SHARED int answer(const char *symbol, int *place, int value) {
  if (!place) return no_place(symbol);
  *place = value;
  return SUCCESS;
}

SHARED int get_property(const char *symbol, const int version[3], libraryPropertyType property, int *place) {
  if ((unsigned)property > PATCH_LEVEL) return refuse(symbol, INVALID_VALUE, "there is no such property");
  return answer(symbol, place, version[property]);
}

#endif
