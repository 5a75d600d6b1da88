dependencies:
  - role: v1/needed
    tags: [needed]
    when: words | length == 2
    environment: { OTHER: dependency }
