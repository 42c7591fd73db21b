/* The last answers of a slower table, for loops that ask the same few things millions of times. Zero is empty. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define CXP_MEMO_BITS 12

typedef struct CxpMemoSlot {
    const void *owner;
    uint64_t key;
    const void *value;
} CxpMemoSlot;

typedef struct CxpMemo {
    CxpMemoSlot slots[1 << CXP_MEMO_BITS];
} CxpMemo;

/* Where the answer for @key of @owner is kept. If that is NULL, the caller fills it in. */
static inline const void **cxp_memo_find(CxpMemo *self, const void *owner, uint64_t key)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    CxpMemoSlot *slot = &self->slots[((uintptr_t)owner + key) * golden_ratio >> (64 - CXP_MEMO_BITS)];
    if (slot->owner != owner || slot->key != key)
        *slot = (CxpMemoSlot){owner, key, NULL};
    return &slot->value;
}
