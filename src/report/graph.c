/* Holds the state and the JSON output that the call graph and the call tree share. */
#include "report/graph.h"

#include "base/string.h"

struct graph graph_create(const struct profile *profile, const struct stack_weights *weights,
			  const struct display_symbol_table *symbols,
			  const struct graph_options *options)
{
	struct graph graph = { .profile = profile, .symbols = symbols, .options = *options };

	graph.options.limit = options->limit ?: SIZE_MAX;
	graph.options.total_weights = options->total_weights ?: weights;
	return graph;
}

const char *graph_get_image_name(const struct graph *graph, uint32_t symbol)
{
	const char *path =
		graph->profile->images.items[graph->symbols->entries.items[symbol].image].path;

	if (graph->options.long_filenames || graph->options.json)
		return path;
	return path_get_basename(path);
}

struct json_writer report_begin_json(FILE *out, const struct profile *profile,
				     const struct stack_weights *weights)
{
	struct json_writer json = json_begin_document(out, JSON_STYLE_PRETTY);

	json_write_string(&json, "event", profile->events.items[weights->event].name);
	json_write_u64(&json, "samples", weights->total.sample_count);
	return json;
}

void report_write_json_interval(struct json_writer *json, const char *key,
				struct confidence_interval interval)
{
	json_begin_array(json, key);
	json_write_double(json, nullptr, interval.low);
	json_write_double(json, nullptr, interval.high);
	json_end_array(json);
}

void graph_write_json_symbol(const struct graph *graph, struct json_writer *json, uint32_t symbol)
{

	json_write_string(json, "symbol", graph->symbols->entries.items[symbol].name);
	json_write_string(json, "image", graph_get_image_name(graph, symbol));
}

void graph_write_json_totals(const struct graph *graph, struct json_writer *json, const char *name,
			     struct sample_totals totals)
{
	AUTO_FREE char *fraction_key = xasprintf("%s_share", name);
	AUTO_FREE char *interval_key = xasprintf("%s_ci", name);
	double fraction = stack_weights_get_fraction(graph->options.total_weights, totals);
	struct confidence_interval interval =
		stack_weights_get_confidence_interval(graph->options.total_weights, fraction);

	json_write_u64(json, name, totals.sample_count);
	json_write_double(json, fraction_key, fraction);
	report_write_json_interval(json, interval_key, interval);
}
