- name: Around an include
  tags: [outer]
  block:
    - name: The first include
      include_tasks: inner.yml
    - name: The second, which copies the block again
      include_tasks: { file: inner.yml, apply: { environment: { WORD: inner } } }
    - name: After both
      shell: echo $WORD {{ depth }}; false
  always:
    - name: An include in always
      include_tasks: inner.yml
