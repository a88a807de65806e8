# Starts Slurm on this one host, confining jobs with cgroups. Its two GPUs are
# copies of harmless device files.
mknod -m 666 /dev/nvidia0 c 1 7
mknod -m 666 /dev/nvidia1 c 1 8
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=guest(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmdParameters=config_overrides
MessageTimeout=100
ReturnToService=2
MpiDefault=none
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
NodeName=guest NodeAddr=127.0.0.1 CPUs=2 CoresPerSocket=2 RealMemory=700 Gres=gpu:2
PartitionName=all Nodes=guest Default=YES State=UP
END
echo 'Name=gpu File=/dev/nvidia[0-1]' >/etc/slurm/gres.conf
printf '%s=yes\n' ConstrainCores ConstrainRAMSpace ConstrainSwapSpace ConstrainDevices >/etc/slurm/cgroup.conf
echo '127.0.0.1 localhost guest' >/etc/hosts
systemctl start munge slurmctld slurmd
until [ "$(sinfo -h -o %t)" = idle ]; do
	systemctl -q is-active slurmctld
	systemctl -q is-active slurmd
	sleep 2
done
