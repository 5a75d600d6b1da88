- name: Look for the password
  kubernetes.core.k8s_info:
    kind: Secret
    namespace: "{{ ansible_operator_meta.namespace }}"
    name: "{{ ansible_operator_meta.name }}-auth"
  register: auth
  no_log: true

- name: Make a password
  when: auth.resources | length == 0
  no_log: true
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata:
        namespace: "{{ ansible_operator_meta.namespace }}"
        name: "{{ ansible_operator_meta.name }}-auth"
      stringData:
        users: "app:{{ lookup('ansible.builtin.password', '/dev/null', chars=['ascii_letters', 'digits']) }}"

- name: Publish the settings
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        namespace: "{{ ansible_operator_meta.namespace }}"
        name: "{{ ansible_operator_meta.name }}-settings"
      data:
        MEMORY: "{{ memory_megabytes | string }}"

- name: Run memcached
  kubernetes.core.k8s:
    definition: "{{ lookup('ansible.builtin.template', 'deployment.yaml.j2') | from_yaml }}"
