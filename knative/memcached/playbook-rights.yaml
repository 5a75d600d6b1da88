# What the playbooks do, and get, list and watch on their children. `soloist render` cannot know either.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: memcached-operator-playbooks
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  # Secrets are blacklisted, so nothing lists or watches them.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: memcached-operator-playbooks
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: memcached-operator-playbooks}
subjects:
  - {kind: ServiceAccount, name: memcached-operator, namespace: memcached}
