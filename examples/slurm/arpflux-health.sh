#!/bin/sh
# Drains this node for a fault of its own, and undoes only its own drain. In slurm.conf:
#   HealthCheckProgram=/etc/slurm/arpflux-health.sh
#   HealthCheckInterval=300
# Slurm kills it at 60 s; the timeouts come to 40.
set -fu
export PATH="${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin"
node=${SLURMD_NODENAME:-$(hostname -s)}

# With no target the node tests its own ports, so no peer is judged.
line=$(timeout -k 5 20 arpflux probe --brief -w 15 --jitter "${JITTER:-10s}")
status=$?

# Not duplicate-ip, for one: the other host may be the one that is wrong.
own=
for word in $line; do
	case $word in
	arp-flux | wrong-port | silent-port | wrong-announce | non-rdma-route | gid-missing) own="$own $word" ;;
	esac
done
case $status:$line in
0:OK*) ;;
1:FAULT*) [ -n "$own" ] || exit 0 ;;
*) exit 0 ;; # inconclusive, or it could not run: change nothing
esac

shown=$(timeout -s KILL 7 scontrol show node "$node") || exit 1
state=$(printf '%s\n' "$shown" | sed -n 's/^ *State=\([^ ]*\).*/\1/p')
reason=$(printf '%s\n' "$shown" | sed -n 's/^ *Reason=//p')

update() { timeout -s KILL 8 scontrol update NodeName="$node" "$@"; }

# A reason that another gave stays, and so does the drain that goes with it.
case $status:$state in
?:) exit 1 ;;
0:*DRAIN*) case $reason in "arpflux: "*) update State=UNDRAIN ;; esac ;;
1:*DRAIN* | 1:*DOWN* | 1:*FAIL*) ;;
1:*) [ -n "$reason" ] || update State=DRAIN Reason="arpflux:$own" ;;
esac
