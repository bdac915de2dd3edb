#compdef sonde
# Reads commands, options and choices from the output of sonde, so that they are always current.
local sonde=$words[1] separator_index=${words[(i)--]}

if (( CURRENT == 2 )); then
	local -a commands=(${(f)"$($sonde --help | sed -nE '/^Examples/q; s/^  ([a-z]+) +/\1:/p')"})
	_describe command commands
elif (( separator_index < CURRENT )); then
	words=(${words[separator_index + 1, -1]})
	(( CURRENT -= separator_index ))
	_normal
elif [[ $words[CURRENT-1] == --(format|weight|demangle) ]]; then
	compadd -- ${(s: | :)"$($sonde $words[2] $words[CURRENT-1] '?' 2>&1 |
		sed -nE 's/.* takes (.*), not.*/\1/p')"}
elif [[ $PREFIX == -* ]]; then
	compadd -- ${(f)"$($sonde $words[2] --help 2>&1 | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"}
else
	_files
fi
