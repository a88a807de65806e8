// What a native accelnode kernel sees: version 1 of the interface, for C99 or C++.
// Dimensions are listed innermost first: x, y, t. Those beyond a rank have
// position 0, length 1 and stride 0.
#ifndef ACCELNODE_H
#define ACCELNODE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define AN_MAX_RANK 8

// Along one dimension of a stream, sample k of an application is at
// origin + floor(i * block / per) + k * step, for k below extent, where i is
// the application's position along its dimension number order.
typedef struct {
    int64_t origin, extent, step, block, per, order;
} an_axis;

// A view is the memory that holds one box of a stream. Rows are contiguous.
// Addresses and strides are aligned only to the size of a lane. Up to 128 bytes
// past the end may be read, and mean nothing.
typedef struct {
    uint8_t *data; // the element at lo; never write through an input's
    int64_t rank;
    int64_t kind;        // 'u', 'i' or 'f'
    int64_t bits, lanes; // in a lane; in an element
    uint64_t max;        // the greatest magnitude of an integer lane
    int64_t lo[AN_MAX_RANK], len[AN_MAX_RANK];
    int64_t stride[AN_MAX_RANK]; // in bytes
    an_axis axis[AN_MAX_RANK];
} an_view;

// The value of a parameter. A whole number is also given as a number.
typedef struct {
    const char *name;
    int64_t whole;
    double number;
    const char *text;
} an_arg;

// A tile is a box of applications, with views of all that they read and write.
// The edges have been supplied. Nothing in it lasts beyond the call.
typedef struct {
    int64_t rank, lo[AN_MAX_RANK], len[AN_MAX_RANK];
    int64_t inputs, outputs, args;
    const an_view *in, *out;
    const an_arg *arg;
    void *scratch; // as many bytes as the manifest asks for: aligned to 64, not cleared
} an_tile;

#ifdef __cplusplus
#define AN_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define AN_EXPORT __attribute__((visibility("default")))
#endif

// AN_KERNEL(name, tile) { ... } defines a kernel. It writes every element of its
// outputs and returns NULL, or returns a message that outlives the call, such
// as a literal. Several threads run it at once.
#define AN_KERNEL(name, tile) AN_EXPORT const char *accelnode1_##name(const an_tile *tile)

// The position of an application.
typedef struct {
    int64_t at[AN_MAX_RANK];
} an_position;

// AN_EACH(tile, p) { ... } runs its body for each application p.
// AN_EACH_ROW runs it for the first of each row of tile->len[0].
#define AN_EACH(tile, p) AN_WALK(tile, p, 0)
#define AN_EACH_ROW(tile, p) AN_WALK(tile, p, 1)
#define AN_WALK(tile, p, from) \
    for (an_position p = an_first(tile), *an_more_##p = &p; an_more_##p; an_more_##p = an_next(tile, &p, from))

static inline an_position an_first(const an_tile *tile) {
    an_position p;
    memcpy(p.at, tile->lo, sizeof p.at);
    return p;
}

// an_next steps p along dimension from and those outside it. It returns p, or
// NULL at the end of the tile.
static inline an_position *an_next(const an_tile *tile, an_position *p, int from) {
    for (int d = from; d < tile->rank; d++) {
        if (++p->at[d] < tile->lo[d] + tile->len[d])
            return p;
        p->at[d] = tile->lo[d];
    }
    return NULL;
}

// an_at returns the first sample that application p touches in a view. Its
// next along dimension d is axis[d].step * stride[d] bytes on.
static inline uint8_t *an_at(const an_view *v, const an_position *p) {
    int64_t offset = 0;
    for (int d = 0; d < v->rank; d++) {
        const an_axis *a = &v->axis[d];
        int64_t i = p->at[a->order], moved = i * a->block;
        if (a->per != 1) {
            int64_t rest = i % a->per * a->block;
            moved = i / a->per * a->block + (rest < 0 ? rest - a->per + 1 : rest) / a->per;
        }
        offset += (a->origin + moved - v->lo[d]) * v->stride[d];
    }
    return v->data + offset;
}

// an_param returns the named parameter, or NULL if the task has none such.
static inline const an_arg *an_param(const an_tile *tile, const char *name) {
    for (int i = 0; i < tile->args; i++)
        if (strcmp(tile->arg[i].name, name) == 0)
            return &tile->arg[i];
    return NULL;
}

#endif
