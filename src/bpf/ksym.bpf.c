/* Symbolizes one kernel address for each run, with the kernel's %pS format. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/ksym_abi.h"

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): libbpf requires this form
char program_license[] SEC("license") = "Dual MIT/GPL";

int symbolize_address(struct ksym_request *request);

SEC("syscall") int symbolize_address(struct ksym_request *request)
{
	static const char format[] = "%pS";
	struct ksym_request result = { .address = request->address };

	bpf_snprintf((char *)result.symbol_text, sizeof(result.symbol_text), format,
		     &result.address, sizeof(result.address));
	*request = result;
	return 0;
}
