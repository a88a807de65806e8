#!/bin/sh
# Checks and times a GPU, and writes one report. It needs only sh and coreutils.
#
#   gpu-check.sh [DEVICE [CLIP.y4m]]
#
# DEVICE is a value of --on, gpu by default. With no CLIP it makes one at 1080p.
# OUT is the folder for gpu-check.txt and bench.html, by default the current one.
# QUICK=1 takes few parameters, for a slow device.
set -u

here=$(dirname "$(readlink -f "$0")")
out=${OUT:-.}
mkdir -p "$out" && out=$(readlink -f "$out") || exit 2
clip=${2:+$(readlink -e -- "$2")}
if [ $# -gt 2 ] || { [ $# = 2 ] && [ ! -f "$clip" ]; }; then
	echo "gpu-check: give [DEVICE [CLIP.y4m]], where the clip is a file" >&2
	exit 2
fi
work=$(mktemp -d) && work=$(readlink -f "$work") || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP
cd "$work" || exit 2
export ACCELNODE_CACHE="$work/cache" ACCELNODE_NODE=none

accelnode() { "$here/accelnode" "$@"; }

fail() {
	echo "FAILED: $*"
	echo "$*" >>failures
}

step() {
	printf '\n== %s\n' "$*"
	began=$(date +%s)
	"$@" || fail "$*"
	echo "($(($(date +%s) - began)) s)"
}

# field FILE NAME KEY prints each KEY of the objects whose "name" matches the
# pattern NAME, from JSON that has one key to a line. NAME "" is the top level.
field() {
	owner=
	tr -d '",' <"$1" | while read -r key value; do
		[ "$key" = name: ] && owner=$value
		# shellcheck disable=SC2254 # NAME is a pattern
		case $owner in $2) [ "$key" = "$3:" ] && echo "$value" ;; esac
	done
}

# job LABEL PLACE JOB ARGUMENTS... runs a job and prints its speed. On the device,
# it checks that the device did the work: equal bytes prove nothing after a fallback.
job() {
	label="$1 on $2" on=$2
	shift 2
	rm -f report.json
	accelnode run "$@" --on "$on" --report report.json || {
		fail "$label"
		return
	}
	echo "$label: $(field report.json '' frames) frames in $(field report.json '' seconds) s"
	runs=$(field report.json "$device" runs) uploaded=$(field report.json "$device" uploaded_bytes)
	echo "  $device: ${runs:=0} runs, ${uploaded:=0} bytes up; cpu: $(field report.json cpu runs) runs"
	[ -z "$(field report.json '*' faults)" ] || fail "$label: a device had faults"
	[ "$on" = "$device" ] || return 0
	[ "$runs" -gt 0 ] || fail "$label: the device did no work"
	for task in motion_search compensate; do
		[ -z "$(field report.json "*$task*" cpu)" ] || fail "$label: $task ran on the CPU"
	done
}

# uploads BYTES checks that the last job sent the device little more than it needs.
uploads() {
	[ "$on" = "$device" ] && [ -f report.json ] || return 0
	echo "  uploaded $((uploaded * 1000 / $1))/1000 of the $1 bytes of planes needed"
	[ $((uploaded * 100)) -le $(($1 * 105)) ] || fail "$label: uploaded more than 1.05 times the planes needed"
}

# digest FILE... leaves the sum of each in FILE.sum.
digest() {
	for file; do b2sum <"$file" >"$file.sum" & done
	wait
}

# same FILE... compares each with the one that the CPU wrote, which came first.
same() {
	digest "$@"
	for file; do
		[ -f "$file.want" ] || cp "$file.sum" "$file.want"
		[ -s "$file.sum" ] && [ "$(cat "$file.sum")" = "$(cat "$file.want")" ] || fail "$label: $file differs"
	done
}

luma_bytes() {
	bytes=1
	for tag in $(head -n 1 in.y4m); do
		case $tag in
		[WH]*) bytes=$((bytes * ${tag#?})) ;;
		C*p[19]* | Cmono[19]*) bytes=$((bytes * 2)) ;;
		esac
	done
	frames=$(field report.json '' frames)
	echo $((bytes * ${frames:-1}))
}

whole_jobs() {
	digest in.y4m && mv in.y4m.sum back.y4m.want
	for place in cpu "$device" auto; do
		job "predict, vectors only," "$place" predict in.y4m -o mv.npy
		uploads "$(luma_bytes)"
		same mv.npy
		rm -f mv.npy
		job "predict, every output," "$place" predict in.y4m -o mv.npy -o cost=cost.npy \
			-o prediction=prediction.y4m -o residual=residual.y4m -o flow=flow.y4m
		uploads "$(wc -c <in.y4m)"
		same mv.npy cost.npy prediction.y4m residual.y4m flow.y4m
		rm -f prediction.y4m flow.y4m
		job reconstruct "$place" reconstruct residual.y4m mv.npy -o back.y4m
		same back.y4m
		rm -f mv.npy cost.npy residual.y4m back.y4m
	done
}

check() {
	date -u
	step accelnode devices
	step accelnode doctor
	accelnode devices --on "${1:-gpu}" --json >devices.json
	device=$(field devices.json 'opencl:*' name | head -n 1)
	if [ -z "$device" ]; then
		fail "${1:-gpu} names no OpenCL device"
		return
	fi
	if [ -n "${QUICK:-}" ]; then
		step accelnode kernels build subtract --on "$device" --depth 8 --chroma mono
		step accelnode bench --check motion_search subtract --on "$device" --chroma mono
		step accelnode bench subtract --on "$device" --time 20ms --html "$out/bench.html"
	else
		step accelnode kernels build motion_search compensate subtract add --on "$device" --depth 8 --chroma 420
		step accelnode bench --check motion_search --on "$device" --depth 8,10,16 -p block=4,8,16,32,64 -p search=7,16
		step accelnode bench --check motion_search --on "$device" --depth 8,16 -p block=4,16 -p search=0,40,128
		step accelnode bench --check --on "$device" --depth 8,10 -p block=4,16,64
		step accelnode bench --check compensate --on "$device" --depth 16 --chroma 411,422 -p block=8,32 -p search=5
		step accelnode bench motion_search compensate subtract --on "$device" --time 200ms --html "$out/bench.html"
	fi
	if [ -n "$clip" ]; then
		ln -s "$clip" in.y4m
	else
		step "$here/makeclip" 1920 1080 240 in.y4m
	fi
	step whole_jobs
}

{
	check "$@"
	if [ -f failures ]; then
		printf '\ngpu-check FAILED:\n'
		cat failures
	else
		printf '\ngpu-check passed on %s\n' "$device"
		: >passed
	fi
} 2>&1 | tee "$out/gpu-check.txt" && [ -f passed ]
