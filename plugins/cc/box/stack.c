/* A compiler gives no warnings about a system header, whatever options the request has. */
#include "stack.h"
