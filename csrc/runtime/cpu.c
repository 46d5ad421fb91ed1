#include "runtime/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <stdbool.h>

/* cpuid and not __builtin_cpu_supports, whose support library clang-cl does not link. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

static bool has_all(unsigned found, unsigned wanted) { return (found & wanted) == wanted; }

sx_level sx_best_level(void) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d)) return SX_BASELINE;
    if (!has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT)) return SX_BASELINE;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return SX_BASELINE;
    if (!has_all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return SX_BASELINE;
#ifdef SX_EMULATE_AVX512
    return SX_AVX512;
#else
    unsigned wide = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
    return has_all(saved, SAVES_ZMM) && has_all(b, wide) ? SX_AVX512 : SX_AVX2;
#endif
}
#else
sx_level sx_best_level(void) { return SX_BASELINE; }
#endif
