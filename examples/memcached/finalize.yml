# The children need no task here: they are owned, so the garbage collector removes them.
- hosts: localhost
  gather_facts: false
  tasks:
    - name: Say goodbye
      ansible.builtin.debug:
        msg: "Memcached {{ ansible_operator_meta.name }} is being deleted"
