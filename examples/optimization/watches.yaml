- group: abc.xyz.com
  version: v1alpha1
  kind: Optimization
  playbook: playbook.yml
  reconcilePeriod: 10s
