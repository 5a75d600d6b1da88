# Shaped like the large public operators. test/bench/operator.ts adds the large defaults of the role `common`.
- hosts: localhost
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - name: Choose the version
      set_fact: { release: "{{ version | default('v1') }}" }
    - name: Deploy that version
      include_role: { name: '{{ release }}/deploy' }
