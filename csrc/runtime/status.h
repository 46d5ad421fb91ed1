/* What a function that can fail returns. */
#ifndef SX_STATUS_H
#define SX_STATUS_H

typedef enum { SX_OK = 0, SX_NO_MEMORY, SX_STOPPED } sx_status;

/* Returns from the calling function if `call` fails. */
#define SX_TRY(call)                                                                               \
    do {                                                                                           \
        sx_status sx_try_status = (call);                                                          \
        if (sx_try_status != SX_OK) return sx_try_status;                                          \
    } while (0)

#endif
