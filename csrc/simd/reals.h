/* For loops that are written once and compiled in float32 and in float64. The file that includes
 * this first defines SX_SINGLE as 1 or 0. A `narrow_vector` has as many reals as an sx_f64v has
 * doubles. */
#include "simd/elementary.h"

#if SX_SINGLE
typedef float real;
typedef sx_f32v vector;
typedef sx_i32v mask;
typedef sx_f32h narrow_vector;
#define OF_REALS(name) sx_##name##_f32
#else
typedef double real;
typedef sx_f64v vector;
typedef sx_i64v mask;
typedef sx_f64v narrow_vector;
#define OF_REALS(name) sx_##name##_f64
#endif

#define load OF_REALS(load)
#define store OF_REALS(store)
#define splat OF_REALS(splat)
#define choose OF_REALS(select)
#define smaller OF_REALS(min)
#define larger OF_REALS(max)

enum { LANES = sizeof(vector) / sizeof(real), IS_SINGLE = SX_SINGLE };

SX_INLINE sx_f64v widened(narrow_vector narrow) {
#if SX_SINGLE && defined(SX_X86) && SX_VECTOR_BYTES > 16
    return SX_X86(cvtps_pd)(narrow); /* GCC would convert each half and join them */
#else
    return __builtin_convertvector(narrow, sx_f64v);
#endif
}

SX_INLINE sx_f64v load_widened(const real *from) {
    narrow_vector narrow;
    memcpy(&narrow, from, sizeof narrow);
    return widened(narrow);
}

SX_INLINE void store_narrowed(real *to, sx_f64v wide) {
    narrow_vector narrow = __builtin_convertvector(wide, narrow_vector);
    memcpy(to, &narrow, sizeof narrow);
}
