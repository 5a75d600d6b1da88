components: [api, web, worker, scheduler, gateway, cache]
extra_labels: { tier: platform }
overrides: { api: { replicas: 0, limits: { memory: null } } }
task_environment:
  K8S_AUTH_VERIFY_SSL: 'true'
  PLATFORM_INSTANCE: '{{ ansible_operator_meta.name }}'
