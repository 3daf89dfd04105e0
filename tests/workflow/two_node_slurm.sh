#!/usr/bin/env bash
# Runs a command beside a Slurm of two nodes, with 1 and 4 CPUs, that listens on loopback only.
# Usage, as root: unshare --net --mount two_node_slurm.sh FOLDER COMMAND...
set -euo pipefail
home=$1
shift
host=$(hostname -s)
mkdir -p "$home"/{etc,state,spool/{small,large}}

ip link set lo up
# With 127.0.0.1 alone, the resolver takes the machine to have no IPv4.
ip addr add 127.0.0.2/8 dev lo
echo "127.0.0.1 localhost $host" >"$home/hosts"
mount --bind "$home/hosts" /etc/hosts

cat >"$home/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
NodeName=small NodeHostname=$host NodeAddr=127.0.0.1 Port=17001 CPUs=1 RealMemory=4000 Weight=1
NodeName=large NodeHostname=$host NodeAddr=127.0.0.1 Port=17002 CPUs=4 RealMemory=8000 Weight=2
PartitionName=all Nodes=ALL Default=YES State=UP
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool/%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/%n.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$home/completed
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
CONF
# Jobs lose SLURM_CONF, so the file has to be where Slurm looks by default.
mount --bind "$home/etc" /etc/slurm

trap 'kill $(jobs -p); wait' EXIT
mungekey --create --keyfile "$home/munge.key"
munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munged.pid" --seed-file "$home/munge.seed" 2>"$home/munged.log" &
for _ in {1..100}; do [ -S "$home/munge.socket" ] || sleep 0.1; done
slurmctld -D 2>"$home/slurmctld.log" &
for node in small large; do slurmd -D -N $node 2>"$home/$node.log" & done
for _ in {1..100}; do [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break || sleep 0.3; done
"$@"
