/* An unbounded, thread-safe FIFO queue of pointers. */
#pragma once

#include <pthread.h>

#include "base/vec.h"

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t not_empty;
	VEC(void *) items;
	size_t head_index;
	bool is_closed;
};

void queue_init(struct queue *queue);
void queue_free(struct queue *queue);

/* Appends `item`, which must not be nullptr, to `queue`, which must not be closed. */
void queue_push(struct queue *queue, void *item);
/* Declares that no more items will be pushed, and wakes the threads in queue_pop(). */
void queue_close(struct queue *queue);

/* Blocks until there is an item and removes it. Returns nullptr if `queue` is closed and empty. */
void *queue_pop(struct queue *queue);
/* Removes the first item without blocking. Returns nullptr if `queue` is empty. */
void *queue_try_pop(struct queue *queue);
size_t queue_get_length(struct queue *queue);
