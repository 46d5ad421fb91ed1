#define SX_SINGLE 1
#define TABLE sx_layers_single

#include "neural/layers_body.h"
