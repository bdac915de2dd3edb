/* Implements the queue as a vec that is protected by a mutex. */
#include "base/queue.h"

#include <assert.h>

void queue_init(struct queue *queue)
{
	*queue = (struct queue){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.not_empty = PTHREAD_COND_INITIALIZER,
	};
}

void queue_free(struct queue *queue)
{
	vec_free(&queue->items);
}

void queue_push(struct queue *queue, void *item)
{
	assert(item);
	pthread_mutex_lock(&queue->lock);
	assert(!queue->is_closed);
	vec_push(&queue->items, item);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->not_empty);
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->not_empty);
}

static void *pop_item(struct queue *queue, bool should_block)
{
	void *item = nullptr;

	pthread_mutex_lock(&queue->lock);
	while (should_block && queue->head_index == queue->items.count && !queue->is_closed)
		pthread_cond_wait(&queue->not_empty, &queue->lock);
	if (queue->head_index < queue->items.count)
		item = queue->items.items[queue->head_index++];
	if (queue->head_index == queue->items.count)
		queue->head_index = queue->items.count = 0;
	pthread_mutex_unlock(&queue->lock);
	return item;
}

void *queue_pop(struct queue *queue)
{
	return pop_item(queue, true);
}

void *queue_try_pop(struct queue *queue)
{
	return pop_item(queue, false);
}

size_t queue_get_length(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	size_t length = queue->items.count - queue->head_index;
	pthread_mutex_unlock(&queue->lock);
	return length;
}
