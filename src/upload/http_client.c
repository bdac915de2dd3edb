/* Sends upload requests with libcurl, which is loaded on demand. */
#include "upload/http_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/clock.h"
#include "base/dynamic_library.h"
#include "base/string.h"
#include "upload/labels.h"
#include "upload/parca.h"
#include "upload/pyroscope.h"

#define CURL_FUNCTIONS(f)                                                                      \
	f(curl_easy_init) f(curl_easy_cleanup) f(curl_easy_setopt) f(curl_easy_perform)        \
		f(curl_easy_getinfo) f(curl_easy_strerror) f(curl_slist_append)                \
			f(curl_slist_free_all) f(curl_url) f(curl_url_dup) f(curl_url_cleanup) \
				f(curl_url_set) f(curl_url_get) f(curl_free)

#define TOKEN_VARIABLE "SONDE_PUSH_TOKEN"
constexpr long CONNECT_TIMEOUT_S = 10;
constexpr long REQUEST_TIMEOUT_S = 120;
/* Only this prefix of a response body is kept, for error messages. */
constexpr size_t MAX_RESPONSE_BYTES = 200;
constexpr size_t MAX_TOKEN_LENGTH = 16384;

struct http_client {
	struct {
		CURL_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
	} library;
	const struct http_client_options *options;
	CURL *curl;
	CURLU *url;
	build_request_fn *build_request;
	char *user;  /* from the URL, or nullptr */
	char *token; /* from the environment, or nullptr */
	string_vec labels;
};

#define SET_OPTION(client, option, value) \
	(client)->library.curl_easy_setopt((client)->curl, option, value)

/* Returns a copy of one component of the URL, or nullptr if it has none. The caller frees it. */
static char *get_url_component(const struct http_client *client, CURLUPart component)
{
	char *text = nullptr;

	client->library.curl_url_get(client->url, component, &text, 0);

	char *copy = text ? xstrdup(text) : nullptr;
	client->library.curl_free(text);
	return copy;
}

/* Selects Parca for a path that ends in /writeraw, and otherwise Pyroscope's /ingest endpoint. */
static void select_protocol(struct http_client *client)
{
	AUTO_FREE char *path = get_url_component(client, CURLUPART_PATH);

	if (string_ends_with(path, "/writeraw")) {
		client->build_request = parca_build_request;
		return;
	}
	client->build_request = pyroscope_build_request;
	if (!string_ends_with(path, "/ingest")) {
		AUTO_FREE char *ingest_path =
			xasprintf("%s%singest", path, string_ends_with(path, "/") ? "" : "/");

		client->library.curl_url_set(client->url, CURLUPART_PATH, ingest_path, 0);
	}
}

/* Error messages never include the URL, which may contain a password. */
static struct error *parse_url(struct http_client *client)
{
	bool is_valid =
		!client->library.curl_url_set(client->url, CURLUPART_URL, client->options->url, 0);
	AUTO_FREE char *scheme = get_url_component(client, CURLUPART_SCHEME);
	AUTO_FREE char *host = get_url_component(client, CURLUPART_HOST);
	AUTO_FREE char *password = get_url_component(client, CURLUPART_PASSWORD);

	if (!is_valid || fnmatch("http?(s)", scheme, FNM_EXTMATCH))
		return error_create(
			"invalid --push URL: expected one that starts with https:// or http://");
	if (password)
		return error_create(
			"other users can read a password in the URL: put it in " TOKEN_VARIABLE
			" or --token-file");

	bool is_loopback = !fnmatch("@(localhost|127.+([0-9.])|\\[::1\\])", host, FNM_EXTMATCH);
	if ((client->token || client->options->token_file) && !is_loopback &&
	    strcmp(scheme, "http") == 0)
		return error_create("a token is sent to a non-loopback host only over https://");
	if (is_loopback)
		SET_OPTION(client, CURLOPT_NOPROXY, "*");

	client->user = get_url_component(client, CURLUPART_USER);
	select_protocol(client);
	return nullptr;
}

/* Returns the token in `text`, which it modifies, or nullptr unless there is exactly one. */
static char *parse_token(char *text)
{
	static constexpr char WHITESPACE[] = " \t\r\n";
	char *remainder;

	if (string_starts_with(text, UTF8_BYTE_ORDER_MARK))
		text += strlen(UTF8_BYTE_ORDER_MARK);

	char *token = strtok_r(text, WHITESPACE, &remainder);
	if (!token || strtok_r(nullptr, WHITESPACE, &remainder) || strlen(token) > MAX_TOKEN_LENGTH)
		return nullptr;
	return token;
}

/* Reads the token file again for each request, because such tokens are rotated. */
static struct error *set_credentials(struct http_client *client)
{
	const char *path = client->options->token_file;
	AUTO_FREE char *text = path ? file_read_text("%s", path) : xstrdup(client->token ?: "");

	if (!text)
		return error_from_errno(errno, "cannot read %s", path);

	char *token = parse_token(text);
	if (!token && (path || client->token))
		return error_create("%s must contain exactly one token, of at most %zu bytes",
				    path ?: TOKEN_VARIABLE, MAX_TOKEN_LENGTH);
	SET_OPTION(client, CURLOPT_HTTPAUTH,
		   client->user || !token ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	SET_OPTION(client, CURLOPT_USERNAME, client->user);
	SET_OPTION(client, client->user ? CURLOPT_PASSWORD : CURLOPT_XOAUTH2_BEARER, token);
	return nullptr;
}

static struct error *configure_client(struct http_client *client)
{
	const struct http_client_options *options = client->options;

	TRY(dynamic_library_load("libcurl.so.4", "libcurl4", CURL_FUNCTIONS(DYNAMIC_LIBRARY_NAME),
				 &client->library));
	client->curl = check_allocation(client->library.curl_easy_init());
	client->url = check_allocation(client->library.curl_url());
	SET_OPTION(client, CURLOPT_NOSIGNAL, 1L);
	SET_OPTION(client, CURLOPT_USERAGENT, "sonde/" SONDE_VERSION);
	SET_OPTION(client, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	SET_OPTION(client, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S);
	if (options->ca_file && access(options->ca_file, R_OK))
		return error_from_errno(errno, "cannot read %s", options->ca_file);
	if (options->ca_file)
		SET_OPTION(client, CURLOPT_CAINFO, options->ca_file);
	vec_foreach(header, &options->headers)
		if (!strchr(*header, ':') || strpbrk(*header, "\r\n"))
			return error_create("invalid --header: expected 'NAME: VALUE' on one line");
	TRY(parse_url(client));
	TRY(upload_labels_create(&options->labels, &client->labels));
	return set_credentials(client);
}

struct error *http_client_create(const struct http_client_options *options,
				 struct http_client **ret)
{
	const char *token = getenv(TOKEN_VARIABLE);
	struct http_client *client = xmalloc(sizeof(*client));

	*client = (struct http_client){ .options = options,
					.token = token && *token ? xstrdup(token) : nullptr };
	unsetenv(TOKEN_VARIABLE);

	struct error *error = configure_client(client);
	if (error)
		http_client_destroy(MOVE_POINTER(client));
	*ret = client;
	return error;
}

void http_client_destroy(struct http_client *client)
{
	if (!client)
		return;
	if (client->curl) {
		client->library.curl_easy_cleanup(client->curl);
		client->library.curl_url_cleanup(client->url);
	}
	string_vec_free(&client->labels);
	free(client->user);
	free(client->token);
	free(client);
}

static size_t save_response(char *bytes, size_t size, size_t count, void *context)
{
	byte_vec *response = context;

	vec_append(response, bytes, MIN(size * count, MAX_RESPONSE_BYTES - response->count));
	return size * count;
}

/* This is libcurl's progress callback. A nonzero result aborts the transfer. */
static int is_deadline_exceeded(void *context, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
	const _Atomic uint64_t *deadline_ns = context;

	return clock_get_monotonic_ns() >= atomic_load(deadline_ns);
}

static CURLcode post_request(struct http_client *client, const struct http_request *request,
			     const _Atomic uint64_t *deadline_ns, byte_vec *response)
{
	AUTO_FREE char *content_type_header = xasprintf("Content-Type: %s", request->content_type);
	struct curl_slist *headers =
		check_allocation(client->library.curl_slist_append(nullptr, content_type_header));
	CURLU *url = check_allocation(client->library.curl_url_dup(client->url));

	vec_foreach(header, &client->options->headers)
		headers = check_allocation(client->library.curl_slist_append(headers, *header));
	vec_foreach(parameter, &request->query)
		client->library.curl_url_set(url, CURLUPART_QUERY, *parameter,
					     CURLU_APPENDQUERY | CURLU_URLENCODE);
	SET_OPTION(client, CURLOPT_CURLU, url);
	SET_OPTION(client, CURLOPT_HTTPHEADER, headers);
	SET_OPTION(client, CURLOPT_POSTFIELDS, request->body.items);
	SET_OPTION(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.count);
	SET_OPTION(client, CURLOPT_WRITEFUNCTION, save_response);
	SET_OPTION(client, CURLOPT_WRITEDATA, response);
	SET_OPTION(client, CURLOPT_XFERINFOFUNCTION, is_deadline_exceeded);
	SET_OPTION(client, CURLOPT_XFERINFODATA, deadline_ns);
	SET_OPTION(client, CURLOPT_NOPROGRESS, 0L);

	CURLcode code = client->library.curl_easy_perform(client->curl);
	SET_OPTION(client, CURLOPT_NOPROGRESS, 1L);
	client->library.curl_slist_free_all(headers);
	client->library.curl_url_cleanup(url);
	return code;
}

/*
 * Bad Request, Content Too Large and Unprocessable Content reject the profile itself. Every other
 * status concerns the server or the credentials, which can be fixed before a retry.
 */
static bool is_permanent_rejection(long http_status)
{
	return http_status == 400 || http_status == 413 || http_status == 422;
}

struct error *http_client_send(struct http_client *client, const struct upload *upload,
			       const _Atomic uint64_t *deadline_ns, bool *ret_is_permanent)
{
	AUTO_STRING_VEC string_vec labels =
		upload_labels_add_event(&client->labels, upload->event_name);
	AUTO(http_request_free)
	struct http_request request = client->build_request(&labels, upload);
	AUTO_VEC(byte_vec) response = {};
	long http_status = 0;

	*ret_is_permanent = false;
	TRY(set_credentials(client));

	CURLcode code = post_request(client, &request, deadline_ns, &response);
	if (code == CURLE_ABORTED_BY_CALLBACK)
		return error_create("the request did not complete before the shutdown deadline");
	if (code != CURLE_OK)
		return error_create("%s", client->library.curl_easy_strerror(code));
	client->library.curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &http_status);
	if (http_status / 100 == 2)
		return nullptr;
	*ret_is_permanent = is_permanent_rejection(http_status);
	vec_push(&response, '\0');

	const char *body = (const char *)response.items;
	int first_line_length = strcspn(body, "\r\n");

	return error_create("the server responded with HTTP status %ld: %.*s", http_status,
			    first_line_length, body);
}
