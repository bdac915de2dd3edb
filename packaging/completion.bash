# shellcheck shell=bash
# Reads commands, options and choices from the output of sonde, so that they are always current.
_sonde() {
	local word=${COMP_WORDS[COMP_CWORD]} previous_word=${COMP_WORDS[COMP_CWORD - 1]} choices='' index

	for ((index = 2; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
			return
		fi
	done
	if ((COMP_CWORD == 1)); then
		choices=$("$1" --help | sed -nE '/^Examples/q; s/^  ([a-z]+) .*/\1/p')
	elif [[ $previous_word == --@(format|weight|demangle) ]]; then
		choices=$("$1" "${COMP_WORDS[1]}" "$previous_word" '?' 2>&1 | sed -nE 's/.* takes (.*), not.*/\1/p')
	elif [[ $word == -* ]]; then
		choices=$("$1" "${COMP_WORDS[1]}" --help 2>&1 | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices//|/}" -- "$word")
}
complete -o default -F _sonde sonde
