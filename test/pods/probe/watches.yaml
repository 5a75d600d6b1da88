- group: pods.example.com
  version: v1
  kind: Probe
  playbook: playbook.yml
