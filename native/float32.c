typedef float Element;
#define MULTIPLY avx2_multiply_float32
#include "avx2.h"
