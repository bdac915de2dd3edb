/* Groups the sample rows of an export by thread. */
#pragma once

#include "export/exporter.h"

struct thread_rows {
	const struct profile_thread *thread;
	u32_vec rows; /* in time order */
	struct sample_totals total;
};

typedef VEC(struct thread_rows) thread_list;

/* Returns the threads that have samples, in descending order of weight. */
thread_list thread_list_create(const struct export_request *request);
void thread_list_free(thread_list *threads);
