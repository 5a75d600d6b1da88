#!/bin/sh
# PID 1 of a node, in new namespaces and in the node's folder. No mount or address made here reaches the machine.
# Usage: node-init.sh NODE_ADDRESS API_ADDRESS [CGROUP_V1_NAME:OPTIONS...]
set -eu
node_address=$1
api_address=$2
shift 2

# kubelet, containerd and the network plugins all have fixed paths below these.
mount -n -t tmpfs tmpfs /run
mount -n --bind var/lib /var/lib
mount -n --bind var/log /var/log

mount -n -t sysfs -o ro sysfs /sys
if [ $# -eq 0 ]; then
  mount -n -t cgroup2 cgroup2 /sys/fs/cgroup
else
  mount -n -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  for hierarchy; do
    mkdir "/sys/fs/cgroup/${hierarchy%%:*}"
    mount -n -t cgroup -o "${hierarchy#*:}" cgroup "/sys/fs/cgroup/${hierarchy%%:*}"
  done
fi

echo node >/proc/sys/kernel/hostname

# A container may mount a /proc only while an uncovered one is in sight, and the next step covers parts of ours.
mkdir /run/proc
mount -n -t proc proc /run/proc

# kubelet insists on these values, which are the whole machine's. It is shown files that hold them.
for group in fs kernel vm; do
  mount -n --bind -o ro "/proc/sys/$group" "/proc/sys/$group"
done
pretend() {
  shown=$(mktemp -p /run)
  echo "$2" >"$shown"
  if [ -e "/proc/sys/$1" ]; then mount -n --bind "$shown" "/proc/sys/$1"; fi
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000

mount -n --make-rshared /

# There is no route out. The node holds the address of the `kubernetes` Service itself, so no kube-proxy is needed.
# Without a fixed hardware address, a bridge changes its own as Pods come and go.
ip link set lo up
ip link add pods address 02:00:00:00:00:01 type bridge
ip address add "$node_address/24" dev pods
ip address add "$api_address/32" dev lo
ip link set pods up

echo ready
exec catatonit -P
