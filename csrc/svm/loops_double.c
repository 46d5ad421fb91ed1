#define SX_SINGLE 0
#define TABLE sx_svm_double

#include "svm/loops_body.h"
