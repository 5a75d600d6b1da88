# Writes the resource's name to fixed paths, waits until the test lets it go on, and reports what those paths hold then.
- hosts: localhost
  gather_facts: false
  vars:
    me: "{{ ansible_operator_meta.name }}"
    home_paths: ["~/probe-tilde", probe-relative]
  module_defaults:
    ansible.builtin.uri: {method: POST, body_format: json, timeout: 600}
  tasks:
    - name: Look around
      ansible.builtin.command: "bin/probe survey {{ places | join(' ') }}"
      register: survey

    - name: Write with a module
      ansible.builtin.copy: {dest: "{{ item }}", content: "{{ me }}", mode: "0600"}
      loop: "{{ (places | map('regex_replace', '$', '/probe-module') | list) + (home_paths if '/opt/ansible' in places else []) }}"

    - name: Write with a lookup
      ansible.builtin.set_fact:
        nothing: "{{ lookup('pipe', 'echo ' ~ me ~ ' >' ~ item ~ '/probe-lookup') }}"
      loop: "{{ places }}"

    - name: Write with other programs
      ansible.builtin.shell: "bin/probe write {{ me }} {{ places | join(' ') }}"

    - name: Wait for the test
      ansible.builtin.uri:
        url: "{{ witness }}/written"
        body: {name: "{{ me }}", pod: "{{ lookup('env', 'HOSTNAME') }}", survey: "{{ survey.stdout | from_yaml }}"}

    - name: Make a child from a file
      ansible.builtin.shell: kubectl create configmap "$(cat /tmp/probe-shell)" --namespace={{ ansible_operator_meta.namespace }} --from-file=/tmp/probe-shell

    - name: Read with other programs
      ansible.builtin.command: "bin/probe read {{ places | join(' ') }}"
      register: read

    - name: Read with a module
      ansible.builtin.slurp: {src: /tmp/probe-static}
      register: slurped

    - name: Report
      ansible.builtin.uri:
        url: "{{ witness }}/read"
        body:
          name: "{{ me }}"
          files: "{{ read.stdout | from_yaml }}"
          by_module: "{{ slurped.content | b64decode | trim }}"
          by_lookup: "{{ lookup('file', '/tmp/probe-shell') }}"
