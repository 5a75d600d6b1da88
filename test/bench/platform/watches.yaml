- group: bench.example.com
  version: v1
  kind: Platform
  playbook: playbook.yml
