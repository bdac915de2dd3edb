/* Partitions sample rows by thread, for formats that have one timeline per thread. */
#include "export/thread_rows.h"

static int compare_by_weight_descending(const void *first, const void *second)
{
	const struct thread_rows *first_thread = first, *second_thread = second;

	return sample_totals_compare_descending(first_thread->total, second_thread->total)
		       ?: COMPARE(first_thread->thread, second_thread->thread);
}

thread_list thread_list_create(const struct export_request *request)
{
	const struct profile *profile = request->profile;
	thread_list threads = {};

	vec_reserve(&threads, profile->threads.count);
	vec_foreach(thread, &profile->threads)
		vec_push(&threads, (struct thread_rows){ .thread = thread });
	for (size_t row = 0; row < profile->samples.row_count; row++) {
		struct sample_totals row_totals =
			stack_weights_get_row_totals(request->weights, &profile->samples, row);
		struct thread_rows *thread = &threads.items[profile->samples.thread[row]];

		if (row_totals.sample_count)
			vec_push(&thread->rows, row);
		sample_totals_add(&thread->total, row_totals);
	}
	qsort(threads.items, threads.count, sizeof(*threads.items), compare_by_weight_descending);
	while (threads.count && !vec_get_last(&threads)->rows.count)
		threads.count--;
	return threads;
}

void thread_list_free(thread_list *threads)
{
	vec_foreach(thread, threads)
		vec_free(&thread->rows);
	vec_free(threads);
}
