/* `hashmap_object2int_t`, a map from pointers to integers. */
#ifndef POINTER_HASHMAP_H
#define POINTER_HASHMAP_H

#define K void*
#define V int
#define HASHMAP(name) hashmap_object2int_##name
#include "hashmap.h"
#undef K
#undef V
#undef HASHMAP
#undef HASH_OF

#endif
