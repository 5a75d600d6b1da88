- name: Gets the keywords of its role
  shell: echo $WORD $OTHER
  when: [true, true]
