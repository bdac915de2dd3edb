/* Stores synthesized events in a batch, and retrieves them. */
#include "capture/batch.h"

#include <assert.h>

void batch_add_event(struct batch *batch, const struct session_event *event, const char *string)
{
	size_t string_size = strlen(string) + 1;
	struct session_event *stored_event =
		batch_add_entry(batch, BATCH_ENTRY_SESSION_EVENT, 0, sizeof(*event) + string_size);

	*stored_event = *event;
	memcpy(stored_event + 1, string, string_size);
}

struct session_event batch_entry_get_event(const struct batch_entry *entry)
{
	assert(entry->kind == BATCH_ENTRY_SESSION_EVENT);

	const struct session_event *stored_event = batch_entry_get_payload(entry);
	const char *string = (const char *)(stored_event + 1);
	struct session_event event = *stored_event;

	if (event.type == SESSION_EVENT_MMAP)
		event.mmap.path = string;
	else if (event.type == SESSION_EVENT_COMM)
		event.comm.comm = string;
	return event;
}

void batch_destroy(struct batch *batch)
{
	vec_free(&batch->entries);
	free(batch);
}
