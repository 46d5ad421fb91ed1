#define SX_SINGLE 0
#define TABLE sx_layers_double

#include "neural/layers_body.h"
