// Exposes the microkernels through Node-API. src/cpu/microkernel/native.node.ts checks every range before it gets here.
#include <node_api.h>

#include "microkernel.h"

enum { ROWS, ROW_STRIDE, ROW_COUNT, PANELS, COLUMN_COUNT, DEPTH, SUMS, SUM_PANEL_STRIDE, SUM_ROW_STRIDE, ACCUMULATE,
       BIAS, ACTIVATION, PREFETCH, OPERAND_COUNT };

static napi_value call_microkernel(napi_env env, napi_callback_info call, Microkernel *multiply) {
  size_t count = OPERAND_COUNT;
  napi_value values[OPERAND_COUNT];
  void *data;
  napi_get_cb_info(env, call, &count, values, NULL, &data);
  int32_t operands[OPERAND_COUNT] = {0};
  for (int i = 0; i < OPERAND_COUNT; i++) napi_get_value_int32(env, values[i], &operands[i]);

  char *heap = data;
  multiply(&(Gemm){
      .rows = heap + (uint32_t)operands[ROWS],
      .row_stride = operands[ROW_STRIDE],
      .row_count = operands[ROW_COUNT],
      .panels = heap + (uint32_t)operands[PANELS],
      .column_count = operands[COLUMN_COUNT],
      .depth = operands[DEPTH],
      .sums = heap + (uint32_t)operands[SUMS],
      .sum_panel_stride = operands[SUM_PANEL_STRIDE],
      .sum_row_stride = operands[SUM_ROW_STRIDE],
      .accumulate = operands[ACCUMULATE],
      .bias = operands[BIAS] ? heap + (uint32_t)operands[BIAS] : NULL,
      .activation = operands[ACTIVATION],
      .prefetch = operands[PREFETCH] ? heap + (uint32_t)operands[PREFETCH] : NULL,
  });
  return NULL;
}

// Each microkernel by its instruction set and type, and what it needs. The best come first.
#define FLOAT_KERNELS(DO, set, is_supported) \
  DO(set, float32, is_supported) DO(set, float16, is_supported) DO(set, float64, is_supported)
#ifdef __x86_64__
#define EACH_KERNEL(DO)                                                                               \
  FLOAT_KERNELS(DO, avx512, has_avx512()) DO(avx512, int16, has_vnni()) DO(avx512, int8, has_vnni()) \
  FLOAT_KERNELS(DO, avx2, has_avx2()) DO(avx2, int16, has_avx2()) DO(avx2, int8, has_avx2())
#else
#define EACH_KERNEL(DO) FLOAT_KERNELS(DO, neon, true) DO(neon, int8, has_neon_dot())
#endif

#define DEFINE_CALLBACK(set, type, is_supported)                                 \
  static napi_value call_##set##_##type(napi_env env, napi_callback_info call) { \
    return call_microkernel(env, call, set##_##type);                            \
  }
EACH_KERNEL(DEFINE_CALLBACK)

static void set_function(napi_env env, napi_value object, const char *name, napi_callback body, void *data) {
  napi_value function;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, body, data, &function);
  napi_set_named_property(env, object, name, function);
}

static void set_string(napi_env env, napi_value object, const char *name, const char *text) {
  napi_value string;
  napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &string);
  napi_set_named_property(env, object, name, string);
}

static napi_value describe(napi_env env, const char *set, const char *type, napi_callback multiply, void *heap) {
  napi_value entry;
  napi_create_object(env, &entry);
  set_string(env, entry, "instructionSet", set);
  set_string(env, entry, "type", type);
  set_function(env, entry, "multiply", multiply, heap);
  return entry;
}

// bind(heapStart) lists the microkernels that can run here, for the heap that a typed array starts at.
static napi_value bind_to_heap(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value heap_start, list;
  void *heap;
  napi_get_cb_info(env, call, &count, &heap_start, NULL, NULL);
  if (napi_get_typedarray_info(env, heap_start, NULL, NULL, &heap, NULL, NULL) != napi_ok) return NULL;
  napi_create_array(env, &list);
  uint32_t length = 0;
#define ADD_ENTRY(set, type, is_supported) \
  if (is_supported) napi_set_element(env, list, length++, describe(env, #set, #type, call_##set##_##type, heap));
  EACH_KERNEL(ADD_ENTRY)
  return list;
}

NAPI_MODULE_INIT() {
  set_function(env, exports, "bind", bind_to_heap, NULL);
  return exports;
}
