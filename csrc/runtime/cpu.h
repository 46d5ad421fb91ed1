/* Instruction sets, chosen at run time.
 *
 * Each file in simd/ is compiled once per level and exports one table of function pointers:
 *
 *     typedef struct { ... } sx_foo_kernels;                       in its header
 *     SX_DECLARE_KERNELS(sx_foo_kernels)
 *     const sx_foo_kernels SX_AT_LEVEL(sx_foo_kernels) = {...};    in its source
 *     sx_foo_kernels_at(run->level)->bar(...);                     in a caller */
#ifndef SX_CPU_H
#define SX_CPU_H

/* The baseline is SSE2 on x86-64 and NEON on aarch64. */
typedef enum { SX_BASELINE, SX_AVX2, SX_AVX512 } sx_level;

/* The highest level that this processor and operating system support. */
sx_level sx_best_level(void);

#if defined(__x86_64__)
#define SX_DECLARE_KERNELS(table)                                                                  \
    extern const table table##_baseline, table##_avx2, table##_avx512;                             \
    static inline const table *table##_at(sx_level level) {                                        \
        if (level == SX_AVX512) return &table##_avx512;                                            \
        return level == SX_AVX2 ? &table##_avx2 : &table##_baseline;                               \
    }
#else
#define SX_DECLARE_KERNELS(table)                                                                  \
    extern const table table##_baseline;                                                           \
    static inline const table *table##_at(sx_level level) {                                        \
        (void)level;                                                                               \
        return &table##_baseline;                                                                  \
    }
#endif

#define SX_JOIN_NOW(name, level) name##_##level
#define SX_JOIN(name, level) SX_JOIN_NOW(name, level)
#define SX_AT_LEVEL(table) SX_JOIN(table, SX_LEVEL_NAME)

#endif
