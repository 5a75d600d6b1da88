- hosts: localhost
  gather_facts: false
  vars:
    # One path for every resource. That is safe only because no two runs share a /tmp at the same time.
    job_file: /tmp/optimization-job.yaml
  tasks:
    - name: Look for the Job
      kubernetes.core.k8s_info:
        api_version: batch/v1
        kind: Job
        namespace: "{{ ansible_operator_meta.namespace }}"
        name: "{{ ansible_operator_meta.name }}"
      register: jobs

    - name: Start the Job
      when: jobs.resources | length == 0
      block:
        - name: Render the Job
          ansible.builtin.template:
            src: job.yaml.j2
            dest: "{{ job_file }}"
            mode: "0600"

        - name: Apply the Job
          kubernetes.core.k8s:
            src: "{{ job_file }}"

    - name: Delete the Optimization once its Job is complete
      when: >-
        jobs.resources[0].status.conditions | default([])
        | selectattr('type', '==', 'Complete') | selectattr('status', '==', 'True') | list | length > 0
      kubernetes.core.k8s:
        state: absent
        api_version: abc.xyz.com/v1alpha1
        kind: Optimization
        namespace: "{{ ansible_operator_meta.namespace }}"
        name: "{{ ansible_operator_meta.name }}"
