# shellcheck shell=dash disable=SC2154 # init sets the variables

test_default_event_is_cycles() {
	record_stacks -- chain
	assert_info_matches '^event +cycles'
}

test_stat_counts_cycles() {
	run_as_user sonde stat -x, -e cycles -- chain 2>&1 | grep -E '^[0-9]{8,},.*cycles'
}

test_signed_return_addresses() {
	grep -w paca /proc/cpuinfo
	record_stacks -- signed
	assert_stacks_match "$CHAIN"
	record_stacks --call-graph fp -- signed
	assert_stacks_match ".*main;outer;middle;spin"
}

test_frameless_leaf() {
	record_stacks --call-graph fp -- leaf
	assert_stacks_match ".*main;caller;leaf" ';leaf$'
}

run_test_on_both_paths test_default_event_is_cycles
run_test_on_both_paths test_stat_counts_cycles
run_test_on_both_paths test_signed_return_addresses
run_test_on_both_paths test_frameless_leaf
