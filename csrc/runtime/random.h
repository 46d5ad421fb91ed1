/* SplitMix64 random numbers. Seed each task, never each thread. */
#ifndef SX_RANDOM_H
#define SX_RANDOM_H
#include <stdint.h>

typedef struct {
    uint64_t state;
} sx_random;

static inline uint64_t sx_random_bits(sx_random *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

static inline sx_random sx_random_stream(uint64_t seed, uint64_t task) {
    sx_random random = {seed};
    random.state = sx_random_bits(&random) ^ task;
    random.state = sx_random_bits(&random);
    return random;
}

/* In [0, bound). All 64 bits are scaled, so the bias is under 2^-32. */
static inline uint32_t sx_random_below(sx_random *random, uint32_t bound) {
    uint64_t bits = sx_random_bits(random);
    return (uint32_t)(((bits >> 32) * bound + (((bits & 0xffffffffu) * bound) >> 32)) >> 32);
}

/* In [0, 1). */
static inline double sx_random_unit(sx_random *random) {
    return (double)(sx_random_bits(random) >> 11) * 0x1p-53;
}

#endif
