# Every resource renders its child to the same path. With `hold`, the run waits between writing and reading that file.
- hosts: localhost
  gather_facts: false
  vars:
    name_: '{{ ansible_operator_meta.name }}'
    namespace_: '{{ ansible_operator_meta.namespace }}'
    facts:
      pod: "{{ lookup('env', 'HOSTNAME') }}"
      release: "v{{ lookup('env', 'RELEASE') }}"
  tasks:
    - name: Render the child
      ansible.builtin.copy:
        dest: /tmp/child.json
        mode: '0600'
        content: "{{ {'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': name_, 'namespace': namespace_}, 'data': facts} | to_json }}"

    - when: hold | default(false)
      block:
        - name: Say that the run has started
          kubernetes.core.k8s:
            definition:
              apiVersion: v1
              kind: ConfigMap
              metadata: { name: '{{ name_ }}-started', namespace: '{{ namespace_ }}' }
              data: '{{ facts }}'

        - name: Wait for the gate
          kubernetes.core.k8s_info:
            kind: ConfigMap
            name: '{{ name_ }}-gate'
            namespace: '{{ namespace_ }}'
          register: gate
          until: gate.resources | length > 0
          retries: 200
          delay: 3

    - name: Apply the child
      kubernetes.core.k8s:
        src: /tmp/child.json
