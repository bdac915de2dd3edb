/* The thread that uploads a spool's files. Only uploader_stop() ever waits for it. */
#pragma once

#include "upload/http_client.h"
#include "upload/spool.h"

/* Both objects must outlive the uploader. Only the upload thread may use `client` meanwhile. */
struct uploader_options {
	const struct spool *spool;
	struct http_client *client;
	/* Whether uploads include the arguments of the profiled command. */
	bool with_arguments;
};

struct uploader;

/* Starts the thread, which first uploads the unsent files of earlier runs. */
[[nodiscard]] struct uploader *uploader_start(const struct uploader_options *options);

/* Notifies the thread that the spool has a new file. Any thread may call this. */
void uploader_wake(struct uploader *uploader);

/*
 * Makes a last attempt of at most 5 seconds, joins the thread, and frees `uploader`, which may be
 * nullptr. Files that are still unsent stay in the spool for the next run.
 */
void uploader_stop(struct uploader *uploader);
