# Each release makes a child of another name, so the one before it is left to prune. With `image`, there is also a Pod
# that is Ready when the test says so.
- hosts: localhost
  gather_facts: false
  vars:
    name_: '{{ ansible_operator_meta.name }}'
    namespace_: '{{ ansible_operator_meta.namespace }}'
    release: "{{ lookup('env', 'RELEASE') }}"
  tasks:
    - name: Break in a bad release
      ansible.builtin.assert:
        that: release is not match('bad')

    - name: Apply the child
      kubernetes.core.k8s:
        definition:
          apiVersion: v1
          kind: ConfigMap
          metadata: { name: '{{ name_ }}-{{ release }}', namespace: '{{ namespace_ }}' }

    - name: Apply the Pod
      when: image is defined
      kubernetes.core.k8s:
        definition:
          apiVersion: v1
          kind: Pod
          metadata: { name: '{{ name_ }}', namespace: '{{ namespace_ }}' }
          spec:
            readinessGates: [{ conditionType: example.com/open }]
            terminationGracePeriodSeconds: 0
            containers:
              - name: main
                image: '{{ image }}'
                command: [sleep, infinity]
                securityContext:
                  runAsNonRoot: true
                  allowPrivilegeEscalation: false
                  capabilities: { drop: [ALL] }
                  seccompProfile: { type: RuntimeDefault }
