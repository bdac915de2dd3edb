/* Prints an annotated listing as text or JSON. */
#pragma once

#include "analysis/annotation.h"
#include "base/json.h"

struct annotation_report {
	/* These strings are not escaped. */
	const char *symbol, *image;
	const struct annotation *annotation;
	const struct stack_weights *weights;
};

void annotation_print(FILE *out, const struct annotation_report *report);
/* Writes `report` as an element of the open array. */
void annotation_write_json(struct json_writer *json, const struct annotation_report *report);
