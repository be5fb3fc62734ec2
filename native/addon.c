// Exposes the panel through Node-API. src/cpu/panel/imports.ts checks every range before it gets here.
#include <node_api.h>
#include <stdint.h>

#include "panel.h"

enum { ROWS, ROW_STRIDE, ROW_COUNT, STRIPS, COLUMN_COUNT, DEPTH, SUMS, ACCUMULATE, OPERAND_COUNT };

static napi_value multiply(napi_env env, napi_callback_info call) {
  size_t count = OPERAND_COUNT;
  napi_value values[OPERAND_COUNT];
  void *data;
  napi_get_cb_info(env, call, &count, values, NULL, &data);
  int32_t operands[OPERAND_COUNT] = {0};
  for (int i = 0; i < OPERAND_COUNT; i++) napi_get_value_int32(env, values[i], &operands[i]);

  char *heap = data;
  avx2_multiply(&(Panel){
      .rows = (float *)(heap + (uint32_t)operands[ROWS]),
      .row_stride = operands[ROW_STRIDE],
      .row_count = operands[ROW_COUNT],
      .strips = (float *)(heap + (uint32_t)operands[STRIPS]),
      .column_count = operands[COLUMN_COUNT],
      .depth = operands[DEPTH],
      .sums = (float *)(heap + (uint32_t)operands[SUMS]),
      .accumulate = operands[ACCUMULATE],
  });
  return NULL;
}

// bind(heapStart) gives `multiply` for the heap that a typed array starts at.
static napi_value bind_to_heap(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value heap_start, bound;
  void *heap;
  napi_get_cb_info(env, call, &count, &heap_start, NULL, NULL);
  if (napi_get_typedarray_info(env, heap_start, NULL, NULL, &heap, NULL, NULL) != napi_ok) return NULL;
  napi_create_function(env, "multiply", NAPI_AUTO_LENGTH, multiply, heap, &bound);
  return bound;
}

NAPI_MODULE_INIT() {
  if (!avx2_supported()) return exports;
  napi_value bind, instruction_set;
  napi_create_function(env, "bind", NAPI_AUTO_LENGTH, bind_to_heap, NULL, &bind);
  napi_create_string_utf8(env, "AVX2", NAPI_AUTO_LENGTH, &instruction_set);
  napi_set_named_property(env, exports, "bind", bind);
  napi_set_named_property(env, exports, "instructionSet", instruction_set);
  return exports;
}
