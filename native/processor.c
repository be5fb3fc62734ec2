#include "microkernel.h"

#if defined(__x86_64__)
#include <cpuid.h>

enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xe6 };

typedef struct {
  unsigned a, b, c, d;
} Features;

static Features features(unsigned leaf) {
  Features found = {0};
  __get_cpuid_count(leaf, 0, &found.a, &found.b, &found.c, &found.d);
  return found;
}

static bool os_saves(unsigned registers) {
  unsigned saved = 0;
  if (features(1).c & bit_OSXSAVE) __asm__("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & registers) == registers;
}

bool has_avx2(void) {
  const unsigned required = bit_FMA | bit_F16C;
  return os_saves(AVX_REGISTERS) && features(7).b & bit_AVX2 && (features(1).c & required) == required;
}
bool has_avx512(void) { return os_saves(AVX512_REGISTERS) && features(7).b & bit_AVX512F; }
bool has_vnni(void) { return has_avx512() && features(7).b & bit_AVX512BW && features(7).c & bit_AVX512VNNI; }

// CPUID is slow in a virtual machine, so it runs once.
static bool is_amd;
__attribute__((constructor)) static void detect_vendor(void) { is_amd = features(0).b == signature_AMD_ebx; }
bool has_spare_ports(void) { return is_amd; }

#else
bool has_spare_ports(void) { return false; }

#if defined(__linux__)
#include <sys/auxv.h>

bool has_neon_dot(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }

#elif defined(__APPLE__)
bool has_neon_dot(void) { return true; }

#else
bool has_neon_dot(void) { return false; }
#endif
#endif
