typedef double Element;
#define MULTIPLY avx2_multiply_float64
#include "avx2.h"
