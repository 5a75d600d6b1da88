- name: Is written anew
  shell: sed '{{ item }}' "$KUBECONFIG" > own-kubeconfig
- name: And read anew
  k8s_info: { kind: ConfigMap, name: plain, namespace: '{{ ns }}', kubeconfig: '{{ playbook_dir }}/own-kubeconfig' }
  register: read
  no_log: true
  ignore_errors: true
- name: With this result
  debug: { msg: "{{ [read is failed, read.resources | default([]) | length, 'absent' in read | to_json] }}" }
