- name: Inherits
  shell: echo $WORD {{ depth }} {{ role_name }}; false
