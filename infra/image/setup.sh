#!/bin/sh
# Runs as root while an image is built, once Soloist's folder is in place.
#   setup           puts Soloist's commands on any base that has Ansible
#   setup --base    also makes the Ansible Operator's user and layout, and the links that `folders` isolation needs
set -eu
umask 022
soloist=/usr/local/lib/soloist
shared=/var/lib/soloist/shared
switch=/var/lib/soloist/switch

refuse() {
  echo "setup: $1" >&2
  exit 2
}

add_commands() {
  mkdir -p /usr/local/bin /var/cache/soloist
  chmod 1777 /var/cache/soloist
  ln -sf "$soloist/runtime/bin/tini" /tini
  ln -sf "$soloist/dist/infra/cli/main.js" /usr/local/bin/soloist
  ln -sf "$soloist/dist/infra/cli/main.js" /usr/local/bin/ansible-operator
}

# Sets `python` to Ansible's own interpreter, since the base may have several.
check_ansible() {
  # Ansible makes folders in HOME, which must not end up as root's.
  home=$(mktemp -d)
  facts=$(HOME=$home ANSIBLE_HOME=$home ANSIBLE_LOCAL_TEMP=$home LC_ALL=C.UTF-8 ansible-playbook --version) ||
    refuse '`ansible-playbook --version` does not work here. Install ansible-core before this step.'
  rm -r "$home"
  minor=$(echo "$facts" | sed -n '1s|.*\[core 2\.\([0-9]*\).*|\1|p')
  [ "${minor:-0}" -ge 17 ] ||
    refuse "Soloist needs ansible-core 2.17 or later, and this is $(echo "$facts" | sed -n 1p). Use a newer base image."
  python=$(echo "$facts" | sed -n 's|^ *python version = .*(\(/.*\))$|\1|p')
}

# Ansible keeps no compiled code for a collection, and parses its own YAML at each start. Without the cache all still works.
fill_cache() {
  engine=$soloist/dist/functions/reconcile/ansible/python
  rm -rf "$engine/cache"
  home=$(mktemp -d)
  said=$(cd "$home" && HOME=$home ANSIBLE_HOME=$home ANSIBLE_LOCAL_TEMP=$home ANSIBLE_REMOTE_TEMP=$home LC_ALL=C.UTF-8 \
    "$python" "$engine/main.py" cache 2>&1 </dev/null) || echo "setup: the cache for a quick start is incomplete: $said" >&2
  rm -r "$home"
  chmod -R a=rX "$engine/cache"
}

# A vendor's base may have these files and the account already. It keeps them.
add_operator_layout() {
  mkdir -p /etc/ansible /opt/ansible/.ansible/tmp
  [ -e /etc/ansible/ansible.cfg ] ||
    printf '%s\n' '[defaults]' 'roles_path = /opt/ansible/roles' 'library = /usr/share/ansible/openshift' \
      >/etc/ansible/ansible.cfg
  [ -e /etc/ansible/hosts ] || echo 'localhost ansible_connection=local' >/etc/ansible/hosts
  grep -q '^ansible:' /etc/passwd || echo 'ansible:x:1001:0::/opt/ansible:/sbin/nologin' >>/etc/passwd
  # Group 0 may do what the owner may, because OpenShift picks the uid.
  chown -R 1001:0 /opt/ansible
  chmod -R g=u /opt/ansible
}

# Each place becomes a link through `view`, which Soloist can turn to a run's own folders.
# /opt is linked rather than /opt/ansible, since `chown -R $HOME` would not follow a link.
add_links() {
  mkdir -p "$shared/var" "$switch"
  # Any uid must be able to replace `view`, so the folder is not sticky.
  chmod 777 "$switch"
  ln -s ../shared "$switch/view"
  for place in /tmp /var/tmp /opt; do
    mv "$place" "$shared$place"
    ln -s "$switch/view$place" "$place"
  done
  chmod 1777 "$shared/tmp" "$shared/var/tmp"
  # Debian lets everyone write here, and runs would share it.
  if [ -d /run/lock ]; then chmod 755 /run/lock; fi
  echo "$soloist/preload.so" >>/etc/ld.so.preload
}

case "$*" in
  '' | --base) ;;
  *) refuse "unknown argument: $*. Give --base, or nothing." ;;
esac
[ "$(id -u)" = 0 ] || refuse 'this needs root. Put `USER root` before it, and your own USER after it.'
if [ $# = 1 ] && [ -e "$switch" ]; then refuse "this image has Soloist's layout already. Leave out --base."; fi
if [ $# = 1 ] && ! LD_PRELOAD=$soloist/preload.so sh -c :; then
  refuse '--base needs glibc 2.34 or later, as in UBI 9. Use a newer base image, or leave out --base.'
fi

check_ansible
# A Pod cannot keep what Python compiles.
"$python" -m compileall -q "$soloist/dist"
fill_cache
add_commands
if [ $# = 1 ]; then
  add_operator_layout
  add_links
fi
