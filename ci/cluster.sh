#!/bin/bash
# Runs a rack of five nodes in two levels on this machine, until Ctrl-C.
# Usage: ci/cluster.sh ACCELNODE. It uses the 20 ports from RACK_PORT on RACK_HOST.
set -euo pipefail
accelnode=$1 host=${RACK_HOST:-127.0.0.1} port=${RACK_PORT:-7410}
dir=$(mktemp -d -t accelnode-rack.XXXX)
pids=()
trap 'kill "${pids[@]}" 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
trap 'exit 0' INT TERM

address() { echo "$host:$((port + 4 * $1))"; }

# serve NUMBER FLAG... starts a node, and waits until it answers.
serve() {
	local state=$dir/node$1 listen
	listen=$(address "$1")
	shift
	"$accelnode" serve --state "$state" --listen "$listen" "$@" 2>"$state.log" &
	pids+=($!)
	until "$accelnode" nodes --node "$state" >/dev/null 2>&1; do
		kill -0 $! 2>/dev/null || { cat "$state.log" >&2; exit 1; }
		sleep 0.1
	done
}

# admit NUMBER JOIN FLAG... starts a node with a new token.
admit() {
	"$accelnode" cluster token --state "$dir/node0" -o "$dir/token$1" "${@:3}"
	serve "$1" --join "$2" --token-file "$dir/token$1"
}

"$accelnode" cluster init --state "$dir/node0" 2>/dev/null
serve 0
admit 1 "$(address 0)" --top
admit 2 "$(address 0),$(address 1)"
admit 3 "$(address 0),$(address 1)"
admit 4 "$(address 1),$(address 0)"
until tree=$("$accelnode" nodes --node "$dir/node0") && [ "$(grep -c '─' <<<"$tree")" = 3 ] && [[ $tree != *Absent* ]]; do sleep 0.2; done

cat <<END
$tree

The nodes are processes ${pids[*]}, and their logs are in $dir. In another terminal:

  export ACCELNODE_NODE=$dir/node0
  $accelnode nodes
  $accelnode run denoise in.y4m -o out.y4m

Ctrl-C stops the rack, and removes all that it stored.
END
wait
