#include "blocks.cu"
