// Exposes the panel through Node-API. src/cpu/panel/imports.ts checks every range before it gets here.
#include <node_api.h>
#include <stdint.h>

#include "panel.h"

enum { ROWS, ROW_STRIDE, ROW_COUNT, STRIPS, COLUMN_COUNT, DEPTH, SUMS, ACCUMULATE, OPERAND_COUNT };

static Panel panel_of(napi_env env, napi_callback_info call) {
  size_t count = OPERAND_COUNT;
  napi_value values[OPERAND_COUNT];
  void *data;
  napi_get_cb_info(env, call, &count, values, NULL, &data);
  int32_t operands[OPERAND_COUNT] = {0};
  for (int i = 0; i < OPERAND_COUNT; i++) napi_get_value_int32(env, values[i], &operands[i]);

  char *heap = data;
  return (Panel){
      .rows = heap + (uint32_t)operands[ROWS],
      .row_stride = operands[ROW_STRIDE],
      .row_count = operands[ROW_COUNT],
      .strips = heap + (uint32_t)operands[STRIPS],
      .column_count = operands[COLUMN_COUNT],
      .depth = operands[DEPTH],
      .sums = heap + (uint32_t)operands[SUMS],
      .accumulate = operands[ACCUMULATE],
  };
}

static napi_value multiply_float32(napi_env env, napi_callback_info call) {
  Panel panel = panel_of(env, call);
  avx2_multiply_float32(&panel);
  return NULL;
}

static napi_value multiply_float64(napi_env env, napi_callback_info call) {
  Panel panel = panel_of(env, call);
  avx2_multiply_float64(&panel);
  return NULL;
}

static void add_function(napi_env env, napi_value object, const char *name, napi_callback body, void *data) {
  napi_value function;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, body, data, &function);
  napi_set_named_property(env, object, name, function);
}

// bind(heapStart) gives the panels for the heap that a typed array starts at.
static napi_value bind_to_heap(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value heap_start, bound;
  void *heap;
  napi_get_cb_info(env, call, &count, &heap_start, NULL, NULL);
  if (napi_get_typedarray_info(env, heap_start, NULL, NULL, &heap, NULL, NULL) != napi_ok) return NULL;
  napi_create_object(env, &bound);
  add_function(env, bound, "float32", multiply_float32, heap);
  add_function(env, bound, "float64", multiply_float64, heap);
  return bound;
}

NAPI_MODULE_INIT() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return exports;
  napi_value instruction_set;
  napi_create_string_utf8(env, "AVX2", NAPI_AUTO_LENGTH, &instruction_set);
  add_function(env, exports, "bind", bind_to_heap, NULL);
  napi_set_named_property(env, exports, "instructionSet", instruction_set);
  return exports;
}
