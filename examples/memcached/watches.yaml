- group: cache.example.com
  version: v1alpha1
  kind: Memcached
  role: memcached
  # Whoever rotates the password should not start a run.
  blacklist:
    - group: ""
      version: v1
      kind: Secret
  finalizer:
    name: cache.example.com/farewell
    playbook: finalize.yml
