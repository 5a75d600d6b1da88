- name: Apply the Route
  kubernetes.core.k8s:
    definition: { apiVersion: route.openshift.io/v1, kind: Route, metadata: { name: '{{ full_name }}' } }
