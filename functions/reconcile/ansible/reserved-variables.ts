// Ansible reads some variables as its own settings, and extra vars outrank every other source of them. A resource's
// author who could set one would choose the program that runs, or the host that it runs on.

/** `ssh` stands for `ansible_ssh`, and for every name that begins with `ansible_ssh_`. */
const FAMILIES = [
  // How tasks are started
  'connection interpreter python playbook_python shell module pipelining async remote system_tmpdirs admin_users',
  'common_remote_group local_become win_async rsync syslog target_log_info no_target_syslog',
  // Whom they run as
  'become sudo su runas doas dzdo ksu machinectl pbrun pfexec pmrun run0 sesu sudosu enable',
  // Transports
  'ssh sshpass scp sftp paramiko libssh winrm psrp control_path private_key host_key_checking kubectl oc docker',
  'podman buildah nsenter chroot jail lxc lxd incus libvirt aws_ssm network httpapi netconf persistent lookup_url',
  // What Ansible works out for itself, and picks modules, hosts and files by
  'facts delegated search_path collection_name config_file',
].flatMap((line) => line.split(' '));

const NAMES = [
  'host port user password pass timeout socket env managed pkg_mgr service_mgr package_use',
  'loop_var index_var',
].flatMap((line) => line.split(' '));

/** Plugins that we do not know name their programs in these ways too. */
const PROGRAM = /_(?:interpreter|exe|executable|extra_args|common_args|proxy_command)$/;

export function isReserved(variable: string): boolean {
  if (!variable.startsWith('ansible_')) return false;
  const rest = variable.slice('ansible_'.length);
  return (
    NAMES.includes(rest) ||
    PROGRAM.test(variable) ||
    FAMILIES.some((name) => `${rest}_`.startsWith(`${name}_`))
  );
}
