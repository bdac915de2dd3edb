/* The table of runtimes, and their detection in commands and mapped files. */
#include "runtime/registry.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/string.h"
#include "runtime/cpython.h"

/* Programs that run a command from their arguments. */
#define LAUNCHER_PATTERN \
	"@(env|sh|bash|dash|zsh|timeout|time|nice|taskset|chrt|numactl|nohup|setsid|stdbuf)"
constexpr size_t MAX_SHEBANG_BYTES = 256;

const struct runtime_kind runtime_kinds[RUNTIME_COUNT] = {
	[RUNTIME_NODE] = {
		.name = "node",
		.command_pattern = "@(node|nodejs|npm|npx|yarn|pnpm)",
		.binary_pattern = "@(node|nodejs|libnode.so*)",
		.variables = { { .name = "NODE_OPTIONS",
				 .value = "--perf-basic-prof --interpreted-frames-native-stack",
				 .is_list = true } },
		.perf_map_option_pattern = "*--perf[-_]@(basic[-_]prof|prof)*",
		.remedy = "for JavaScript symbols, start it with --perf-basic-prof --interpreted-frames-native-stack",
	},
	[RUNTIME_JVM] = {
		.name = "the JVM",
		.command_pattern = "@(java|javac|jshell|mvn|mvnw|gradle|gradlew|ant|sbt|scala|kotlin|groovy|clojure|lein)",
		.binary_pattern = "libjvm.so",
		/* Without the first option, JVMs before 17 would reject the last one. */
		.variables = { { .name = "JAVA_TOOL_OPTIONS",
				 .value = "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
					  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
				 .is_list = true } },
		.perf_map_option_pattern = "*+DumpPerfMapAtExit*",
		.remedy = "for complete stacks, start it with -XX:+PreserveFramePointer",
	},
	[RUNTIME_DOTNET] = {
		.name = ".NET",
		.command_pattern = "@(dotnet|pwsh)",
		.binary_pattern = "libcoreclr.so",
		.variables = { { .name = "DOTNET_PerfMapEnabled", .value = "3" },
			       { .name = "DOTNET_EnableWriteXorExecute", .value = "0" } },
		.perf_map_option_pattern = "@(DOTNET|COMPlus)_PerfMapEnabled=[1-9]*",
		.remedy = "for method symbols, start it with DOTNET_PerfMapEnabled=1",
	},
	[RUNTIME_PYTHON] = {
		.name = "Python",
		/* A name without a version, such as a version manager's script, may run 3.12+. */
		.command_pattern = "@(python|python3|" CPYTHON_WITH_PERF_MAP_PATTERN "|pytest|tox|uv|uvx|poetry)",
		.binary_pattern = "?(lib)" CPYTHON_WITH_PERF_MAP_PATTERN,
		.variables = { { .name = "PYTHONPERFSUPPORT", .value = "1" } },
		.perf_map_option_pattern = "@(PYTHON@(PERF|_PERF_JIT_)SUPPORT=[1-9]*|?(-X)perf?(_jit))",
		.remedy = "for Python symbols, start it with -X perf or PYTHONPERFSUPPORT=1",
	},
};

static bool matches_pattern(const char *pattern, const char *string)
{
	return fnmatch(pattern, string, FNM_EXTMATCH) == 0;
}

static const struct runtime_kind *find_by_command_name(const char *path)
{
	for (size_t id = 0; id < RUNTIME_COUNT; id++)
		if (matches_pattern(runtime_kinds[id].command_pattern, path_get_basename(path)))
			return &runtime_kinds[id];
	return nullptr;
}

/* Returns the file that execvp() would run, with symbolic links resolved, or nullptr. */
static char *find_executable(const char *name)
{
	AUTO_FREE char *search_path = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(name, '/'))
		return realpath(name, nullptr);
	for (char *remaining = search_path; remaining;) {
		const char *directory = strsep(&remaining, ":");
		AUTO_FREE char *path = xasprintf("%s/%s", *directory ? directory : ".", name);

		if (access(path, X_OK) == 0)
			return realpath(path, nullptr);
	}
	return nullptr;
}

/* Returns the first runtime that a token of `command_line` names, or nullptr. */
static const struct runtime_kind *find_in_command_line(const char *command_line)
{
	AUTO_FREE char *copy = xstrdup(command_line);
	const struct runtime_kind *kind = nullptr;

	for (char *remaining = copy; remaining && !kind;) {
		const char *token = strsep(&remaining, " \t\r\n;&|()");
		AUTO_FREE char *path =
			find_by_command_name(token) ? find_executable(token) : nullptr;

		/* The resolved path decides, because python3 may be a link to an old version. */
		kind = path ? find_by_command_name(path) : nullptr;
	}
	return kind;
}

/* Returns the runtime of the script at `path`, by its shebang line or else by `command_name`. */
static const struct runtime_kind *find_by_script(const char *command_name, const char *path)
{
	AUTO_CLOSE int script_fd = file_open_regular(HOST_ROOT_FD, path);
	char line[MAX_SHEBANG_BYTES] = "";

	if (script_fd < 0 || read(script_fd, line, sizeof(line) - 1) < 0 ||
	    !string_starts_with(line, "#!"))
		return nullptr;
	*strchrnul(line, '\n') = '\0';
	return find_in_command_line(line + strlen("#!")) ?: find_by_command_name(command_name);
}

const struct runtime_kind *runtime_find_by_command(char **argv)
{
	AUTO_FREE char *path = argv[0] ? find_executable(argv[0]) : nullptr;

	if (!path)
		return nullptr;

	const struct runtime_kind *kind =
		find_by_command_name(path) ?: find_by_script(argv[0], path);
	if (matches_pattern(LAUNCHER_PATTERN, path_get_basename(argv[0])))
		for (size_t index = 1; !kind && argv[index]; index++)
			kind = find_in_command_line(argv[index]);
	return kind;
}

const struct runtime_kind *runtime_find_by_binary(const char *path)
{
	for (size_t id = 0; id < RUNTIME_COUNT; id++)
		if (matches_pattern(runtime_kinds[id].binary_pattern, path_get_basename(path)))
			return &runtime_kinds[id];
	return nullptr;
}

bool runtime_has_perf_map_option(const struct runtime_kind *kind, char **strings)
{
	for (; *strings; strings++)
		if (matches_pattern(kind->perf_map_option_pattern, *strings))
			return true;
	return false;
}
