- name: Merge the settings
  set_fact:
    settings: '{{ catalogue | combine(overrides, recursive=True) | without_nulls }}'
- name: Check them
  assert:
    that:
      - components | length > 0
      - components | difference(settings) | length == 0
- name: Migrate from an older version
  when: previous_version is defined
  block:
    - name: Find the old Deployment
      kubernetes.core.k8s_info: { kind: Deployment, namespace: '{{ ansible_operator_meta.namespace }}' }
    - name: Say so
      debug: { msg: 'Migrating from {{ previous_version }}' }
    - name: Forget the old settings
      set_fact: { overrides: {} }
- name: Make the shared account
  kubernetes.core.k8s:
    apply: true
    definition:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: '{{ ansible_operator_meta.name }}'
        namespace: '{{ ansible_operator_meta.namespace }}'
        labels: "{{ lookup('template', playbook_dir ~ '/roles/common/templates/labels.yml.j2') | from_yaml }}"
  environment: '{{ task_environment }}'
- name: Deploy each component
  include_role: { name: '{{ release }}/component' }
  loop: '{{ components }}'
  loop_control: { loop_var: component }
- name: Publish what was deployed
  operator_sdk.util.k8s_status:
    api_version: bench.example.com/v1
    kind: Platform
    name: '{{ ansible_operator_meta.name }}'
    namespace: '{{ ansible_operator_meta.namespace }}'
    status: { deployed: '{{ deployed }}' }
