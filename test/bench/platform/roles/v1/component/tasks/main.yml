- name: Name the component
  set_fact:
    full_name: '{{ ansible_operator_meta.name }}-{{ component }}'
    own: '{{ settings[component] }}'
- name: Refuse a name that is too long
  fail: { msg: '{{ full_name }} is too long' }
  when: full_name | length > 63
- name: Take the image that the user named
  set_fact: { image: '{{ own.custom_image }}' }
  when: own.custom_image is defined
- name: Or the default one
  set_fact:
    image: "{{ lookup('env', 'RELATED_IMAGE_' ~ component | upper) | default(own.image, true) }}"
  when: own.custom_image is not defined
- name: Work out the limits
  set_fact: { limits: '{{ own.limits | without_nulls }}' }
- name: Look for the user's certificate
  kubernetes.core.k8s_info:
    kind: Secret
    name: '{{ full_name }}-tls'
    namespace: '{{ ansible_operator_meta.namespace }}'
  register: certificate
- name: Use it
  when: certificate.resources | length > 0
  block:
    - name: Read the certificate
      set_fact: { pem: "{{ certificate.resources[0].data['tls.crt'] | b64decode }}" }
      no_log: true
    - name: Check the certificate
      assert: { that: "pem is search('BEGIN CERTIFICATE')" }
- name: Configure the component
  include_tasks: configure.yml
- name: Run the component
  block:
    - name: Apply the Deployment
      kubernetes.core.k8s:
        apply: true
        definition: "{{ lookup('template', 'deployment.yml.j2') }}"
      environment: '{{ task_environment }}'
      register: applied
  rescue:
    - name: Explain the failure
      fail: { msg: '{{ full_name }} was refused: {{ ansible_failed_result.msg }}' }
  always:
    - name: Count the component
      set_fact: { deployed: '{{ deployed | default([]) + [component] }}' }
- name: Expose it on OpenShift
  include_tasks: route.yml
  when: is_openshift
- name: Ask for monitoring
  kubernetes.core.k8s:
    definition: { apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: { name: '{{ full_name }}' } }
  when:
    - has_monitoring
    - own.monitored | default(true) | bool
- name: Note the generation
  set_fact:
    generations: '{{ generations | default({}) | combine({component: applied.result.metadata.generation}) }}'
- name: Warn of a setting that has gone
  debug: { msg: '{{ component }}.size is no longer read' }
  when: own.size is defined
- name: Report
  debug: { msg: '{{ full_name }} runs {{ image }}' }
