# shellcheck shell=dash disable=SC2154 # init sets the variables

test_deferred_callchains_fall_back() {
	record_stacks --call-graph fp,defer -- framed
	grep 'cannot defer' stderr.txt
	assert_stacks_match ".*main;outer;middle;spin"
}

test_paranoid_error_names_remedy() {
	sysctl -w kernel.perf_event_paranoid=3
	trap 'sysctl -w kernel.perf_event_paranoid=2' EXIT
	run_as_user sonde record -- chain 2>stderr.txt || echo "status $?" >>stderr.txt
	grep 'sysctl kernel.perf_event_paranoid=2' stderr.txt
	grep 'status 125' stderr.txt
}

# The kernel takes a new limit only while it may lower the limit itself.
set_max_sample_rate() {
	sysctl -w kernel.perf_cpu_time_max_percent=25 "kernel.perf_event_max_sample_rate=$1" \
		kernel.perf_cpu_time_max_percent=0
}

test_throttling_is_reported() {
	set_max_sample_rate 250
	trap 'set_max_sample_rate 100000' EXIT
	record_stacks -c 500000 -- chain
	assert_info_matches 'the kernel throttled sampling'
}

test_system_wide_is_denied_to_user() {
	run_as_user sonde record -a --duration 1 2>&1 | grep CAP_PERFMON
}

assert_no_stack_matches() {
	! grep "$1" folded
}

# A busy thread on CPU 0, and a busy process on CPU 1.
start_load_on_each_cpu() {
	start_server 1 1
	for task in "/proc/$server/task/"*; do
		taskset -p 1 "${task##*/}"
	done
	child=$(tr -d " " <"/proc/$server/task/$server/children")
	taskset -p 2 "$child"
}

test_system_wide() {
	start_load_on_each_cpu
	for path in '' --no-bpf; do
		record_stacks -a $path --duration 1
		assert_stacks_match "${LIBC_ENTRY_FRAMES}busy_thread;spin" 'busy_thread;spin$'
		assert_stacks_match "${LIBC_ENTRY_FRAMES}main;start_child;old_child;spin" 'old_child;spin$'
	done
}

test_one_cpu() {
	start_load_on_each_cpu
	record_stacks -C 1 --duration 1
	assert_stacks_match "${LIBC_ENTRY_FRAMES}main;start_child;old_child;spin"
	assert_no_stack_matches busy_thread
}

test_one_cgroup() {
	start_load_on_each_cpu
	# Until some controller is enabled, as systemd would do, new cgroups lack perf_event too.
	mkdir /sys/fs/cgroup/monitored
	run_as_user sonde record --cgroup monitored --duration 1 2>&1 | grep 'perf_event controller'
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	echo "$child" >/sys/fs/cgroup/monitored/cgroup.procs
	record_stacks --cgroup monitored --duration 1
	assert_stacks_match "${LIBC_ENTRY_FRAMES}main;start_child;old_child;spin"
	assert_no_stack_matches busy_thread
}

record_as_service() {
	caps=$(sed -n 's/^AmbientCapabilities=//p' /etc/sonde.service | tr 'A-Z ' 'a-z,' | sed 's/cap_/+/g')
	util-setpriv --reuid=1234 --regid=1234 --clear-groups --inh-caps="$caps" --ambient-caps="$caps" \
		sonde record -a --every 0.5 --duration 2
}

test_service_capabilities_suffice() {
	start_server 1 0
	chmod 777 .
	record_as_service
	sonde export --format folded -i profiles -o folded
	assert_stacks_match "${LIBC_ENTRY_FRAMES}busy_thread;spin" 'busy_thread;spin$'
	grep '[a-z]_\[k\]' folded
	rm folded

	sysctl -w kernel.perf_event_paranoid=3
	trap 'sysctl -w kernel.perf_event_paranoid=2' EXIT
	record_as_service 2>&1 | grep 'sysctl kernel.perf_event_paranoid=2'
}

set_cpu_1_online() {
	echo "$1" >/sys/devices/system/cpu/cpu1/online
}

test_cpu_offline_before_recording() {
	set_cpu_1_online 0
	trap 'set_cpu_1_online 1' EXIT
	record_stacks -- chain
	assert_stacks_match "$CHAIN"
	run_as_user sonde record -C 1 --duration 1 2>&1 | grep 'CPU 1 is not online'
}

# One program runs on CPU 1, which then goes offline, and another runs after that.
record_while_cpu_goes_offline() {
	trap 'set_cpu_1_online 1' EXIT
	mkfifo -m 666 started offline
	echo "taskset 2 threads; echo >started; read -r _ <offline; chain" >work
	(read -r _ <started && set_cpu_1_online 0 && echo >offline) &
	record_stacks "$@" -- sh work
	assert_stacks_match "${LIBC_ENTRY_FRAMES}thread_main;spin" 'thread_main;spin$'
	assert_stacks_match "$CHAIN" 'middle;spin$'
}

test_cpu_offline_during_recording() {
	record_while_cpu_goes_offline
}

test_cpu_offline_during_system_wide() {
	record_while_cpu_goes_offline -a
}

# CPU 1 is offline at the start or goes offline later. A program runs on it once it is online again.
# The sleep exceeds the interval at which sonde looks for such CPUs.
record_while_cpu_comes_online() {
	trap 'set_cpu_1_online 1' EXIT
	mkfifo -m 666 started online
	echo "echo >started; read -r _ <online; sleep 0.5; taskset 2 chain" >work
	(read -r _ <started && set_cpu_1_online 0 && set_cpu_1_online 1 && echo >online) &
	record_stacks "$@" -- sh work
	assert_stacks_match "$CHAIN" 'middle;spin$'
}

test_cpu_comes_online() {
	set_cpu_1_online 0
	record_while_cpu_comes_online
}

test_cpu_restarts_during_recording() {
	record_while_cpu_comes_online
}

test_cpu_restarts_during_system_wide() {
	record_while_cpu_comes_online -a
}

# Runs a copy of `chain` again and again under the name `outsider`, until the test ends.
start_outsider() {
	cp /bin/chain outsider
	(while [ ! -e finished ]; do ./outsider; done) &
	trap 'touch finished; wait' EXIT
}

# The file is compressed, so the check reads it through sonde.
assert_profile_lacks_outsider() {
	sonde script >script.txt
	sonde export --format pprof -o profile.pb.gz
	gunzip -c profile.pb.gz >profile.pb
	grep -q thread_main profile.pb
	! grep -l outsider script.txt profile.pb
}

test_other_process_is_not_recorded() {
	start_outsider
	for mode in none fp dwarf; do
		rm -f profile.* folded
		record_stacks --call-graph $mode -- threads
		[ "$(cut -d ';' -f 1 folded | sort -u)" = threads ]
	done
	assert_stacks_match "${LIBC_ENTRY_FRAMES}thread_main;spin"
	assert_profile_lacks_outsider
}

# A process of the target exits, and a process outside the target gets its pid.
test_reused_pid_is_not_recorded() {
	cp /bin/chain outsider
	mkfifo exited reused
	echo "threads & wait; echo \$! >exited; read -r _ <reused" >work
	(
		read -r pid <exited
		echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
		./outsider &
		wait
		echo "$pid $!" >pids
		echo >reused
	) &
	record_stacks -- sh work
	read -r target_pid outsider_pid <pids
	[ "$target_pid" = "$outsider_pid" ]
	assert_profile_lacks_outsider
}

test_pid_namespace() {
	start_outsider
	unshare -pf --mount-proc sonde record -- threads
	sonde export --format folded -o folded
	assert_info_matches 'source.*BPF stack copies'
	assert_stacks_match "${LIBC_ENTRY_FRAMES}thread_main;spin"
	assert_profile_lacks_outsider
}

# The kernel detaches the per-thread events of a process that executes such a file.
test_execute_only_program() {
	cp /bin/chain .
	chmod 711 chain
	record_stacks -- util-setpriv --reuid=1000 sh -c ./chain
	assert_stacks_match "$CHAIN"
}

run_test_on_both_paths test_deferred_callchains_fall_back
run_test_on_both_paths test_throttling_is_reported
run_test test_paranoid_error_names_remedy user
run_test test_system_wide_is_denied_to_user user
run_test test_system_wide
run_test test_one_cpu
run_test test_one_cgroup
run_test test_service_capabilities_suffice
run_test_on_both_paths test_cpu_offline_before_recording
run_test_on_both_paths test_cpu_offline_during_recording
run_test test_cpu_offline_during_system_wide
run_test_on_both_paths test_cpu_comes_online
run_test_on_both_paths test_cpu_restarts_during_recording
run_test test_cpu_restarts_during_system_wide
run_test test_other_process_is_not_recorded
run_test test_reused_pid_is_not_recorded
run_test test_pid_namespace
run_test test_execute_only_program
