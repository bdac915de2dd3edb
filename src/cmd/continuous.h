/* Continuous profiling (`record --every`): rotating output files, and their optional upload. */
#pragma once

#include "cmd/arguments_option.h"
#include "cmd/options.h"
#include "record/recorder.h"
#include "upload/uploader.h"

#define DEFAULT_SPOOL_PATH "profiles"

struct continuous {
	uint64_t interval_ns, size_limit_bytes;
	struct http_client_options push;
	bool with_arguments;

	struct spool *spool;
	struct http_client *client; /* nullptr without --push */
	struct uploader *uploader;  /* nullptr without --push */
};

// clang-format off
#define CONTINUOUS_OPTIONS(continuous) \
	OPTION_DURATION("every", 0, "TIME", "Write a file for each interval of TIME into the directory of -o (default: " \
	  DEFAULT_SPOOL_PATH ")", &(continuous)->interval_ns, .min = 100 * NS_PER_MS, .max = 24 * 3600 * NS_PER_S), \
	OPTION_SIZE("max-size", 0, "SIZE", "Limit that directory to SIZE by removing the oldest files (default: 1G)", \
	  &(continuous)->size_limit_bytes, .min = 1), \
	OPTION_STRING("push", 0, "URL", "Upload each file to Pyroscope, or to Parca if URL ends in /writeraw " \
	  "(default for --every: 10s)", &(continuous)->push.url), \
	WITH_ARGUMENTS_OPTION(&(continuous)->with_arguments), \
	OPTION_LIST("label", 0, "NAME=VALUE", "Add a label to uploaded profiles", &(continuous)->push.labels), \
	OPTION_LIST("header", 0, "'NAME: VALUE'", "Add an HTTP header to upload requests", &(continuous)->push.headers), \
	OPTION_STRING("token-file", 0, "FILE", "Read the authentication token from FILE (default: $SONDE_PUSH_TOKEN)", &(continuous)->push.token_file), \
	OPTION_STRING("ca-file", 0, "FILE", "Verify the server with the CA certificates in FILE", &(continuous)->push.ca_file)
// clang-format on

/*
 * Validates the options and applies defaults, or exits with EXIT_USAGE. Call before opening the
 * recorder.
 */
void continuous_prepare(struct continuous *continuous);
/*
 * Records into one file per interval until the recording ends. `spool_directory` is nullptr for
 * the default.
 */
[[nodiscard]] struct error *continuous_record(struct continuous *continuous,
					      struct recorder *recorder,
					      const char *spool_directory, bool quiet);
void continuous_free(struct continuous *continuous);
