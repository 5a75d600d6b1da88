- name: Ask what the cluster serves
  kubernetes.core.k8s_cluster_info:
  register: cluster
- name: Note its kind
  set_fact:
    is_openshift: "{{ 'route.openshift.io/v1' in cluster.apis }}"
    has_monitoring: "{{ 'monitoring.coreos.com/v1' in cluster.apis }}"
- name: Refuse a cluster without Deployments
  fail: { msg: apps/v1 is not served }
  when: "'apps/v1' not in cluster.apis"
- name: Read the cluster's proxy
  kubernetes.core.k8s_info: { api_version: config.openshift.io/v1, kind: Proxy, name: cluster }
  when: is_openshift
