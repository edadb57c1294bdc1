#!/bin/sh
# One verdict for a cluster. Usage: check-fleet.sh NODES FOLDER [CLUSH-OPTION...]
# FOLDER must be new, and on a file system that the nodes share. The exit status is analyze's.
# The options are for reaching the nodes, such as -l and -f; -b would leave the inventory empty.
set -u
[ $# -ge 2 ] || { echo "usage: $0 NODES FOLDER [CLUSH-OPTION...]" >&2; exit 2; }
nodes=$(cluset -f "$1") && mkdir -- "$2" && cd -- "$2" || exit 2
shift 2

# The folder is for the probes. The lines are for analyze, which takes the nodes' names from them.
clush -n -u 30 -w "$nodes" "$@" --outdir snapshots arpflux snapshot >snapshots.txt 2>&1

# Keep only whole documents there: a login banner or a node that was cut off would spoil the inventory.
for file in snapshots/*; do
	whole=$(tr -d '\r' <"$file" | sed -n '/^  "schema": "arpflux.snapshot/,/^}$/p')
	case $whole in
	*'
}') printf '{\n%s\n' "$whole" >"$file" ;;
	*) rm -f "$file" ;;
	esac
done

# One rotation number for all, so that each node is probed by as many as it probes.
inventory=$(printf '%s/snapshots' "$PWD" | sed "s/'/'\\\\''/g")
clush -n -u 60 -w "$nodes" "$@" "${SUDO-sudo -n} arpflux probe --json -w 45 --inventory '$inventory' \
	--sample ${SAMPLE:-4} --jitter ${JITTER:-5s} --rotation $(($(date +%s) / 60))" >probes.txt 2>&1
grep -q arpflux.report/ probes.txt || { head probes.txt >&2; echo "$0: no node could probe" >&2; exit 2; }

exec arpflux analyze --nodes "$nodes" snapshots.txt probes.txt
