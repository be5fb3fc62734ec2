// Exposes the panels through Node-API. src/cpu/panel/native.node.ts checks every range before it gets here.
#include <node_api.h>

#include "panel.h"

enum { ROWS, ROW_STRIDE, ROW_COUNT, STRIPS, COLUMN_COUNT, DEPTH, SUMS, SUM_STRIP_STRIDE, SUM_ROW_STRIDE, ACCUMULATE,
       BIAS, ACTIVATION, UPCOMING, OPERAND_COUNT };

static napi_value call_panel(napi_env env, napi_callback_info call, Multiply *multiply) {
  size_t count = OPERAND_COUNT;
  napi_value values[OPERAND_COUNT];
  void *data;
  napi_get_cb_info(env, call, &count, values, NULL, &data);
  int32_t operands[OPERAND_COUNT] = {0};
  for (int i = 0; i < OPERAND_COUNT; i++) napi_get_value_int32(env, values[i], &operands[i]);

  char *heap = data;
  multiply(&(Panel){
      .rows = heap + (uint32_t)operands[ROWS],
      .row_stride = operands[ROW_STRIDE],
      .row_count = operands[ROW_COUNT],
      .strips = heap + (uint32_t)operands[STRIPS],
      .column_count = operands[COLUMN_COUNT],
      .depth = operands[DEPTH],
      .sums = heap + (uint32_t)operands[SUMS],
      .sum_strip_stride = operands[SUM_STRIP_STRIDE],
      .sum_row_stride = operands[SUM_ROW_STRIDE],
      .accumulate = operands[ACCUMULATE],
      .bias = operands[BIAS] ? heap + (uint32_t)operands[BIAS] : NULL,
      .activation = operands[ACTIVATION],
      .upcoming = operands[UPCOMING] ? heap + (uint32_t)operands[UPCOMING] : NULL,
  });
  return NULL;
}

// Each panel, and what it needs. The best come first.
#define FLOAT_PANELS(DO, set, is_supported) \
  DO(set##_float32, is_supported) DO(set##_float16, is_supported) DO(set##_float64, is_supported)
#ifdef __x86_64__
#define EACH_PANEL(DO)                                                \
  FLOAT_PANELS(DO, avx512, has_avx512()) DO(avx512_int8, has_vnni()) \
  FLOAT_PANELS(DO, avx2, has_avx2()) DO(avx2_int8, has_avx2())
#else
#define EACH_PANEL(DO) FLOAT_PANELS(DO, neon, true) DO(neon_int8, has_neon_dot())
#endif

#define DEFINE_CALLBACK(panel, is_supported) \
  static napi_value call_##panel(napi_env env, napi_callback_info call) { return call_panel(env, call, panel); }
EACH_PANEL(DEFINE_CALLBACK)

static void add_function(napi_env env, napi_value object, const char *name, napi_callback body, void *data) {
  napi_value function;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, body, data, &function);
  napi_set_named_property(env, object, name, function);
}

// bind(heapStart) gives the panels that can run here, by name, for the heap that a typed array starts at.
static napi_value bind_to_heap(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value heap_start, bound;
  void *heap;
  napi_get_cb_info(env, call, &count, &heap_start, NULL, NULL);
  if (napi_get_typedarray_info(env, heap_start, NULL, NULL, &heap, NULL, NULL) != napi_ok) return NULL;
  napi_create_object(env, &bound);
#define ADD_PANEL(panel, is_supported) \
  if (is_supported) add_function(env, bound, #panel, call_##panel, heap);
  EACH_PANEL(ADD_PANEL)
  return bound;
}

NAPI_MODULE_INIT() {
  add_function(env, exports, "bind", bind_to_heap, NULL);
  return exports;
}
