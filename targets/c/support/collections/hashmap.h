/* A map from keys of type K to values of type V. Include it once for each kind of map, after
 * defining K, V, HASH_OF(key), and HASHMAP(name), which makes the names of that kind. Keys are
 * compared with `==`. With no definitions it maps `void*` to `void*`, as `hashmap_t`. */
#include <stdlib.h>

#include "lf_print.h"

#ifndef K
#define K void*
#endif
#ifndef V
#define V void*
#endif
#ifndef HASH_OF
#define HASH_OF(key) (size_t)(key)
#endif
#ifndef HASHMAP
#define HASHMAP(name) hashmap_##name
#endif

typedef struct HASHMAP(entry_t) {
  K key;
  V value;
} HASHMAP(entry_t);

typedef struct HASHMAP(t) {
  HASHMAP(entry_t) * entries;
  size_t capacity;
  size_t num_entries;
  /* The key of a free entry. */
  K nothing;
} HASHMAP(t);

/* The key's entry, or else the free one that it would take. */
static inline HASHMAP(entry_t) * HASHMAP(find_entry)(HASHMAP(t) * map, K key) {
  size_t index = (size_t)((uint64_t)(HASH_OF(key)) * 0x9E3779B97F4A7C15u >> 32);
  for (;; index++) {
    HASHMAP(entry_t)* entry = &map->entries[index % map->capacity];
    if (entry->key == key || entry->key == map->nothing) {
      return entry;
    }
  }
}

static inline void HASHMAP(rebuild)(HASHMAP(t) * map, size_t capacity) {
  HASHMAP(t) old = *map;
  map->entries = (HASHMAP(entry_t)*)calloc(capacity, sizeof *map->entries);
  LF_TEST(map->entries, "there is no memory left for a hashmap");
  map->capacity = capacity;
  for (size_t i = 0; i < capacity; i++) {
    map->entries[i].key = map->nothing;
  }
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.entries[i].key != map->nothing) {
      *HASHMAP(find_entry)(map, old.entries[i].key) = old.entries[i];
    }
  }
  free(old.entries);
}

/* It grows beyond `capacity` as needed. `nothing` is a key that is never put. */
static inline HASHMAP(t) * HASHMAP(new)(size_t capacity, K nothing) {
  HASHMAP(t)* map = (HASHMAP(t)*)calloc(1, sizeof *map);
  LF_TEST(map, "there is no memory left for a hashmap");
  map->nothing = nothing;
  HASHMAP(rebuild)(map, capacity ? capacity : 1);
  return map;
}

static inline void HASHMAP(free)(HASHMAP(t) * map) {
  free(map->entries);
  free(map);
}

static inline void HASHMAP(put)(HASHMAP(t) * map, K key, V value) {
  LF_TEST(key != map->nothing, "this key marks the free entries of the hashmap");
  HASHMAP(entry_t)* entry = HASHMAP(find_entry)(map, key);
  map->num_entries += entry->key != key;
  entry->key = key;
  entry->value = value;
  if (map->num_entries > map->capacity / 2) {
    HASHMAP(rebuild)(map, 2 * map->capacity);
  }
}

/* Zero for a key that was never put. */
static inline V HASHMAP(get)(HASHMAP(t) * map, K key) {
  return HASHMAP(find_entry)(map, key)->value;
}
