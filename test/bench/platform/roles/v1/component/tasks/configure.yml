- name: Render the labels
  set_fact:
    labels: "{{ lookup('template', playbook_dir ~ '/roles/common/templates/labels.yml.j2') | from_yaml }}"
- name: Collect the options that are on
  set_fact:
    enabled: "{{ own.options | dict2items | selectattr('value.enabled') | map(attribute='key') | list }}"
- name: Refuse a component without options
  fail: { msg: '{{ component }} has no options' }
  when: enabled | length == 0
- name: Apply the configuration and the Service
  kubernetes.core.k8s:
    apply: true
    definition: "{{ lookup('template', item ~ '.yml.j2') }}"
  loop: [configmap, service]
- name: Hash the configuration
  set_fact: { checksum: "{{ lookup('template', 'options.conf.j2') | hash('sha1') }}" }
- name: Check the ports
  assert: { that: item.port | int < 65536, quiet: true }
  loop: '{{ own.ports }}'
- name: Choose the replicas
  set_fact: { replicas: '{{ own.replicas | default(0) | int }}' }
