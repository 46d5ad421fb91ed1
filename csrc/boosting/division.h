/* Dividing some rows of a block between the two sides of a split. */
#ifndef SX_BOOSTING_DIVISION_H
#define SX_BOOSTING_DIVISION_H
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpu.h"

typedef struct {
    /* Moves the rows whose bins go left to the front, keeping the order on each side, and returns
     * their number. goes_left holds 0 or 1 for each bin, and `spare` has room for n rows. */
    ptrdiff_t (*divide)(uint16_t *rows, ptrdiff_t n, const uint8_t *bins, const uint8_t *goes_left,
                        uint16_t *spare);
} sx_division_kernels;

SX_DECLARE_KERNELS(sx_division_kernels)

#endif
