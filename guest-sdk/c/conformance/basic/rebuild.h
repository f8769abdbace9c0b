#ifndef REBUILD_H
#define REBUILD_H

#include "shamal.h"

// Puts a value that was read down to its last element. It has a file of its own to show that
// files share one draft.
void rebuild(const char *name, shamal_value value);

#endif
