- name: In an included file, for {{ word }}
  set_fact: { seen: '{{ seen | default([]) + [word] }}' }
