# shellcheck shell=dash disable=SC2154 # init sets the variables

test_back_chain_without_tables() {
	record_stacks -- no_tables
	assert_stacks_match "$CHAIN"
}

test_invalid_return_addresses_are_kept() {
	record_stacks -- invalid_returns
	assert_stacks_match ".*main;outer;.invalid 0x0+.;holds_zero;.invalid 0x0*deaddeaf.;holds_unmapped;.invalid 0xf{16}.;holds_all_ones;spin"
}

test_kernel_follows_back_chain() {
	record_stacks --call-graph fp -- back_chain
	assert_stacks_match ".*main;outer;middle;spin"
}

run_test_on_both_paths test_back_chain_without_tables
run_test_on_both_paths test_invalid_return_addresses_are_kept
run_test_on_both_paths test_kernel_follows_back_chain
