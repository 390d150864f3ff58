/* The few OpenCL functions that plans need. Python finds them, so the core needs no OpenCL header or library.
   Objects are 64-bit words. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int64_t word;
#define EVENTS uint32_t awaited_count, const word *awaited, word *event

typedef int linear_transfer(word queue, word buffer, uint32_t blocks, size_t offset, size_t size, word host, EVENTS);
typedef int rectangle_transfer(word queue, word buffer, uint32_t blocks, const size_t *buffer_origin,
                               const size_t *host_origin, const size_t *region, size_t buffer_pitch,
                               size_t buffer_slice, size_t host_pitch, size_t host_slice, word host, EVENTS);

struct opencl {
  int (*set_argument)(word kernel, uint32_t index, size_t size, const void *value);
  int (*launch)(word queue, word kernel, uint32_t dimensions, const size_t *offset, const size_t *work_items,
                const size_t *group, EVENTS);
  linear_transfer *write, *read;
  rectangle_transfer *write_rectangle, *read_rectangle;
  int (*marker)(word queue, EVENTS), (*barrier)(word queue, EVENTS);
  int (*flush)(word queue);
  int (*wait)(uint32_t count, const word *events);
  int (*retain_event)(word event), (*release_event)(word event);
  int (*event_info)(word event, uint32_t what, size_t size, void *value, size_t *written);
  int (*event_profile)(word event, uint32_t what, size_t size, void *value, size_t *written);
  int (*memory_info)(word buffer, uint32_t what, size_t size, void *value, size_t *written);
  word (*create_queue)(word context, word device, word properties, int *status);
  int (*release_queue)(word queue);
};
#define OPENCL_NAMES                                                                                   \
  "clSetKernelArg", "clEnqueueNDRangeKernel", "clEnqueueWriteBuffer", "clEnqueueReadBuffer",           \
      "clEnqueueWriteBufferRect", "clEnqueueReadBufferRect", "clEnqueueMarkerWithWaitList",            \
      "clEnqueueBarrierWithWaitList", "clFlush", "clWaitForEvents", "clRetainEvent", "clReleaseEvent", \
      "clGetEventInfo", "clGetEventProfilingInfo", "clGetMemObjectInfo", "clCreateCommandQueue",       \
      "clReleaseCommandQueue"

extern struct opencl cl;

enum { CL_OUT_OF_RESOURCES = -5, CL_OUT_OF_HOST_MEMORY = -6 };
enum { CL_MEM_OBJECT_BUFFER = 0x10F0, CL_MEM_TYPE = 0x1100, CL_MEM_SIZE = 0x1102, CL_MEM_CONTEXT = 0x1106 };
enum { CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3, CL_EVENT_CONTEXT = 0x11D4, CL_PROFILING_COMMAND_END = 0x1283 };
