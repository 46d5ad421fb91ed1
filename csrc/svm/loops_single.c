#define SX_SINGLE 1
#define TABLE sx_svm_single

#include "svm/loops_body.h"
